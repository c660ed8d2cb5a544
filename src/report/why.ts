import { formatBytes } from "../util/quantity.ts";
import type { ObservedKill } from "../verdict/result.ts";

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
    return `${victim.group} is so much larger than ${runnerUp.group} (${sizes}) that its lower oom_score_adj (${adjs}, worth ${worth} here) did not save it.`;
  }
  const size = victim.residentBytes < runnerUp.residentBytes ? "outweighs its smaller size" : "adds to its size";
  return `${victim.group} has a higher oom_score_adj than ${runnerUp.group} (${adjs}), which is worth ${worth} here and ${size} (${sizes}).`;
}
