import type { Kernel } from "../kernel/badness.ts";
import { sum } from "../util/numbers.ts";
import { MiB } from "../util/quantity.ts";
import { type ProcessGroup, processCountOf } from "../workload/candidates.ts";
import type { NodeSoftware } from "./node-config.ts";
import { realBytesOf } from "./sizing/aliasing.ts";

interface CommonCapabilities {
  cluster: string;
  kernel: Kernel;
  /** What the user asked its nodes to run. */
  software: NodeSoftware;
  /** Where the cluster file decides it. */
  groupKill?: boolean;
}

/** A cluster that makes each node in the size that a workload asks for. */
export interface TrueSizeCapabilities extends CommonCapabilities {
  sizing: "true-size";
  smallestNodeBytes: number;
  largestNodeBytes: number;
  /** What a workload may really use. Beyond that, its largest processes are aliased. */
  realMemoryBytes: number;
}

/** A cluster whose pods share one cgroup limit, to which workloads are scaled. */
export interface FixedSizeCapabilities extends CommonCapabilities {
  sizing: "fixed";
  totalBytes: number;
  /** What the cluster's own pods and the filler leave of the total. */
  usableBytes: number;
}

/** What planning needs to know about a cluster. */
export type Capabilities = TrueSizeCapabilities | FixedSizeCapabilities;

/** The node's programs, which it keeps in memory, and its daemons. */
export const NODE_BASE_BYTES = 420 * MiB;
/** Under a pods' limit, what the kernel must keep available. The filler in `stress/filler.c` stops at the same figure. */
export const SPARED_BYTES = 256 * MiB;
/** For the helper, and so that the OOM comes when the filler asks for it and not before. */
export const SQUEEZE_ROOM_BYTES = 128 * MiB;
/** A shim and a pause process, and the runtime while it starts them. */
const PER_POD_BYTES = 12 * MiB;
const PER_PROCESS_BYTES = MiB / 4;
const PAGE_TABLE_SHARE = 1 / 400;

export function workloadFootprintBytes(podCount: number, groups: readonly ProcessGroup[]): number {
  const overheadBytes = podCount * PER_POD_BYTES + processCountOf(groups) * PER_PROCESS_BYTES;
  return Math.ceil(
    sum(groups.map((group) => group.count * realBytesOf(group))) * (1 + PAGE_TABLE_SHARE) + overheadBytes,
  );
}
