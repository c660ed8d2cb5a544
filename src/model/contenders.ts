import type { Formula } from "./formulas/formula.ts";
import { sum } from "./numbers.ts";
import {
  type Container,
  containerId,
  effectiveMemoryLimit,
  effectiveMemoryRequest,
  longRunningContainers,
  type Pod,
} from "./pod.ts";
import { type QosClass, qosClass } from "./qos.ts";
import { KiB, MiB } from "./quantity.ts";
import { podScorer } from "./score.ts";
import {
  outsideId,
  type ProcessSpec,
  processId,
  singleProcess,
  type Usage,
  usageBytesOf,
  type Workload,
} from "./workload.ts";

/** A long-running container as the workload states it, whatever size it is later run at. */
export interface ScoredContainer {
  id: string;
  qos: QosClass;
  requestBytes: number;
  limitBytes: number | null;
  /** At the moment of the kill, so after any burst. */
  usageBytes: number;
  usageAssumed: boolean;
  oomScoreAdj: number;
}

/** Processes of one container that are alike. The sizes are those of each. */
export interface ProcessGroup {
  id: string;
  /** For processes outside any pod, their own id. */
  container: string;
  count: number;
  steadyBytes: number;
  bytes: number;
  oomScoreAdj: number;
  /** The workload gave the score, so no formula or kubelet has a say. */
  hasFixedScore?: boolean;
  burstBytesPerSecond?: number;
  /** How much of it is one small block, mapped over and over. */
  aliasedBytes?: number;
}

export interface Contenders {
  containers: ScoredContainer[];
  /** As they can be held. A container's first group has its process 1. */
  groups: ProcessGroup[];
  /** As the workload states them, which may be right at a limit. */
  statedGroups: ProcessGroup[];
}

/** The stress program's own code and stack. */
export const SMALLEST_PROCESS_BYTES = MiB;
const USAGE_WITHOUT_REQUEST_BYTES = 16 * MiB;

/** Who competes in the OOM, at what size and score. `knownScores`, by container id, overrule the formula. */
export function listContenders(
  workload: Workload,
  formula: Formula,
  knownScores?: ReadonlyMap<string, number>,
): Contenders {
  const contenders: Contenders = { containers: [], groups: [], statedGroups: [] };
  for (const pod of workload.pods) {
    const score = podScorer(workload.pinnedFormulas.get(pod.name) ?? formula, pod, workload.nodeMemoryBytes);
    let overruns = false;
    const podGroups = longRunningContainers(pod).flatMap((container) => {
      const id = containerId(pod, container);
      const usage = workload.usage.get(id) ?? assumedUsage(workload, pod, container);
      const scored = {
        id,
        qos: qosClass(pod),
        requestBytes: effectiveMemoryRequest(pod, container),
        limitBytes: effectiveMemoryLimit(pod, container) ?? null,
        usageBytes: usageBytesOf(usage),
        usageAssumed: !workload.usage.has(id),
        oomScoreAdj: knownScores?.get(id) ?? score(container),
      };
      const groups = groupsOf(scored, usage);
      contenders.containers.push(scored);
      contenders.statedGroups.push(...groups);
      overruns ||= overrunsLimit(scored);
      return overrunsLimit(scored) ? groups : holdUnderLimit(groups, scored.limitBytes);
    });
    contenders.groups.push(...holdUnderLimit(podGroups, (!overruns && pod.resources?.limits.memory) || null));
  }
  for (const { name, ...spec } of workload.outside) {
    const groups = groupsOf(
      { id: outsideId(name), oomScoreAdj: 0 },
      { processes: [{ ...spec, oomScoreAdj: spec.oomScoreAdj ?? 0 }] },
    );
    contenders.groups.push(...groups);
    contenders.statedGroups.push(...groups);
  }
  return contenders;
}

/** Only a workload whose domain is `container` may have one that does. */
export function overrunsLimit({ usageBytes, limitBytes }: ScoredContainer): boolean {
  return limitBytes !== null && usageBytes > limitBytes;
}

function groupsOf({ id, oomScoreAdj }: Pick<ScoredContainer, "id" | "oomScoreAdj">, usage: Usage): ProcessGroup[] {
  const { processes, burstBytesPerSecond } = usage;
  const growth = ({ burstBytes, bytes }: ProcessSpec): number => burstBytes - bytes;
  const allGrowth = sum(processes.map((spec) => spec.count * growth(spec)));
  return processes.map((spec) => ({
    id: processId(id, spec),
    container: id,
    count: spec.count,
    steadyBytes: spec.bytes,
    bytes: spec.burstBytes,
    oomScoreAdj: spec.oomScoreAdj ?? oomScoreAdj,
    ...(spec.oomScoreAdj !== undefined && { hasFixedScore: true }),
    ...(burstBytesPerSecond &&
      growth(spec) > 0 && { burstBytesPerSecond: Math.ceil((burstBytesPerSecond * growth(spec)) / allGrowth) }),
  }));
}

export function totalBytesOf(groups: readonly ProcessGroup[]): number {
  return sum(groups.map((group) => group.count * group.bytes));
}

export function processCountOf(groups: readonly ProcessGroup[]): number {
  return sum(groups.map((group) => group.count));
}

/** Never so much that it takes from what is stated for the pod's other containers. */
function assumedUsage({ usage }: Workload, pod: Pod, container: Container): Usage {
  const stated = longRunningContainers(pod)
    .map((one) => usage.get(containerId(pod, one)))
    .map((one) => one && usageBytesOf(one));
  const podRoomBytes = (pod.resources?.limits.memory || Number.POSITIVE_INFINITY) - sum(stated.map((one) => one ?? 0));
  const roomBytes = Math.min(
    podRoomBytes / stated.filter((one) => one === undefined).length,
    container.resources.limits.memory || podRoomBytes,
  );
  const requestBytes = effectiveMemoryRequest(pod, container);
  const bytes = Math.floor(
    Math.min(requestBytes > 0 ? 0.9 * requestBytes : USAGE_WITHOUT_REQUEST_BYTES, 0.9 * roomBytes),
  );
  return singleProcess(bytes);
}

/** A cgroup is also charged for page tables, kernel stacks and the pause process, so processes get less than the limit. */
export function holdUnderLimit(groups: ProcessGroup[], limitBytes: number | null): ProcessGroup[] {
  if (limitBytes === null) return groups;
  const roomBytes = limitBytes * 0.997 - MiB - processCountOf(groups) * 128 * KiB;
  const share = Math.max(0, Math.min(1, roomBytes / totalBytesOf(groups)));
  return groups.map((group) => {
    const bytes = Math.floor(group.bytes * share);
    return { ...group, bytes, steadyBytes: Math.min(group.steadyBytes, bytes) };
  });
}
