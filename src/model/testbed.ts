import type { Kernel } from "./badness.ts";
import { type ProcessGroup, processCountOf, totalBytesOf } from "./contenders.ts";
import { MiB } from "./quantity.ts";

/** What planning needs to know about a cluster. */
export interface Testbed {
  cluster: string;
  kernel: Kernel;
  smallestNodeBytes: number;
  largestNodeBytes: number;
}

/** The node's programs, which it keeps in memory, and its daemons. */
const NODE_BASE_BYTES = 420 * MiB;
/** A shim and a pause process, and the runtime while it starts them. */
const PER_POD_BYTES = 12 * MiB;
const PER_PROCESS_BYTES = MiB / 4;
const PAGE_TABLE_SHARE = 1 / 400;

export function workloadFootprintBytes(podCount: number, groups: readonly ProcessGroup[]): number {
  const overheadBytes = podCount * PER_POD_BYTES + processCountOf(groups) * PER_PROCESS_BYTES;
  return Math.ceil(totalBytesOf(groups) * (1 + PAGE_TABLE_SHARE) + overheadBytes);
}

/** The memory that a node really uses while it holds this workload. */
export function nodeFootprintBytes(podCount: number, groups: readonly ProcessGroup[]): number {
  return NODE_BASE_BYTES + workloadFootprintBytes(podCount, groups);
}
