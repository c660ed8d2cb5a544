import type { Formula } from "./formulas/formula.ts";
import { sum } from "./numbers.ts";
import { containerId, effectiveMemoryLimit, effectiveMemoryRequest, longRunningContainers } from "./pod.ts";
import { type QosClass, qosClass } from "./qos.ts";
import { KiB, MiB } from "./quantity.ts";
import { scoreContainer } from "./score.ts";
import type { Usage, Workload } from "./workload.ts";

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
  container: string;
  count: number;
  steadyBytes: number;
  bytes: number;
  oomScoreAdj: number;
}

export interface Contenders {
  containers: ScoredContainer[];
  groups: ProcessGroup[];
}

/** The stress program's own code and stack. */
export const SMALLEST_PROCESS_BYTES = MiB;
const USAGE_WITHOUT_REQUEST_BYTES = 16 * MiB;

/** Who competes in the OOM, at what size and score. */
export function listContenders(workload: Workload, formula: Formula): Contenders {
  const containers: ScoredContainer[] = [];
  const groups: ProcessGroup[] = [];
  for (const pod of workload.pods) {
    const podGroups = longRunningContainers(pod).flatMap((container) => {
      const id = containerId(pod, container);
      const requestBytes = effectiveMemoryRequest(pod, container);
      const limitBytes = effectiveMemoryLimit(pod, container) ?? null;
      const usage = workload.usage.get(id) ?? assumedUsage(requestBytes);
      const oomScoreAdj = scoreContainer(formula, pod, container, workload.nodeMemoryBytes);
      const usageAssumed = !workload.usage.has(id);
      containers.push({
        id,
        qos: qosClass(pod),
        requestBytes,
        limitBytes,
        usageBytes: usage.burstBytes,
        usageAssumed,
        oomScoreAdj,
      });
      const group = {
        id,
        container: id,
        count: usage.processes,
        steadyBytes: Math.floor(usage.bytes / usage.processes),
        bytes: Math.floor(usage.burstBytes / usage.processes),
        oomScoreAdj,
      };
      return holdUnderLimit([group], limitBytes);
    });
    groups.push(...holdUnderLimit(podGroups, pod.resources?.limits.memory || null));
  }
  return { containers, groups };
}

export function totalBytesOf(groups: readonly ProcessGroup[]): number {
  return sum(groups.map((group) => group.count * group.bytes));
}

export function processCountOf(groups: readonly ProcessGroup[]): number {
  return sum(groups.map((group) => group.count));
}

function assumedUsage(requestBytes: number): Usage {
  const bytes = requestBytes > 0 ? Math.floor(0.9 * requestBytes) : USAGE_WITHOUT_REQUEST_BYTES;
  return { bytes, burstBytes: bytes, processes: 1 };
}

/** A cgroup is also charged for page tables, kernel stacks and the pause process, so processes get less than the limit. */
function holdUnderLimit(groups: ProcessGroup[], limitBytes: number | null): ProcessGroup[] {
  if (limitBytes === null) return groups;
  const roomBytes = limitBytes * 0.997 - MiB - processCountOf(groups) * 128 * KiB;
  const share = Math.max(0, Math.min(1, roomBytes / totalBytesOf(groups)));
  return groups.map((group) => {
    const bytes = Math.floor(group.bytes * share);
    return { ...group, bytes, steadyBytes: Math.min(group.steadyBytes, bytes) };
  });
}
