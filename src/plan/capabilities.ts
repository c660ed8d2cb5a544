import type { Kernel } from "../kernel/badness.ts";
import type { ProcessGroup } from "../model/kill.ts";
import { sum } from "../util/numbers.ts";
import { GiB, MiB, TiB } from "../util/quantity.ts";
import type { KubeletMemory } from "../workload/kubelet-memory.ts";
import type { NodeSoftware } from "./node-config.ts";
import { blockBytesOf, realBytesOf } from "./sizing/aliasing.ts";

interface CommonCapabilities {
  cluster: string;
  kernel: Kernel;
  /** What the user asked its nodes to run. */
  software: NodeSoftware;
  /** Without one, the helper starts the processes itself. */
  hasKubelet: boolean;
  /** It can run the kubelet of any supported version. */
  hasKubeletVersions?: boolean;
  /** Set only if the cluster file decides whether there is a group kill. */
  groupKill?: boolean;
  /** The cluster file's reservations and eviction settings. */
  kubeletMemory?: KubeletMemory;
}

/** A cluster that makes each node in the size that a workload asks for. */
export interface TrueSizeCapabilities extends CommonCapabilities {
  sizing: "true-size";
  smallestNodeBytes: number;
  largestNodeBytes: number;
  /** What a workload may really use. Beyond that, its processes are aliased. */
  realMemoryBytes: number;
  /**
   * The largest machine that this kernel can boot. For a larger node, a cgroup's limit takes the place of the machine's
   * memory.
   */
  largestMachineBytes: number;
  /** Of a node on somebody else's kernel, where only a cgroup may run out, and `realMemoryBytes` is a hard bound. */
  sharedKernel?: { controlPlaneBytes: number };
}

/** A cluster whose pods share one cgroup limit, to which workloads are scaled. */
export interface FixedSizeCapabilities extends CommonCapabilities {
  sizing: "fixed";
  /** Why its nodes cannot have their true size. */
  reason: string;
  totalBytes: number;
  /** The part of the total that the cluster's own pods and the filler leave for the workload. */
  usableBytes: number;
}

/** What planning needs to know about a cluster. */
export type Capabilities = TrueSizeCapabilities | FixedSizeCapabilities;

export const SMALLEST_NODE_BYTES = 2 * GiB;
export const LARGEST_NODE_BYTES = 4 * TiB;
/** The programs of a node with a kubelet, which it keeps in memory, and its daemons. */
const KUBERNETES_BASE_BYTES = 420 * MiB;
/** A pod's shim, and the runtime while it starts the pod. */
const RUNTIME_BYTES_PER_POD = 11 * MiB;
/** The helper and the kernel's own growth. */
const KERNEL_BASE_BYTES = 32 * MiB;
/** Under a pods' limit, what the kernel must keep available. */
export const SPARED_BYTES = 256 * MiB;
/** For the helper, and so that the OOM comes when the filler asks for it and not before. */
export const SQUEEZE_ROOM_BYTES = 128 * MiB;
/** Its pause process and its cgroups. */
const PER_POD_BYTES = MiB;
const PER_PROCESS_BYTES = MiB / 4;
const PAGE_TABLE_SHARE = 1 / 400;
/** The kernel's records of the mappings, and their few page tables. */
const MAPPING_SHARE = 1 / 65_536;

/** What a guest takes outside its pods' cgroup. */
export function nodeOwnBytes(podCount: number, hasKubelet: boolean): number {
  return hasKubelet ? KUBERNETES_BASE_BYTES + podCount * RUNTIME_BYTES_PER_POD : KERNEL_BASE_BYTES;
}

/** The real memory that the pods' cgroup takes. */
export function workloadFootprintBytes(podCount: number, groups: readonly ProcessGroup[]): number {
  const costOf = (group: ProcessGroup): number =>
    PER_PROCESS_BYTES + realBytesOf(group) * (1 + PAGE_TABLE_SHARE) + (group.aliasedBytes ?? 0) * MAPPING_SHARE;
  return Math.ceil(
    podCount * PER_POD_BYTES + blockBytesOf(groups) + sum(groups.map((group) => group.count * costOf(group))),
  );
}

/** The most that the groups' processes may really hold, for the workload's footprint to fit in `roomBytes`. */
export function processBytesWithin(roomBytes: number, podCount: number, groups: readonly ProcessGroup[]): number {
  const emptyGroups = groups.map((group) => ({ ...group, bytes: 0 }));
  return Math.floor((roomBytes - workloadFootprintBytes(podCount, emptyGroups)) / (1 + PAGE_TABLE_SHARE));
}
