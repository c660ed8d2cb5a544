import type { ScoredContainer } from "./contenders.ts";
import type { WorkingSet } from "./evidence.ts";
import { sum } from "./numbers.ts";
import { containerId, evictionRequestBytes, isCritical, type Pod } from "./pod.ts";
import { MiB } from "./quantity.ts";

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
function compareForEviction(a: PodStanding, b: PodStanding): number {
  const excess = ({ usageBytes, requestBytes }: PodStanding): number => usageBytes - requestBytes;
  return Number(isAboveRequest(b)) - Number(isAboveRequest(a)) || a.priority - b.priority || excess(b) - excess(a);
}

export function evictionOrder(standings: readonly PodStanding[]): string[] {
  return standings.toSorted(compareForEviction).map(({ pod }) => pod);
}

/** A pod's cgroup is also charged for its pause process, page tables and what the runtime leaves there. */
function measuringErrorBytes({ usageBytes }: PodStanding): number {
  return 3 * MiB + 0.004 * usageBytes;
}

export function isMeasuredAsPlanned(standing: PodStanding, workingSets: readonly WorkingSet[]): boolean {
  return workingSets.some(
    ({ pod, bytes }) => pod === standing.pod && Math.abs(bytes - standing.usageBytes) <= measuringErrorBytes(standing),
  );
}

/** With its usage at one end of what the kubelet may measure. */
export function measuredAt(sign: 1 | -1, standing: PodStanding): PodStanding {
  return { ...standing, usageBytes: standing.usageBytes + sign * measuringErrorBytes(standing) };
}

/** All the pods that the kubelet could take next, given how it measures them. */
export function findNextEvicted(left: readonly PodStanding[]): string[] {
  if (left.length === 0) return [];
  const first = left.map((one) => measuredAt(-1, one)).reduce((a, b) => (compareForEviction(a, b) <= 0 ? a : b));
  return evictionOrder(left.filter((one) => compareForEviction(measuredAt(1, one), first) <= 0));
}
