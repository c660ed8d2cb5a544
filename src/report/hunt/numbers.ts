import type { Difference, FormulaMeasures } from "../../analysis/hunt/full-nodes/compare.ts";
import { type Measure, SHARES } from "../../analysis/hunt/full-nodes/measures.ts";
import type { Estimate } from "../../analysis/hunt/full-nodes/statistics.ts";
import { GiB } from "../../util/quantity.ts";

export const MEASURE_TITLES: Record<Measure, string> = {
  nonBestEffortBystanders: "bystanders, not\nBestEffort",
  bytesKilled: "memory of\nall bystanders",
  higherPriorityBystanders: "higher priority\nthan the runaway",
  onlyBestEffortDies: "only BestEffort\nbystanders",
  runawayDiesFirst: "runaway\ndies first",
  bystanders: "all\nbystanders",
  withinRequest: "within their\nrequest",
  limitEqualsRequest: "limit =\nrequest",
  burstableBeforeBestEffort: "Burstable before\nBestEffort",
  anyWithinRequest: "some bystander is\nwithin its request",
  firstKillInverted: "the first kill\nis an inversion",
};

const MARKS: Record<Difference["direction"], string> = { better: "b", worse: "w", same: "=", unclear: "?" };

export const MARKS_LEGEND =
  "The mark compares it with legacy: b is better, w is worse, = is the same for every runaway, and ? is unclear.";

/** Only an exact 0 prints as 0.0%, and only an exact 1 as 100.0%. */
export function formatPercent(share: number): string {
  const rounded = (100 * share).toFixed(1);
  return `${rounded === "0.0" && share > 0 ? "<0.1" : rounded === "100.0" && share < 1 ? ">99.9" : rounded}%`;
}

function formatCount(count: number): string {
  return count > 0 && count < 0.005 ? "<0.01" : count.toFixed(2);
}

function formatAmount(measure: Measure, amount: number): string {
  if (measure === "bytesKilled") return `${formatCount(amount / GiB)}Gi`;
  return SHARES.includes(measure) ? formatPercent(amount) : formatCount(amount);
}

export function formatMean(measure: Measure, { measures }: Pick<FormulaMeasures, "measures">): string {
  return formatAmount(measure, measures[measure].mean);
}

export function markOf(measure: Measure, { measures }: Pick<FormulaMeasures, "measures">): string {
  return MARKS[measures[measure].againstLegacy.direction];
}

export function formatEstimate(measure: Measure, one: FormulaMeasures): string {
  return `${formatMean(measure, one)}${formatMargin(measure, one.measures[measure])} ${markOf(measure, one)}`;
}

export function formatDifference(measure: Measure, one: FormulaMeasures): string {
  const difference = one.measures[measure].againstLegacy;
  if (difference.direction === "same") return "0 =";
  const size = Math.abs(difference.mean);
  const text = formatAmount(measure, size);
  return `${difference.mean < 0 ? "-" : "+"}${text}${formatMargin(measure, difference)} ${markOf(measure, one)}`;
}

/** The wider side of the interval, rounded up, so that what is printed covers it. */
function formatMargin(measure: Measure, { mean, interval }: Estimate): string {
  if (!interval) return "";
  const margin = Math.max(mean - interval[0], interval[1] - mean) / (measure === "bytesKilled" ? GiB : 1);
  return ` ±${SHARES.includes(measure) ? (Math.ceil(1000 * margin) / 10).toFixed(1) : (Math.ceil(100 * margin) / 100).toFixed(2)}`;
}
