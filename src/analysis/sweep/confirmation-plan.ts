import type { Capabilities } from "../../plan/capabilities.ts";
import { isPlanned } from "../../plan/plan.ts";
import { combineVerdicts } from "../../plan/prediction/prediction.ts";
import { verdictOfDeaths } from "../../plan/prediction/verdict.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { verdictOfRace } from "../../plan/triggers/race-verdict.ts";
import { joinRunPlans, planRun, type RunPlan } from "../../run/run-plan.ts";
import { InputError } from "../../util/errors.ts";
import { groupBy } from "../../util/group-by.ts";
import { lowest, roundDown, roundUp } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { underNeededPressures, type Workload } from "../../workload/workload.ts";
import type { FoundFlip } from "./search.ts";
import type { Sweep } from "./sweep.ts";
import { workloadAt } from "./workload-at.ts";

const CONFIRMED_ON_A_MAP = 6;
/** Where along a stretch to look for a flip that the cluster can run. */
const SHARES_TRIED = [0.5, 0.3, 0.7, 0.1, 0.9];

export interface ConfirmationPlan {
  trials: Map<FoundFlip, FlipTrials>;
  /** Absent if there is nothing to run. */
  runPlan?: RunPlan;
}

/**
 * With one axis, every flip is run. With two, each formula's flips are divided into a few equal stretches, and one flip
 * of each is run.
 */
export function planConfirmation(sweep: Sweep, capabilities: Capabilities): ConfirmationPlan {
  const stretches = [...groupBy(sweep.found, ({ model }) => model).values()].flatMap((flips) => {
    const count = sweep.axes.length === 1 ? flips.length : Math.min(flips.length, CONFIRMED_ON_A_MAP);
    const startOf = (index: number): number => Math.floor((index * flips.length) / count);
    return Array.from({ length: count }, (_, index) => flips.slice(startOf(index), startOf(index + 1)));
  });
  const trials = new Map(stretches.flatMap((flips) => chooseAmong(sweep, flips, capabilities)));

  const sides = [...trials].flatMap(([{ model }, chosen]) =>
    "whyNot" in chosen ? [] : [chosen.below, chosen.above].map(({ workload }) => ({ workload, model })),
  );
  // A point is run once, under the formulas that need it.
  const [first, ...others] = [...groupBy(sides, ({ workload }) => workload.name).values()].map((alike) =>
    planRun([alike[0].workload], [...new Set(alike.map(({ model }) => model.formula))].map(fromFormula), capabilities),
  );
  return { trials, runPlan: first && joinRunPlans(first, ...others) };
}

/** The flip nearest the middle that the cluster can run, or else the middle one. */
function chooseAmong(sweep: Sweep, flips: readonly FoundFlip[], capabilities: Capabilities): [FoundFlip, FlipTrials][] {
  const indexes = SHARES_TRIED.map((share) => Math.floor(share * flips.length));
  const refused: [FoundFlip, FlipTrials][] = [];
  for (const flip of [...new Set(indexes)].flatMap((index) => flips[index] ?? [])) {
    const trials = chooseTrialValues(sweep, flip, capabilities);
    if (!("whyNot" in trials)) return [[flip, trials]];
    refused.push([flip, trials]);
  }
  return refused.slice(0, 1);
}

/** A trial allows each process's size to be off by almost half of the margin, so the margin must be wide enough. */
export const WANTED_MARGIN_BYTES = 6 * MiB;
const OFFSET_GROWTH = 1.25;
const LONGEST_NAME = 100;

/** One side of a flip, as it will be run. */
interface TrialValue {
  value: number;
  workload: Workload;
}

export type FlipTrials = { below: TrialValue; above: TrialValue } | { whyNot: string };

function chooseTrialValues(sweep: Sweep, flip: FoundFlip, capabilities: Capabilities): FlipTrials {
  const below = chooseValue(sweep, flip, "below", capabilities);
  if (typeof below === "string") return { whyNot: `no value below the flip can be run: ${below}` };
  const above = chooseValue(sweep, flip, "above", capabilities);
  return typeof above === "string" ? { whyNot: `no value above the flip can be run: ${above}` } : { below, above };
}

/**
 * The nearest value that has the wanted margin, or else the value with the widest margin. If no value can be run, it
 * returns the reason.
 */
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
    // Evictions, live trials and kills at a container's limit have no margin, so they need a distance from the flip
    // instead. A rate needs no distance, since the model of the race already allows for a slow kubelet.
    const needsDistance = isSize && flip.axis.field !== "leakRate";
    const marginBytes = planned ?? (needsDistance ? Math.abs(value - near) : Number.POSITIVE_INFINITY);
    if (marginBytes >= WANTED_MARGIN_BYTES) return { value, workload: varied };
    if (!widest || marginBytes > widest.marginBytes) widest = { value, workload: varied, marginBytes };
  }
  return widest ?? fault ?? "it is too close to call";
}

/** Yields whole units in ever longer steps from `near`, and finally `far`. */
function valuesFrom(near: number, far: number, unit: number): number[] {
  const start = far < near ? roundDown(near, unit) : roundUp(near, unit);
  const values: number[] = [];
  for (let offset = 0; ; offset = Math.max(offset + 1, Math.floor(offset * OFFSET_GROWTH))) {
    const value = start + (far < near ? -offset : offset) * unit;
    if (far < near ? value <= far : value >= far) return [...values, far];
    values.push(value);
  }
}

/**
 * The narrowest margin of the planned deaths, or null if they have no margin. If no trial could show the verdict, it
 * returns the reason.
 */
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
    const trigger = plans[0]?.trigger;
    if (trigger?.kind === "live") {
      const planned = verdictOfRace(trigger);
      if (planned.verdict !== verdict)
        return `on ${capabilities.cluster} the prediction is ${planned.verdict}, since ${planned.reason}`;
      // Where the less likely killer would give another verdict, one trial may decide nothing.
      return trigger.outcomes.some((one) => one.isPossible && one.verdict !== verdict) ? 0 : null;
    }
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
