import { assumeUsage } from "./assumed-usage.ts";
import type { Formula } from "./formulas/formula.ts";
import { sum } from "./numbers.ts";
import { containerId, effectiveMemoryLimit, effectiveMemoryRequest, runningContainers } from "./pod.ts";
import { type QosClass, qosClass } from "./qos.ts";
import { KiB, MiB } from "./quantity.ts";
import { podScorer } from "./score.ts";
import { outsideId, type ProcessSpec, processId, type Usage, usageBytesOf, type Workload } from "./workload.ts";

/** A running container as the workload states it, whatever size it is later run at. */
export interface ScoredContainer {
  id: string;
  qos: QosClass;
  requestBytes: number;
  limitBytes: number | null;
  /** At the moment of the kill, so after any burst. */
  usageBytes: number;
  usageAssumed: boolean;
  processesAssumed?: boolean;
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

/** Who competes in the OOM, at what size and score. `knownScores`, by container id, overrule the formula. */
export function listContenders(
  workload: Workload,
  formula: Formula,
  knownScores?: ReadonlyMap<string, number>,
): Contenders {
  const contenders: Contenders = { containers: [], groups: [], statedGroups: [] };
  for (const pod of workload.pods) {
    const score = podScorer(
      workload.pinnedFormulas.get(pod.name) ?? formula,
      pod,
      workload.nodeMemoryBytes,
      workload.kubelet,
    );
    let overruns = false;
    const podGroups = runningContainers(pod).flatMap((container) => {
      const id = containerId(pod, container);
      const usage = workload.usage.get(id) ?? assumeUsage(workload, pod, container);
      const scored = {
        id,
        qos: qosClass(pod),
        requestBytes: effectiveMemoryRequest(pod, container),
        limitBytes: effectiveMemoryLimit(pod, container) ?? null,
        usageBytes: usageBytesOf(usage),
        usageAssumed: !workload.usage.has(id),
        ...(usage.isCountAssumed && { processesAssumed: true }),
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
