import { containerId, HIGHEST_USER_PRIORITY, type Pod, podNameOf } from "../../kubernetes/pod.ts";
import { highest, sum } from "../../util/numbers.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import { atMostProcesses, mostBytesOf, SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import type { CandidateContainer, Candidates } from "../../workload/candidates.ts";
import type { Usage, Workload } from "../../workload/workload.ts";
import { resolveIds } from "../../workload/workload.ts";
import type { Assumption, Flip } from "../flip.ts";
import { WHOLE_SHARE } from "../flip.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";
import type { Sensitivity } from "../triggers/trigger.ts";

export const MOST_ASSUMED_PROCESSES = 64;
const SHARES_IN_AN_ORDER = Array.from({ length: 50 }, (_, index) => (WHOLE_SHARE * (index + 1)) / 50);
const MOST_OVERHEAD_BYTES = GiB;
/** Less than the band in which two evictions are too close to call. */
const OVERHEAD_STEP_BYTES = 8 * MiB;

/** One value that nobody stated or measured. */
export interface AssumedValue extends Pick<Flip, "assumption" | "subjects"> {
  assumed: number;
  /** The names of the pods that it changes. */
  pods: string[];
  /** The ends of its range, and each value between them where the verdict could turn back. */
  alternatives(others: readonly Pod[]): number[];
  /** A workload cut down to `pods` and the pods that rank with them, with this value in place of the assumed one. */
  apply(workload: Workload, value: number): Workload;
}

export function listAssumedValues(
  workload: Workload,
  candidates: Candidates,
  sensitivity: Sensitivity,
): AssumedValue[] {
  const matters = (assumption: Assumption): boolean => sensitivity.assumptions.includes(assumption);
  return [
    ...(matters("processes") ? assumedCounts(workload, candidates) : []),
    ...(matters("split") ? assumedSplits(workload, candidates) : []),
    ...(matters("usage") ? assumedSizes(workload, candidates, sensitivity) : []),
    ...(matters("priority") ? assumedPriorities(workload) : []),
    ...(matters("overhead") ? assumedOverheads(workload) : []),
  ];
}

/** Replicas run the same program, so they are also varied together: each would otherwise stand in for the others. */
function withReplicas({ replicas }: Workload, assumed: readonly CandidateContainer[]): CandidateContainer[][] {
  const byId = new Map(assumed.map((one) => [one.id, one]));
  const together = replicas.map((ids) => ids.flatMap((id) => byId.get(id) ?? [])).filter(({ length }) => length > 1);
  return [...assumed.map((one) => [one]), ...together];
}

function withUsage(workload: Workload, replaced: [id: string, usage: Usage][]): Workload {
  return { ...workload, usage: new Map([...workload.usage, ...replaced]) };
}

function assumedCounts(workload: Workload, candidates: Candidates): AssumedValue[] {
  // More processes are smaller ones, so a container that no victim is in stays that way.
  const victimPods = new Set(
    triggerOf(workload)
      .predictDeaths(workload, candidates)
      .flatMap(({ predictedVictims }) => predictedVictims.map(podNameOf)),
  );
  const assumed = candidates.containers.filter(({ processesAssumed }) => processesAssumed);
  return withReplicas(workload, assumed)
    .filter((containers) => containers.some(({ id }) => victimPods.has(podNameOf(id))))
    .map((containers) => ({
      assumption: "processes",
      subjects: containers.map(({ id }) => id),
      assumed: 1,
      pods: containers.map(({ id }) => podNameOf(id)),
      alternatives: () =>
        workload.expect?.order
          ? Array.from({ length: MOST_ASSUMED_PROCESSES }, (_, index) => index + 1)
          : [MOST_ASSUMED_PROCESSES],
      apply: (cut, count) =>
        withUsage(
          cut,
          containers.map(({ id, usageBytes }) => [id, atMostProcesses(usageBytes, count)]),
        ),
    }));
}

function assumedSplits(workload: Workload, { containers, statedGroups }: Candidates): AssumedValue[] {
  const counts = new Map(statedGroups.map(({ container, count }) => [container, count]));
  const countOf = ({ id }: CandidateContainer): number => counts.get(id) ?? 1;
  const assumed = containers.filter((one) => one.splitAssumed && countOf(one) > 1);
  return withReplicas(workload, assumed).map((replicas) => {
    const equalShare = Math.floor(WHOLE_SHARE / highest(replicas.map(countOf)));
    return {
      assumption: "split",
      subjects: replicas.map(({ id }) => id),
      assumed: equalShare,
      pods: replicas.map(({ id }) => podNameOf(id)),
      // In an order, the right place may lie between two others.
      alternatives: () =>
        workload.expect?.order ? SHARES_IN_AN_ORDER.filter((share) => share > equalShare) : [WHOLE_SHARE],
      apply: (cut, share) =>
        withUsage(
          cut,
          replicas.map((one) => [one.id, withLargestProcess(one.usageBytes, countOf(one), share / WHOLE_SHARE)]),
        ),
    };
  });
}

