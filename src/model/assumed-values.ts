import { atMostProcesses, mostBytesOf, SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import { expectedPointsBytes, REFERENCE_KERNEL } from "./badness.ts";
import type { Contenders, ProcessGroup, ScoredContainer } from "./contenders.ts";
import { listStandings } from "./eviction.ts";
import type { Flip } from "./flip.ts";
import { sum } from "./numbers.ts";
import {
  containerId,
  evictionRequestBytes,
  HIGHEST_USER_PRIORITY,
  type Pod,
  podNameOf,
  runningContainers,
} from "./pod.ts";
import { predictDeaths } from "./predicted-verdict.ts";
import { TiB } from "./quantity.ts";
import { isOutside, oomTotalBytes, type Usage, type Workload } from "./workload.ts";

export const MOST_ASSUMED_PROCESSES = 64;

/** One value that nobody stated or measured. */
export interface AssumedValue extends Pick<Flip, "assumption" | "subjects"> {
  assumed: number;
  /** The names of the pods that it changes. */
  pods: string[];
  /** The ends of its range, and each value between them where the verdict could turn back. */
  alternatives(rivals: readonly Pod[]): number[];
  /** A workload cut down to `pods` and their rivals, with this value in place of the assumed one. */
  apply(workload: Workload, value: number): Workload;
}

export function listAssumedValues(workload: Workload, contenders: Contenders): AssumedValue[] {
  return workload.pressure === "slow"
    ? [...assumedSizes(workload, contenders), ...assumedPriorities(workload)]
    : [...assumedCounts(workload, contenders), ...assumedSizes(workload, contenders)];
}

/** Replicas run the same program, so they are also varied together: each would otherwise stand in for the others. */
function withReplicas({ replicas }: Workload, assumed: readonly ScoredContainer[]): ScoredContainer[][] {
  const byId = new Map(assumed.map((one) => [one.id, one]));
  const together = replicas.map((ids) => ids.flatMap((id) => byId.get(id) ?? [])).filter(({ length }) => length > 1);
  return [...assumed.map((one) => [one]), ...together];
}

function withUsage(workload: Workload, replaced: [id: string, usage: Usage][]): Workload {
  return { ...workload, usage: new Map([...workload.usage, ...replaced]) };
}

function assumedCounts(workload: Workload, contenders: Contenders): AssumedValue[] {
  // More processes are smaller ones, so a container that no victim is in stays that way.
  const victimPods = new Set(predictDeaths(workload, contenders).flatMap(({ leaders }) => leaders.map(podNameOf)));
  const assumed = contenders.containers.filter(({ processesAssumed }) => processesAssumed);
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

function assumedSizes(workload: Workload, contenders: Contenders): AssumedValue[] {
  const { containers, statedGroups } = contenders;
  const assumed = new Map(containers.filter(({ usageAssumed }) => usageAssumed).map((one) => [one.id, one]));
  const statedBytes = sum(
    statedGroups.map(({ container, count, bytes }) => (assumed.has(container) ? 0 : count * bytes)),
  );
  const freeBytes = (workload.podsLimitBytes ?? workload.nodeMemoryBytes) - statedBytes;
  const usageById = new Map(containers.map(({ id, usageBytes }) => [id, usageBytes]));
  const { order = [], evicted = [] } = workload.expect ?? {};
  const orderedPods = new Set([...order, ...evicted].map(podNameOf));

  return workload.pods.flatMap((pod) =>
    runningContainers(pod).flatMap((container): AssumedValue[] => {
      const own = assumed.get(containerId(pod, container));
      if (!own) return [];
      const limitBytes = mostBytesOf(workload, pod, container);
      const mostBytes = Number.isFinite(limitBytes) ? Math.min(limitBytes, workload.nodeMemoryBytes) : freeBytes;
      const siblingBytes = sum(pod.containers.map((one) => usageById.get(containerId(pod, one)) ?? 0)) - own.usageBytes;
      const alternatives = (rivals: readonly Pod[]): number[] =>
        [
          SMALLEST_PROCESS_BYTES,
          mostBytes,
          ...requestBoundaries(workload, pod, own, siblingBytes).flatMap((bytes) => [bytes, bytes + 1]),
          // In an order, the right place may lie between two rivals.
          ...(orderedPods.has(pod.name) ? tieSizes(workload, contenders, own, rivals) : []),
        ]
          .map(Math.floor)
          .filter((bytes) => bytes >= SMALLEST_PROCESS_BYTES && bytes <= mostBytes);
      return [
        {
          assumption: "usage",
          subjects: [own.id],
          assumed: own.usageBytes,
          pods: [pod.name],
          alternatives,
          apply: (cut, bytes) =>
            withUsage(cut, [[own.id, atMostProcesses(bytes, workload.processCounts.get(own.id) ?? 1)]]),
        },
      ];
    }),
  );
}

/** The sizes of a container at which it, or its pod, passes a request. */
function requestBoundaries({ pressure }: Workload, pod: Pod, own: ScoredContainer, siblingBytes: number): number[] {
  if (pressure === "sudden") return [own.requestBytes, (pod.resources?.requests.memory ?? 0) - siblingBytes];
  return [evictionRequestBytes(pod) - siblingBytes];
}

/** The sizes at which a container would tie with each rival. */
function tieSizes(
  workload: Workload,
  { containers, groups }: Contenders,
  own: ScoredContainer,
  rivals: readonly Pod[],
): number[] {
  if (workload.pressure === "slow") {
    const standings = listStandings(rivals, containers);
    const excesses = new Map(standings.map(({ pod, usageBytes, requestBytes }) => [pod, usageBytes - requestBytes]));
    return [...excesses.values()].map((excess) => own.usageBytes + excess - (excesses.get(podNameOf(own.id)) ?? 0));
  }
  const names = new Set(rivals.map(({ name }) => name));
  const badnessOf = (group: ProcessGroup): number =>
    expectedPointsBytes(group, oomTotalBytes(workload), REFERENCE_KERNEL.pageBytes);
  const [ownGroup] = groups.filter(({ container }) => container === own.id);
  if (!ownGroup) return [];
  const emptyBytes = badnessOf({ ...ownGroup, bytes: 0 });
  const badnessPerByte = (badnessOf({ ...ownGroup, bytes: TiB }) - emptyBytes) / TiB;
  return groups
    .filter(({ id }) => isOutside(id) || names.has(podNameOf(id)))
    .map((rival) => (ownGroup.count * (badnessOf(rival) - emptyBytes)) / badnessPerByte);
}

function assumedPriorities({ unknownPriorityClasses, pods }: Workload): AssumedValue[] {
  return unknownPriorityClasses.map((className) => ({
    assumption: "priority",
    subjects: [className],
    assumed: 0,
    pods: pods.filter(({ priorityClassName }) => priorityClassName === className).map(({ name }) => name),
    alternatives: (rivals) =>
      [...new Set(rivals.flatMap(({ priority }) => [priority - 1, priority, priority + 1]))].filter(
        (priority) => priority <= HIGHEST_USER_PRIORITY,
      ),
    apply: (cut, priority) => ({
      ...cut,
      pods: cut.pods.map((pod) => (pod.priorityClassName === className ? { ...pod, priority } : pod)),
    }),
  }));
}
