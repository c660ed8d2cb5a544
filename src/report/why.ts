import type { Plan } from "../plan/plan.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import type { ObservedKill } from "../verdict/result.ts";

/** Why the rest of the victim's container died too, if it did. */
export function explainOtherDeaths({ node }: Plan, { victim, alsoKilled }: ObservedKill): string | undefined {
  if (alsoKilled.length === 0) return undefined;
  const others = plural(alsoKilled.length, "other process", "other processes");
  return node.groupKill
    ? `The kernel also killed the ${others} of ${victim.container}, because its cgroup has memory.oom.group set.`
    : `The victim was process 1 of ${victim.container}, so the container ended, and its ${others} with it.`;
}

/** One sentence on why the victim of a valid trial was chosen, from the kernel's own figures. */
export function explainChoice(kill: ObservedKill): string {
  const victim = kill.processes.find(({ pid }) => pid === kill.victim.pid);
  if (kill.victim.group === null) return "The victim was not part of the workload.";
  if (!victim) return "The kernel's log has no task table that lists this victim.";
  const runnerUp = kill.runnerUp;
  if (!runnerUp) return `Only ${victim.group} could be killed.`;
  if (victim.points < runnerUp.points)
    return `The kernel's table ranks ${runnerUp.group} first, so it does not explain this choice.`;

  const sizes = `${formatBytes(victim.residentBytes)} against ${formatBytes(runnerUp.residentBytes)}`;
  if (victim.oomScoreAdj === runnerUp.oomScoreAdj) {
    if (formatBytes(victim.residentBytes) === formatBytes(runnerUp.residentBytes)) {
      return `${victim.group} and ${runnerUp.group} have the same oom_score_adj and nearly the same size, so either could have been killed.`;
    }
    return `${victim.group} and ${runnerUp.group} both have oom_score_adj ${victim.oomScoreAdj}, so the larger single process was killed: ${sizes}.`;
  }
  const adjs = `${victim.oomScoreAdj} against ${runnerUp.oomScoreAdj}`;
  const worth = formatBytes((Math.abs(victim.oomScoreAdj - runnerUp.oomScoreAdj) * (kill.totalBytes ?? 0)) / 1000);
  if (victim.oomScoreAdj < runnerUp.oomScoreAdj) {
    return `${victim.group} is so much larger than ${runnerUp.group} (${sizes}) that its lower oom_score_adj (${adjs}, which counts as ${worth} of usage) did not save it.`;
  }
  const size = victim.residentBytes < runnerUp.residentBytes ? "outweighs its smaller size" : "adds to its size";
  return `${victim.group} has a higher oom_score_adj than ${runnerUp.group} (${adjs}). On this node the kernel weighs that difference like ${worth} of memory, which ${size} (${sizes}).`;
}
