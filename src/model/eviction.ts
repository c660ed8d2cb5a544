import type { ScoredContainer } from "./contenders.ts";
import type { WorkingSet } from "./evidence.ts";
import { sum } from "./numbers.ts";
import type { PlannedDeath } from "./plan.ts";
import { containerId, evictionRequestBytes, isCritical, type Pod } from "./pod.ts";
import { MiB } from "./quantity.ts";
import type { Workload } from "./workload.ts";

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

const MOST_EVICTIONS_AWAITED = 10;

/** A pod's cgroup is also charged for its pause process, page tables and what the runtime leaves there. */
function measuringErrorBytes({ usageBytes }: PodStanding): number {
  return 3 * MiB + 0.004 * usageBytes;
}

export function isMeasuredAsPlanned(standing: PodStanding, workingSets: readonly WorkingSet[]): boolean {
  return workingSets.some(
    ({ pod, bytes }) => pod === standing.pod && Math.abs(bytes - standing.usageBytes) <= measuringErrorBytes(standing),
  );
}

export function describeEvictionRule({ expect }: Workload): string {
  return expect?.evicted
    ? `the kubelet evicts ${expect.evicted.join(", then ")}`
    : "no pod within its memory request is evicted while another is above its own";
}

/** All the pods that the kubelet could take next, given how it measures them. */
export function findNextEvicted(left: readonly PodStanding[]): string[] {
  const shifted = (standing: PodStanding, sign: number): PodStanding => ({
    ...standing,
    usageBytes: standing.usageBytes + sign * measuringErrorBytes(standing),
  });
  const couldLead = (one: PodStanding): boolean =>
    left.every((other) => other === one || compareForEviction(shifted(one, 1), shifted(other, -1)) <= 0);
  return left
    .filter(couldLead)
    .sort(compareForEviction)
    .map(({ pod }) => pod);
}

/** `standings` are as the node will have them. The rule goes by the stated `containers`. */
export function planEvictions(
  { pods, expect }: Workload,
  containers: readonly ScoredContainer[],
  standings: readonly PodStanding[],
): PlannedDeath[] {
  const above = new Set(
    listStandings(pods, containers)
      .filter(isAboveRequest)
      .map(({ pod }) => pod),
  );
  const statesUsage = containers.some(({ usageAssumed }) => !usageAssumed);
  const order = expect?.evicted ?? evictionOrder(standings).slice(0, MOST_EVICTIONS_AWAITED);
  return order.map((expected, position) => {
    const left = standings.filter(({ pod }) => !order.slice(0, position).includes(pod));
    const someoneIsAbove = statesUsage && left.some(({ pod }) => above.has(pod));
    const breaks = ({ pod }: PodStanding): boolean =>
      expect?.evicted ? pod !== expected : someoneIsAbove && !above.has(pod);
    return {
      leaders: findNextEvicted(left),
      marginBytes: null,
      breaking: left.filter(breaks).map(({ pod }) => pod),
    };
  });
}
