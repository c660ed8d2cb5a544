import type { ScoredContainer } from "./contenders.ts";
import { sum } from "./numbers.ts";
import { containerId, evictionRequestBytes, isCritical, type Pod } from "./pod.ts";

/** What the kubelet ranks a pod by. Scores and QoS classes play no part. */
export interface PodStanding {
  pod: string;
  priority: number;
  requestBytes: number;
  usageBytes: number;
}

/** The pods that the kubelet may evict. */
export function listStandings(
  pods: readonly Pod[],
  containers: readonly Pick<ScoredContainer, "id" | "usageBytes">[],
): PodStanding[] {
  const usage = new Map(containers.map(({ id, usageBytes }) => [id, usageBytes]));
  return pods
    .filter((pod) => !isCritical(pod))
    .map((pod) => ({
      pod: pod.name,
      priority: pod.priority,
      requestBytes: evictionRequestBytes(pod),
      usageBytes: sum(pod.containers.map((container) => usage.get(containerId(pod, container)) ?? 0)),
    }));
}

export function isAboveRequest({ usageBytes, requestBytes }: PodStanding): boolean {
  return usageBytes > requestBytes;
}

/** Negative if `a` goes first: pods above their request, then the lower priority, then the larger excess. */
export function compareForEviction(a: PodStanding, b: PodStanding): number {
  const excess = ({ usageBytes, requestBytes }: PodStanding): number => usageBytes - requestBytes;
  return Number(isAboveRequest(b)) - Number(isAboveRequest(a)) || a.priority - b.priority || excess(b) - excess(a);
}

export function evictionOrder(standings: readonly PodStanding[]): string[] {
  return standings.toSorted(compareForEviction).map(({ pod }) => pod);
}
