import type { Capabilities } from "../../plan/capabilities.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { joinRunPlans, planRun, type RunPlan } from "../../run/run-plan.ts";
import { groupBy } from "../../util/group-by.ts";
import type { FoundFlip } from "./search.ts";
import type { Sweep } from "./sweep.ts";
import { chooseTrialValues, type FlipTrials } from "./trial-values.ts";

const CONFIRMED_ON_A_MAP = 6;
/** Where along a stretch to look for a flip that the cluster can run. */
const SHARES_TRIED = [0.5, 0.3, 0.7, 0.1, 0.9];

export interface ConfirmationPlan {
  trials: Map<FoundFlip, FlipTrials>;
  /** Absent if there is nothing to run. */
  runPlan?: RunPlan;
}

/** Every flip of a line. Of a map, one from each of a few equal stretches of each formula's flips. */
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
