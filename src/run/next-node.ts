import type { Plan } from "../plan/plan.ts";
import type { Cost, NodePlans } from "../provider/provider.ts";
import { sum } from "../util/numbers.ts";

/** Plans that can share a node, and what such a node costs. */
export interface NodeJob extends Cost {
  plans: NodePlans;
}

/** What the nodes that run at once must keep within. */
export interface HostLimits {
  nodes: number;
  bytes: number;
}

/** A further node for the same plans pays only if the others would otherwise work this many times as long as it takes to start. */
const LEAST_WORK_PER_START = 3;

/** Which node to start beside those that run, if any. The longest job goes first, so that all end at about the same time. */
export function chooseNextNode(
  jobs: readonly NodeJob[],
  running: readonly NodeJob[],
  limits: HostLimits,
  missingTrials: (plan: Plan) => number,
): NodeJob | undefined {
  if (running.length >= limits.nodes) return undefined;
  const freeBytes = running.length === 0 ? Infinity : limits.bytes - sum(running.map(({ hostBytes }) => hostBytes));
  const open = jobs.flatMap((job) => {
    const nodeCount = running.filter((one) => one === job).length;
    const trialCount = sum(job.plans.map(missingTrials));
    const seconds = sum(job.plans.map((plan) => missingTrials(plan) * job.trialSeconds(plan))) / Math.max(1, nodeCount);
    const pays = nodeCount === 0 || seconds > LEAST_WORK_PER_START * job.startSeconds;
    return trialCount > nodeCount && pays && job.hostBytes <= freeBytes ? [{ job, nodeCount, seconds }] : [];
  });
  if (limits.nodes === 1) return open[0]?.job;
  return open.sort((a, b) => a.nodeCount - b.nodeCount || b.seconds - a.seconds)[0]?.job;
}
