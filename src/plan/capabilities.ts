import type { Kernel } from "../kernel/badness.ts";
import { sum } from "../util/numbers.ts";
import { GiB, MiB, TiB } from "../util/quantity.ts";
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
  /** Of a node on somebody else's kernel, where only a cgroup may run out, and `realMemoryBytes` is a hard bound. */
  sharedKernel?: { controlPlaneBytes: number };
}

/** A cluster whose pods share one cgroup limit, to which workloads are scaled. */
export interface FixedSizeCapabilities extends CommonCapabilities {
  sizing: "fixed";
  /** Why its nodes cannot have their true size. */
  reason: string;
  totalBytes: number;
  /** What the cluster's own pods and the filler leave of the total. */
  usableBytes: number;
}

/** What planning needs to know about a cluster. */
export type Capabilities = TrueSizeCapabilities | FixedSizeCapabilities;

export const SMALLEST_NODE_BYTES = 2 * GiB;
export const LARGEST_NODE_BYTES = 4 * TiB;
/** The node's programs, which it keeps in memory, and its daemons. */
export const NODE_BASE_BYTES = 420 * MiB;
/** Under a pods' limit, what the kernel must keep available. */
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

/** The most that the groups' processes may really hold, for the workload's footprint to fit in `roomBytes`. */
export function processBytesWithin(roomBytes: number, podCount: number, groups: readonly ProcessGroup[]): number {
  const emptyGroups = groups.map((group) => ({ ...group, bytes: 0 }));
  return Math.floor((roomBytes - workloadFootprintBytes(podCount, emptyGroups)) / (1 + PAGE_TABLE_SHARE));
}
