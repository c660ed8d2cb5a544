import { draLimitBytesOf } from "../../kubernetes/dra.ts";
import { type Container, containerId, type Pod, runningContainers } from "../../kubernetes/pod.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, sum } from "../../util/numbers.ts";
import type { CandidateContainer, Candidates } from "../../workload/candidates.ts";
import { oomTotalBytes, type Workload } from "../../workload/workload.ts";
import { type NodeContainer, type RankedNode, rankNode } from "./full-node.ts";

export type WorkloadContainer = CandidateContainer & NodeContainer;

/** The workload at its stated sizes, with what is assumed taken as true. */
export function rankWorkload(
  workload: Workload,
  { containers, statedGroups }: Candidates,
): RankedNode<WorkloadContainer> {
  const byId = new Map(containers.map((container) => [container.id, container]));
  const groups = groupBy(statedGroups, ({ container }) => container);
  const all = workload.pods.flatMap((pod) => {
    const running = runningContainers(pod).flatMap((container) => {
      const candidate = byId.get(containerId(pod, container));
      return candidate ? [{ container, candidate }] : [];
    });
    const podUsageBytes = sum(running.map(({ candidate }) => candidate.usageBytes));
    return running.map(({ container, candidate }) => ({
      ...candidate,
      // Only the largest process bears on the ranking, so unequal ones count as fewer of that size.
      processes: candidate.usageBytes / highest((groups.get(candidate.id) ?? []).map(({ bytes }) => bytes)),
      roomBytes: roomUnderLimits(pod, container, candidate.usageBytes, podUsageBytes, workload.nodeMemoryBytes),
    }));
  });
  const freeBytes = freeBytesOf(workload, sum(all.map(({ usageBytes }) => usageBytes)));
  return rankNode(all, { totalBytes: oomTotalBytes(workload), freeBytes });
}

/** The ids of each container in all the pods of its owner. */
export function listPossibleRunaways({ pods, replicas }: Workload): string[][] {
  const replicated = new Set(replicas.flat());
  const ids = pods.flatMap((pod) => runningContainers(pod).map((container) => containerId(pod, container)));
  return [...replicas, ...ids.filter((id) => !replicated.has(id)).map((id) => [id])];
}

/** The system is taken to use what is reserved for it, and the pods not to swap. */
export function freeBytesOf({ podsLimitBytes, nodeMemoryBytes, reservedBytes }: Workload, usedBytes: number): number {
  return Math.max(0, (podsLimitBytes ?? nodeMemoryBytes - reservedBytes) - usedBytes);
}

/** What a container may add to its usage. With no limit it is more than the node has, since a plan cannot store Infinity. */
export function roomUnderLimits(
  pod: Pod,
  container: Container,
  usageBytes: number,
  podUsageBytes: number,
  nodeMemoryBytes: number,
): number {
  const [ownLimit, podLimit] = [container.resources.limits.memory, pod.resources?.limits.memory];
  const ownRoomBytes = ownLimit ? ownLimit + draLimitBytesOf(container) - usageBytes : Infinity;
  return Math.max(0, Math.min(ownRoomBytes, podLimit ? podLimit - podUsageBytes : Infinity, nodeMemoryBytes));
}