/** A small one comes first, as `tini` does before a JVM. */
export function withLargestProcess(totalBytes: number, count: number, share: number): Usage {
  const othersCount = count - 1;
  const otherBytes = Math.floor(
    Math.max(SMALLEST_PROCESS_BYTES, Math.min(totalBytes / count, ((1 - share) * totalBytes) / othersCount)),
  );
  const largestBytes = totalBytes - othersCount * otherBytes;
  return {
    processes: [
      { name: "others", count: othersCount, bytes: otherBytes, burstBytes: otherBytes },
      { count: 1, bytes: largestBytes, burstBytes: largestBytes },
    ],
  };
}

function assumedSizes(
  workload: Workload,
  candidates: Candidates,
  { requestBoundaries, tieSizes }: Sensitivity,
): AssumedValue[] {
  const { containers, statedGroups } = candidates;
  const assumed = new Map(containers.filter(({ usageAssumed }) => usageAssumed).map((one) => [one.id, one]));
  const statedBytes = sum(
    statedGroups.map(({ container, count, bytes }) => (assumed.has(container) ? 0 : count * bytes)),
  );
  const freeBytes = (workload.podsLimitBytes ?? workload.nodeMemoryBytes) - statedBytes;
  const usageById = new Map(containers.map(({ id, usageBytes }) => [id, usageBytes]));
  const { order = [], evicted = [] } = workload.expect ?? {};
  const orderedPods = new Set(resolveIds(workload, [...order, ...evicted]).map(podNameOf));

  const podsByName = new Map(workload.pods.map((pod) => [pod.name, pod]));

  return withReplicas(workload, [...assumed.values()]).flatMap((replicas): AssumedValue[] => {
    const [own] = replicas;
    const pod = podsByName.get(podNameOf(own?.id ?? ""));
    const container = pod?.containers.find((one) => containerId(pod, one) === own?.id);
    if (!own || !pod || !container) return [];
    const limitBytes = mostBytesOf(workload, pod, container);
    const mostBytes = Number.isFinite(limitBytes)
      ? Math.min(limitBytes, workload.nodeMemoryBytes)
      : freeBytes / replicas.length;
    const siblingBytes = sum(pod.containers.map((one) => usageById.get(containerId(pod, one)) ?? 0)) - own.usageBytes;
    const pods = replicas.map(({ id }) => podNameOf(id));
    const alternatives = (others: readonly Pod[]): number[] =>
      [
        SMALLEST_PROCESS_BYTES,
        mostBytes,
        ...requestBoundaries(pod, own, siblingBytes).flatMap((bytes) => [bytes, bytes + 1]),
        // In an order, the right place may lie between two others.
        ...(pods.some((name) => orderedPods.has(name)) ? tieSizes(workload, candidates, own, others) : []),
      ]
        .map(Math.floor)
        .filter((bytes) => bytes >= SMALLEST_PROCESS_BYTES && bytes <= mostBytes);
    const apply = (cut: Workload, bytes: number): Workload =>
      withUsage(
        cut,
        replicas.map(({ id }) => [id, atMostProcesses(bytes, workload.processCounts.get(id) ?? 1)]),
      );
    return [
      {
        assumption: "usage",
        subjects: replicas.map(({ id }) => id),
        assumed: own.usageBytes,
        pods,
        alternatives,
        apply,
      },
    ];
  });
}

function assumedOverheads({ unknownRuntimeClasses }: Workload): AssumedValue[] {
  return [...unknownRuntimeClasses].map(([className, pods]) => ({
    assumption: "overhead",
    subjects: [className],
    assumed: 0,
    pods,
    alternatives: () =>
      Array.from(
        { length: MOST_OVERHEAD_BYTES / OVERHEAD_STEP_BYTES },
        (_, index) => (index + 1) * OVERHEAD_STEP_BYTES,
      ),
    apply: (cut, overheadMemoryBytes) => ({
      ...cut,
      pods: cut.pods.map((pod) => (pods.includes(pod.name) ? { ...pod, overheadMemoryBytes } : pod)),
    }),
  }));
}

function assumedPriorities({ unknownPriorityClasses, pods }: Workload): AssumedValue[] {
  return unknownPriorityClasses.map((className) => ({
    assumption: "priority",
    subjects: [className],
    assumed: 0,
    pods: pods.filter(({ priorityClassName }) => priorityClassName === className).map(({ name }) => name),
    alternatives: (others) =>
      [...new Set(others.flatMap(({ priority }) => [priority - 1, priority, priority + 1]))].filter(
        (priority) => priority <= HIGHEST_USER_PRIORITY,
      ),
    apply: (cut, priority) => ({
      ...cut,
      pods: cut.pods.map((pod) => (pod.priorityClassName === className ? { ...pod, priority } : pod)),
    }),
  }));
}
