import type { Confirmation, FormulaHunt, HuntResult } from "../analysis/hunt/hunt-result.ts";
import type { Rates, Slice } from "../analysis/hunt/search.ts";
import type { Count } from "../analysis/hunt/tally.ts";
import { formatBytes } from "../util/quantity.ts";
import { renderRun } from "./terminal.ts";
import { formatTable, groupDigits, type Paint } from "./text.ts";

const MEASURES = {
  inversions: {
    title: "Inversions: a container within its request dies first while another is above its own",
    denominator: "with a container within its request and another above",
  },
  classInversions: {
    title: "Class inversions: a Burstable container dies first while a BestEffort one runs",
    denominator: "with both a Burstable and a BestEffort container",
  },
} as const;

export function renderHunt(result: HuntResult, paint: Paint): string {
  const { seed, samples, countingErrorBytes, caveat, hunts, written, run } = result;
  const overlaps = hunts.map(({ formula, modelRates }) => `${groupDigits(modelRates.total.both)} under ${formula}`);
  const sections = [
    [
      `${paint(`Hunt with seed ${seed}, sample size ${groupDigits(samples)}`, "bold")} (predictions: the search runs nothing)`,
      `Only a margin above the kernel's counting error of ${formatBytes(countingErrorBytes)} counts.`,
    ],
    renderRates(hunts, "inversions", paint),
    renderRates(hunts, "classInversions", paint),
    [paint(`Workloads that are in both counts: ${overlaps.join(", ")}.`), paint(caveat, "yellow")],
    ...hunts.map((hunt) => renderCounterexample(hunt, paint)),
    ...(written ? [[paint(describeWriting(written))]] : []),
  ];
  const predicted = `${sections.map((lines) => lines.join("\n")).join("\n\n")}\n`;
  if (!run) return predicted;
  const verdicts = run.confirmations.map((confirmation) => `${renderConfirmation(confirmation, paint)}\n`);
  return `${predicted}\n${paint("On a real node", "bold")}\n${renderRun(run, paint)}\n${verdicts.join("")}`;
}

function renderRates(hunts: readonly FormulaHunt[], measure: keyof typeof MEASURES, paint: Paint): string[] {
  const slicesOf = ({ total, byNodeSize, byKind }: Rates): Slice[] => [
    { ...total, name: "all" },
    ...byNodeSize.map((slice) => ({ ...slice, name: `node ${slice.name}` })),
    ...byKind,
  ];
  const columns = hunts.map(({ modelRates }) => slicesOf(modelRates));
  const [title = "", ...rows] = formatTable(
    [
      { title: "workloads" },
      ...["out of", ...hunts.map(({ formula }) => formula)].map((name) => ({ title: name, alignRight: true })),
    ],
    [
      ...(columns[0] ?? []).map((slice, row) => [
        slice.name,
        groupDigits(slice[measure].possible),
        ...columns.map((slices) => formatRate(slices[row]?.[measure])),
      ]),
      ["too close to call", "", ...hunts.map(({ modelRates }) => groupDigits(modelRates.total[measure].tooClose))],
    ],
  );
  return [
    paint(MEASURES[measure].title, "bold"),
    `The model's rates, out of the workloads ${MEASURES[measure].denominator}:`,
    `  ${paint(title, "dim")}`,
    ...rows.map((row) => `  ${row}`),
  ];
}

/** A rate that is neither none nor all is never rounded to either. */
export function formatRate(count: Count | undefined): string {
  if (!count?.possible) return "-";
  const { inverted, possible } = count;
  const rounded = ((100 * inverted) / possible).toFixed(1);
  const percent =
    rounded === "0.0" && inverted > 0 ? "<0.1" : rounded === "100.0" && inverted < possible ? ">99.9" : rounded;
  return `${groupDigits(inverted)} ${`(${percent}%)`.padStart("(100.0%)".length)}`;
}

function renderCounterexample({ formula, modelRates, find }: FormulaHunt, paint: Paint): string[] {
  if (!find) {
    const why =
      modelRates.total.inversions.inverted > 0
        ? "none of its inversions in this sample is clear enough to show"
        : "it has no inversion in this sample, which does not prove that it has none";
    return [paint(`No find for ${formula}: ${why}.`, "bold")];
  }
  const { victim, marginBytes, scores } = find.predicted;
  const candidate = Object.entries(scores).map(([id, adj]) => `${id} ${adj}`);
  return [
    paint(`The smallest inversion found for ${formula}`, "bold"),
    paint(
      `Predicted: ${victim} would die, by a margin of ${formatBytes(marginBytes)}. oom_score_adj: ${candidate.join(", ")}.`,
    ),
    "",
    ...find.yaml
      .trimEnd()
      .split("\n")
      .map((line) => paint(line)),
  ];
}

function describeWriting({ formula, file, next }: NonNullable<HuntResult["written"]>): string {
  if (file === null) return `Wrote nothing: there is no find for ${formula}.`;
  return `Wrote the find for ${formula} to ${file}. To run it: ${next}`;
}

function renderConfirmation({ formula, confirmed, reason }: Confirmation, paint: Paint): string {
  if (confirmed) return paint(`Confirmed for ${formula}: ${reason}`, "bold");
  return paint(`Not confirmed for ${formula}: ${reason}`, "bold", confirmed === null ? "yellow" : "red");
}
