import { findPossibleVictims, isTooCloseToCall } from "../kernel/ranking.ts";
import type { PlannedDeath } from "../model/rule.ts";
import type { Plan } from "../plan/plan.ts";
import { rankObserved } from "./observe-kill.ts";
import type { JudgedDeath, ObservedKill } from "./result.ts";
/** With no group kill, only a container's process 1 takes others along. Among equals, that it was chosen is chance. */
export function tookItsEquals({ node }: Plan, { victim, alsoKilled }: ObservedKill): boolean {
  return !node.groupKill && alsoKilled.some(({ group }) => group === victim.group);
}

/** One choice of the kernel's, from a valid report. */
export function judgeKill(
  plan: Plan,
  { predictedVictims, violatingVictims }: PlannedDeath,
  kill: ObservedKill,
): JudgedDeath {
  const { victim, alsoKilled, processes } = kill;
  const judged = { victim: victim.group ?? `${victim.process} (outside the workload)`, predicted: predictedVictims };
  if (victim.group === null) return { ...judged, outcome: "outsider" };
  const observed = findPossibleVictims(
    rankObserved(plan, processes),
    ({ group }) => group,
    plan.countingErrorBytes,
  ).ids;
  if (isTooCloseToCall(predictedVictims, violatingVictims) || isTooCloseToCall(observed, violatingVictims))
    return { ...judged, outcome: "too-close" };
  if (violatingVictims.includes(victim.group)) return { ...judged, outcome: "broken" };
  if (!alsoKilled.some(({ group }) => group !== null && plan.mustSurvive.includes(group)))
    return { ...judged, outcome: "met" };
  return { ...judged, outcome: tookItsEquals(plan, kill) ? "too-close" : "broken" };
}

export const KERNEL_AS_KILLER = {
  action: "the kernel killed",
  outsiderReason: "the kernel killed a process outside the workload that did not rank first",
};
