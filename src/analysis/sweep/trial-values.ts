import type { Capabilities } from "../../plan/capabilities.ts";
import { isPlanned } from "../../plan/plan.ts";
import { verdictOfDeaths } from "../../plan/prediction/predicted-verdict.ts";
import { combineVerdicts } from "../../plan/prediction/prediction.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { planRun } from "../../run/run-plan.ts";
import { InputError } from "../../util/errors.ts";
import { lowest, roundDown, roundUp } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { underNeededPressures, type Workload } from "../../workload/workload.ts";
import type { FoundFlip } from "./search.ts";
import type { Sweep } from "./sweep.ts";
import { workloadAt } from "./workload-at.ts";

/** A trial tolerates under half of its margin in each process's size. */
export const WANTED_MARGIN_BYTES = 6 * MiB;
const OFFSET_GROWTH = 1.25;
const LONGEST_NAME = 100;

/** One side of a flip, as it will be run. */
export interface TrialValue {
  value: number;
  workload: Workload;
}

export type FlipTrials = { below: TrialValue; above: TrialValue } | { whyNot: string };

export function chooseTrialValues(sweep: Sweep, flip: FoundFlip, capabilities: Capabilities): FlipTrials {
  const below = chooseValue(sweep, flip, "below", capabilities);
  if (typeof below === "string") return { whyNot: `no value below it can be run: ${below}` };
  const above = chooseValue(sweep, flip, "above", capabilities);
  return typeof above === "string" ? { whyNot: `no value above it can be run: ${above}` } : { below, above };
}

/** The nearest value with the wanted margin, else the one with the widest, else why there is none. */
function chooseValue(
  { workload, axes }: Sweep,
  flip: FoundFlip,
  side: "below" | "above",
  capabilities: Capabilities,
): TrialValue | string {
  const { from, to, verdict } = flip[side];
  const [near, far] = side === "below" ? [to, from] : [from, to];
  const isSize = flip.axis.unit === "bytes";
  let widest: (TrialValue & { marginBytes: number }) | undefined;
  let fault: string | undefined;
  for (const value of valuesFrom(near, far, isSize ? MiB : 1)) {
    const point = flip.pointAt(value);
    const { verdict: here } = flip.model.outcomeAt(point);
    // The scan may have stepped over another flip.
    if (here !== verdict && here !== "inconclusive") break;
    if (here !== verdict) continue;
    const words = point.map((one) => (one % MiB === 0 ? `${one / MiB}Mi` : one));
    const name = [workload.name.slice(0, LONGEST_NAME), "at", ...words].join("-");
    const varied = { ...workloadAt(workload, axes, point), name };
    const planned = plannedMargin(varied, flip, verdict, capabilities);
    if (typeof planned === "string") {
      fault ??= planned;
      continue;
    }
    // Evictions and kills at a container's limit have no margin, so the distance from the flip stands for it.
    const marginBytes = planned ?? (isSize ? Math.abs(value - near) : Number.POSITIVE_INFINITY);
    if (marginBytes >= WANTED_MARGIN_BYTES) return { value, workload: varied };
    if (!widest || marginBytes > widest.marginBytes) widest = { value, workload: varied, marginBytes };
  }
  return widest ?? fault ?? "it is too close to call";
}

/** Whole units in ever longer steps, and then the far end. */
function valuesFrom(near: number, far: number, unit: number): number[] {
  const start = far < near ? roundDown(near, unit) : roundUp(near, unit);
  const values: number[] = [];
  for (let offset = 0; ; offset = Math.max(offset + 1, Math.floor(offset * OFFSET_GROWTH))) {
    const value = start + (far < near ? -offset : offset) * unit;
    if (far < near ? value <= far : value >= far) return [...values, far];
    values.push(value);
  }
}

/** The narrowest margin of the plans' deaths, null if they have none, or why no trial could show the verdict. */
function plannedMargin(
  workload: Workload,
  { model }: FoundFlip,
  verdict: string,
  capabilities: Capabilities,
): number | null | string {
  try {
    const { cells } = planRun([workload], [fromFormula(model.formula)], capabilities);
    const skipped = cells.find((cell) => "skipped" in cell);
    if (skipped) return skipped.skipped;
    const plans = cells.filter(isPlanned);
    const verdicts = underNeededPressures(workload).flatMap((one) =>
      plans.filter(({ pressure }) => pressure === one.pressure).map((plan) => verdictOfDeaths(one, plan).verdict),
    );
    if (combineVerdicts(verdicts) !== verdict) return `it is too close to call on ${capabilities.cluster}`;
    const margins = plans.flatMap(({ deaths }) => deaths.flatMap(({ marginBytes }) => marginBytes ?? []));
    return margins.length > 0 ? lowest(margins) : null;
  } catch (error) {
    if (error instanceof InputError) return error.message.replace(`${workload.nodeMemorySource}: `, "");
    throw error;
  }
}
