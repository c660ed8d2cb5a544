// A node as far as it is known. Every command builds one, and the rest of this folder decides who dies on it.

import type { KubeletFeatures } from "../kubernetes/kubelet-version.ts";
import type { Pod } from "../kubernetes/pod.ts";

export interface Range {
  least: number;
  estimate: number;
  most: number;
}

export function exactly(value: number): Range {
  return { least: value, estimate: value, most: value };
}

/** A container's memory at one moment, in bytes. */
export interface Memory {
  /** What the OOM killer counts. `most` is Infinity if only the container's limit bounds it. */
  resident: Range;
  /** The part of `resident` that is in swap. The container's memory limit does not count this part. */
  swap?: Range;
  /** The memory that the container may keep from the rest of the node. Undefined if no source gives it. */
  workingSetBytes: number | undefined;
}

/** `ownAdj` is an `oom_score_adj` that the process set itself. Without it, the process has its container's value. */
export interface RankedProcess {
  bytes: number;
  ownAdj?: number;
}

/** A container's processes, from a process table. Only the largest process of each `oom_score_adj` can be a victim. */
export interface ProcessShape {
  /** The largest process with the `oom_score_adj` of the processes that grow. */
  main: RankedProcess;
  others: RankedProcess[];
  /** The container grows by workers of this size. Without it, `main` grows. */
  workerBytes: number | undefined;
  /** Without group kill, the death of one of the `others` leaves the container running. */
  groupKill: boolean;
}

export interface NodeContainer {
  /** POD/CONTAINER. */
  id: string;
  name: string;
  /** Containers with the same template are replicas, which run away together. */
  template: string;
  /**
   * The judged container is at its `peak`, and the other containers are at their `usual` memory. Both are undefined if
   * the usage is missing.
   */
  usual: Memory | undefined;
  peak: Memory | undefined;
  /** Undefined if the count is missing. */
  processes: number | undefined;
  /** A user who states a count means equal processes. A measured count says nothing of their sizes. */
  hasEqualProcesses: boolean;
  /**
   * `unseenBytes` is how much larger a process may be than the table shows, because of swap or because another source
   * gives a higher usage.
   */
  shape?: ProcessShape & { unseenBytes: Range };
  /** A measured `oom_score_adj` that today's formula does not give. With `mayBeOwn`, another formula may not replace it. */
  staleAdj?: { oomScoreAdj: number; mayBeOwn: boolean };
  /** This affects no verdict. It is shown beside a fix that needs a CPU limit. */
  cpuMillicores?: number;
  /** What the container can write to memory-backed volumes. */
  volumeBytes: number;
  /** The container was resized with no restart, so it may still have the oom_score_adj of an earlier request. */
  wasResized: boolean;
  /** The container waits to restart after an OOM kill. It can be a runaway, but it holds no memory now. */
  isWaiting: boolean;
}

export interface NodePod<Container extends NodeContainer = NodeContainer> {
  pod: Pod;
  /** Only the containers that run or that wait to restart. */
  containers: Container[];
}

/** Where memory runs out. */
export interface NodeLimits {
  /**
   * The totals by which the kernel may multiply `oom_score_adj`: the whole node, the pods' limit, or both if either may
   * run out first.
   */
  totals: [number, ...number[]];
  /** What the pods can use before the first kill. */
  podsBytes: number;
}

export interface Node<Container extends NodeContainer = NodeContainer> extends NodeLimits {
  /** The capacity that formulas use as C. */
  capacityBytes: number;
  kubelet: KubeletFeatures;
  pods: NodePod<Container>[];
  /** Processes outside pods. The kernel ranks them only if the whole node runs out, which is at `totalBytes`. */
  daemons?: { totalBytes: number; processes: { id: string; bytes: number; oomScoreAdj: number }[] };
}

export interface NodeMemory {
  capacityBytes: number;
  swapBytes: number;
  /** How far the limit of the pods' cgroup lies below the capacity. */
  reservedBytes: number;
  hugePageBytes: number;
  /** What is used outside pods, if that was measured. */
  systemBytes: number | undefined;
  /** A process table shows that at least `least` is used outside pods, and with /proc/meminfo at most `most`. */
  tableSystemBytes?: { least: number; most: number | undefined };
  podsUsageBytes: number;
}

/**
 * The node runs out first if more is kept outside pods than is reserved. Otherwise the pods' cgroup does.
 * The kubelet sets no swap limit on that cgroup, so swap counts in both totals.
 */
export function findLimits(memory: NodeMemory): NodeLimits {
  const { capacityBytes, swapBytes, reservedBytes, hugePageBytes, systemBytes, tableSystemBytes, podsUsageBytes } =
    memory;
  const [nodeTotal, podsLimitBytes] = [capacityBytes + swapBytes, capacityBytes - reservedBytes];
  const leastBytes = systemBytes ?? tableSystemBytes?.least ?? 0;
  const mostBytes = systemBytes ?? tableSystemBytes?.most;
  // With no measurement, the system is taken to use what is reserved for it.
  const usedBytes = Math.max(leastBytes, mostBytes ?? reservedBytes);
  const podsBytes = Math.min(podsLimitBytes, capacityBytes - hugePageBytes - usedBytes);
  if (hugePageBytes + leastBytes >= reservedBytes || podsUsageBytes >= podsLimitBytes)
    return { totals: [nodeTotal], podsBytes };
  const podsTotal = podsLimitBytes + swapBytes;
  return {
    totals: hugePageBytes + (mostBytes ?? Infinity) < reservedBytes ? [podsTotal] : [nodeTotal, podsTotal],
    podsBytes,
  };
}
