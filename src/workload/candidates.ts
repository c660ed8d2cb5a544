import { z } from "zod";
import type { Formula } from "../kubernetes/formulas/formula.ts";
import { legacy } from "../kubernetes/formulas/legacy.ts";
import { podOomScoreAdjs } from "../kubernetes/oom-score-adj.ts";
import { containerId, effectiveMemoryLimit, effectiveMemoryRequest, runningContainers } from "../kubernetes/pod.ts";
import { QOS_CLASSES, qosClass } from "../kubernetes/qos.ts";
import { outsideId, type ProcessGroup } from "../model/kill.ts";
import { InputError } from "../util/errors.ts";
import { highest, sum } from "../util/numbers.ts";
import { KiB, MiB } from "../util/quantity.ts";
import { assumeUsage } from "./assumed-usage.ts";
import { staleAdjOf } from "./measured-processes.ts";
import { equalProcesses, type ProcessSpec, processId, type Usage, usageBytesOf, type Workload } from "./workload.ts";

/** A running container as the workload states it, whatever size it is later run at. */
export const candidateContainerSchema = z.object({
  id: z.string(),
  qos: z.enum(QOS_CLASSES),
  requestBytes: z.number(),
  limitBytes: z.number().nullable(),
  /** At the moment of the kill, so after any burst. */
  usageBytes: z.number(),
  usageAssumed: z.boolean(),
  processesAssumed: z.boolean(),
  /** Its processes were counted, and are assumed to be equal. */
  splitAssumed: z.literal(true).optional(),
  oomScoreAdj: z.number(),
});
export type CandidateContainer = z.infer<typeof candidateContainerSchema>;

/** The processes that the kernel can choose from. */
export interface Candidates {
  formula: Formula;
  containers: CandidateContainer[];
  /**
   * The groups at the sizes that they can really reach under their limits. A container's first group has its process 1.
   */
  groups: ProcessGroup[];
  /** As the workload states them, which may be right at a limit. */
  statedGroups: ProcessGroup[];
  /** Only with a process table: how far the sum of the groups' sizes exceeds the memory that their containers hold. */
  sharedBytes?: number;
}

/**
 * Lists the processes that the OOM killer chooses from, with their sizes and oom_score_adj. `knownAdjs`, by container
 * id, overrides the formula.
 */
export function listCandidates(
  workload: Workload,
  formula: Formula,
  knownAdjs?: ReadonlyMap<string, number>,
): Candidates {
  if (formula.followsUsage && !workload.groupKill && (workload.expect?.order?.length ?? 0) > 1)
    throw new InputError(
      `--formula ${formula.name}: U cannot be used with expect.order and no group kill, since each kill changes a container's usage`,
    );
  const candidates: Candidates = { formula, containers: [], groups: [], statedGroups: [] };
  for (const pod of workload.pods) {
    const ownFormula = workload.pinnedFormulas.get(pod.name) ?? formula;
    const adj = podOomScoreAdjs(
      ownFormula,
      pod,
      workload.nodeMemoryBytes,
      workload.kubelet,
      !workload.unknownPriorityClasses.includes(pod.priorityClassName ?? ""),
    );
    const qos = qosClass(pod);
    let keepsPodSizes = false;
    const podGroups = runningContainers(pod).flatMap((container) => {
      const id = containerId(pod, container);
      const usage = asMeasuredBy(workload, workload.usage.get(id) ?? assumeUsage(workload, pod, container));
      const stale = ownFormula === legacy ? staleAdjOf(workload, usage, pod, container) : undefined;
      const candidate = {
        id,
        qos,
        requestBytes: effectiveMemoryRequest(pod, container),
        limitBytes: effectiveMemoryLimit(pod, container) ?? null,
        usageBytes: usageBytesOf(usage),
        usageAssumed: !workload.usage.has(id),
        processesAssumed: usage.isCountAssumed ?? false,
        ...(usage.isSplitAssumed && { splitAssumed: true as const }),
        oomScoreAdj:
          knownAdjs?.get(id) ??
          stale?.oomScoreAdj ??
          adj(container, workload.usage.has(id) ? usageBytesOf(usage) : undefined),
      };
      const groups = groupsOf(candidate, usage);
      candidates.containers.push(candidate);
      candidates.statedGroups.push(...groups);
      if (usage.heldShare !== undefined)
        candidates.sharedBytes = (candidates.sharedBytes ?? 0) + totalBytesOf(groups) - candidate.usageBytes;
      // Processes that a table measured do fit under their limit.
      const keepsSizes = overrunsLimit(candidate) || usage.heldShare !== undefined;
      keepsPodSizes ||= keepsSizes;
      return keepsSizes ? groups : holdUnderLimit(groups, candidate.limitBytes);
    });
    candidates.groups.push(...holdUnderLimit(podGroups, (!keepsPodSizes && pod.resources?.limits.memory) || null));
  }
  for (const { name, ...spec } of workload.outside) {
    const groups = groupsOf(
      { id: outsideId(name), oomScoreAdj: 0 },
      { processes: [{ ...spec, oomScoreAdj: spec.oomScoreAdj ?? 0 }] },
    );
    candidates.groups.push(...groups);
    candidates.statedGroups.push(...groups);
  }
  return candidates;
}

function asMeasuredBy({ pressure }: Workload, usage: Usage): Usage {
  // Under live pressure, a burst with a rate starts when the trial starts.
  if (pressure === "live" && usage.burstBytesPerSecond)
    return { ...usage, processes: usage.processes.map((spec) => ({ ...spec, burstBytes: spec.bytes })) };
  const bytes = usage.workingSetBytes ?? (usage.heldShare === undefined ? undefined : usageBytesOf(usage));
  return pressure === "slow" && bytes !== undefined ? equalProcesses(bytes, 1) : usage;
}

/** Only a workload whose domain is `container` may have a container that exceeds its limit. */
export function overrunsLimit({ usageBytes, limitBytes }: CandidateContainer): boolean {
  return limitBytes !== null && usageBytes > limitBytes;
}

function groupsOf({ id, oomScoreAdj }: Pick<CandidateContainer, "id" | "oomScoreAdj">, usage: Usage): ProcessGroup[] {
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
    ...(spec.oomScoreAdj !== undefined && { hasFixedAdj: true }),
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
export function holdUnderLimit<Group extends ProcessGroup>(groups: Group[], limitBytes: number | null): Group[] {
  if (limitBytes === null) return groups;
  const roomBytes = limitBytes * 0.997 - MiB - processCountOf(groups) * 128 * KiB;
  const share = Math.max(0, Math.min(1, roomBytes / totalBytesOf(groups)));
  if (share === 1) return groups;
  return groups.map((group) => {
    const bytes = Math.floor(group.bytes * share);
    return { ...group, bytes, steadyBytes: Math.min(group.steadyBytes, bytes) };
  });
}

/** How long the slowest burst takes at its stated rate. */
export function pacedSecondsOf(groups: readonly ProcessGroup[]): number {
  const secondsOf = ({ bytes, steadyBytes, burstBytesPerSecond }: ProcessGroup): number =>
    burstBytesPerSecond ? (bytes - steadyBytes) / burstBytesPerSecond : 0;
  return highest([0, ...groups.map(secondsOf)]);
}
