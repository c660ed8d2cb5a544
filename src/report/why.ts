import { formatBytes } from "../util/quantity.ts";
import type { ObservedKill } from "../verdict/result.ts";

/** One sentence on why the victim of a valid trial lost, from the kernel's own figures. */
export function explainChoice(kill: ObservedKill): string {
  const victim = kill.processes.find(({ pid }) => pid === kill.victim.pid);
  if (!victim) return "The victim was not part of the workload.";
  const rival = kill.runnerUp;
  if (!rival) return `Only ${victim.group} could be killed.`;
  if (victim.points < rival.points)
    return `The kernel's table ranks ${rival.group} first, so it does not explain this choice.`;

  const sizes = `${formatBytes(victim.residentBytes)} against ${formatBytes(rival.residentBytes)}`;
  if (victim.oomScoreAdj === rival.oomScoreAdj) {
    if (formatBytes(victim.residentBytes) === formatBytes(rival.residentBytes)) {
      return `${victim.group} and ${rival.group} have the same score and all but the same size, so either could have lost.`;
    }
    return `${victim.group} and ${rival.group} both score ${victim.oomScoreAdj}, so the larger single process lost: ${sizes}.`;
  }
  const adjs = `${victim.oomScoreAdj} against ${rival.oomScoreAdj}`;
  const worth = formatBytes((Math.abs(victim.oomScoreAdj - rival.oomScoreAdj) * (kill.totalBytes ?? 0)) / 1000);
  if (victim.oomScoreAdj < rival.oomScoreAdj) {
    return `${victim.group} is so much larger than ${rival.group} (${sizes}) that its lower score (${adjs}, worth ${worth} here) did not save it.`;
  }
  const size = victim.residentBytes < rival.residentBytes ? "outweighs its smaller size" : "adds to its size";
  return `${victim.group} scores higher than ${rival.group} (${adjs}), which is worth ${worth} here and ${size} (${sizes}).`;
}
