import { isTooCloseToCall } from "../kernel/ranking.ts";
import { findTieWithProcessOne } from "../model/rule.ts";
import { cellKeyOf } from "../plan/cell-key.ts";
import { describeFlips } from "../plan/flip.ts";
import { type Cell, findNothingToTest, isPlanned, isWorthRunning, type Plan } from "../plan/plan.ts";
import { verdictOfRace } from "../plan/triggers/race-verdict.ts";
import type { CellResult, TrialResult } from "./result.ts";
import { judgeOf } from "./triggers/choose-judge.ts";

type Ruling = Pick<CellResult, "verdict" | "reason">;

function allowedInvalidTrials(wantedTrials: number): number {
  return Math.max(2, Math.floor(wantedTrials / 10));
}

/** A valid trial is never retried, and invalid ones only so often. */
export function needsAnotherTrial(trials: readonly { valid: boolean }[], wantedTrials: number): boolean {
  const validCount = trials.filter(({ valid }) => valid).length;
  return validCount < wantedTrials && trials.length - validCount <= allowedInvalidTrials(wantedTrials);
}

export function judgeCell(cell: Cell, trials: TrialResult[], wantedTrials: number): CellResult {
  const plan = isPlanned(cell) ? cell : null;
  const ruling: Ruling = isPlanned(cell)
    ? rule(cell, trials, wantedTrials)
    : { verdict: "skipped", reason: cell.skipped };
  const kills = new Map<string, number>();
  for (const trial of trials.filter(({ valid }) => valid)) {
    kills.set(victimName(trial), (kills.get(victimName(trial)) ?? 0) + 1);
  }
  return {
    ...cellKeyOf(cell),
    method: plan?.method ?? null,
    factor: plan && (plan.factor ?? 1),
    ...ruling,
    kills: Object.fromEntries(kills),
    disagreements: [...new Set(trials.flatMap(({ disagreements }) => disagreements))],
    ...(plan?.sharesWith && { sharedWith: plan.sharesWith }),
    ...(!isPlanned(cell) && cell.isUnsupported && { isUnsupported: true }),
    lacksTrials: plan !== null && canBeDecided(plan) && hasTooFewValid(trials, wantedTrials),
    plan,
    trials,
  };
}

function hasTooFewValid(trials: readonly TrialResult[], wantedTrials: number): boolean {
  const validCount = trials.filter(({ valid }) => valid).length;
  return validCount < wantedTrials || trials.length - validCount > allowedInvalidTrials(wantedTrials);
}

/** Why no trial can decide it, whoever dies. */
function findUndecidable(plan: Plan): string | undefined {
  return findNothingToTest(plan) ?? describeFlips(plan.flips) ?? findTieWithProcessOne(plan, plan.node.groupKill);
}

function canBeDecided(plan: Plan): boolean {
  if (plan.trigger.kind === "live") return verdictOfRace(plan.trigger).verdict !== "inconclusive";
  const [first] = plan.deaths;
  return (
    findUndecidable(plan) === undefined && !(first && isTooCloseToCall(first.predictedVictims, first.violatingVictims))
  );
}

function rule(plan: Plan, trials: TrialResult[], wantedTrials: number): Ruling {
  const inconclusive = (reason: string): Ruling => ({ verdict: "inconclusive", reason });
  const valid = trials.filter((trial) => trial.valid);
  const invalid = trials.filter((trial) => !trial.valid);
  const count = (outcome: TrialResult["outcome"]): number => valid.filter((trial) => trial.outcome === outcome).length;
  const ofValid = `of ${valid.length} valid ${valid.length === 1 ? "trial" : "trials"}`;
  const undecidable = findUndecidable(plan) ?? judgeOf(plan).findUndecided?.(plan, valid);

  if (undecidable && !isWorthRunning(plan)) return inconclusive(undecidable);
  if (!undecidable && count("broken") > 0)
    return { verdict: "violated", reason: `${count("broken")} ${ofValid} broke the rule` };
  if (hasTooFewValid(trials, wantedTrials)) {
    const lastFault = invalid.length > 0 ? `, and ${invalid.length} invalid: ${invalid.at(-1)?.reason}` : "";
    return inconclusive(`${valid.length} of ${wantedTrials} valid trials${lastFault}`);
  }
  if (undecidable) return inconclusive(undecidable);
  if (count("too-close") > 0)
    return inconclusive(
      `too close to call: a passing and a failing victim lie within ${judgeOf(plan).describeUncertainty(plan)}`,
    );
  if (count("outsider") > 0) return inconclusive(judgeOf(plan).outsiderReason);
  return { verdict: "held", reason: `${valid.length} ${ofValid} met the rule` };
}

function victimName({ victim, evicted, killer }: TrialResult): string {
  if (killer === null) return "nobody";
  return (
    (killer === "kubelet" ? evicted[0] : undefined) ?? victim?.container ?? `${victim?.process} (outside the workload)`
  );
}
