import { z } from "zod";
import { sum } from "../util/numbers.ts";
import { MiB } from "../util/quantity.ts";
import { requestSideOf } from "./inversion.ts";
import { containerId, evictionRequestBytes, isCritical, type Pod } from "./pod.ts";

/** What the kubelet ranks a pod by. Neither oom_score_adj nor the QoS class counts. */
export const evictablePodSchema = z.object({
  pod: z.string(),
  priority: z.number(),
  requestBytes: z.number(),
  usageBytes: z.number(),
});
export type EvictablePod = z.infer<typeof evictablePodSchema>;

/** The kubelet's settings for `memory.available`. A threshold of 0 is off. */
export const memoryThresholdsSchema = z.object({
  hardBytes: z.number(),
  softBytes: z.number(),
  softGraceSeconds: z.number(),
  minimumReclaimBytes: z.number(),
  maxPodGraceSeconds: z.number(),
});
export type MemoryThresholds = z.infer<typeof memoryThresholdsSchema>;

/** The pods that the kubelet may evict. */
export function listEvictablePods(
  pods: readonly Pod[],
  containers: readonly { id: string; usageBytes: number }[],
): EvictablePod[] {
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

export function isAboveRequest(pod: EvictablePod): boolean {
  return requestSideOf(pod) === "above";
}

/** Negative if `a` goes first: pods above their request, then the lower priority, then the larger excess. */
function compareForEviction(a: EvictablePod, b: EvictablePod): number {
  const excess = ({ usageBytes, requestBytes }: EvictablePod): number => usageBytes - requestBytes;
  return Number(isAboveRequest(b)) - Number(isAboveRequest(a)) || a.priority - b.priority || excess(b) - excess(a);
}

export function evictionOrder(evictablePods: readonly EvictablePod[]): string[] {
  return evictablePods.toSorted(compareForEviction).map(({ pod }) => pod);
}

/** A pod's cgroup is also charged for its pause process, page tables and what the runtime leaves there. */
function measuringErrorBytes({ usageBytes }: EvictablePod): number {
  return 3 * MiB + 0.004 * usageBytes;
}

export function isMeasuredAsPlanned(
  evictable: EvictablePod,
  workingSets: readonly { pod: string; bytes: number }[],
): boolean {
  return workingSets.some(
    ({ pod, bytes }) =>
      pod === evictable.pod && Math.abs(bytes - evictable.usageBytes) <= measuringErrorBytes(evictable),
  );
}

/** The pod with its usage at the lowest or the highest value that the kubelet could measure. */
export function measuredAt(sign: 1 | -1, evictable: EvictablePod): EvictablePod {
  return { ...evictable, usageBytes: evictable.usageBytes + sign * measuringErrorBytes(evictable) };
}

/** All the pods that the kubelet could take next, given how it measures them. */
export function findNextEvicted(left: readonly EvictablePod[]): string[] {
  if (left.length === 0) return [];
  const first = left.map((one) => measuredAt(-1, one)).reduce((a, b) => (compareForEviction(a, b) <= 0 ? a : b));
  return evictionOrder(left.filter((one) => compareForEviction(measuredAt(1, one), first) <= 0));
}
