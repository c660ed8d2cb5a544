import { nodeOwnBytes, SMALLEST_NODE_BYTES, SPARED_BYTES, SQUEEZE_ROOM_BYTES } from "../../plan/capabilities.ts";
import { highest, roundUp } from "../../util/numbers.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import type { NodePlans } from "../provider.ts";
import { DEFAULT_KERNEL, type GuestKernel, largestMachineBytes } from "./kernels.ts";

/**
 * How a guest gets a size that the host does not have. Huge pages count in MemTotal and in the OOM killer's
 * total, but nobody touches them, so they cost the host nothing. They take all but the working memory.
 */
export interface GuestMemory {
  /** MemTotal, to the page. */
  totalBytes: number;
  /** What QEMU provides. The kernel keeps some for itself, and a balloon takes the rest of the surplus. */
  machineBytes: number;
  /** 1 GiB pages, reserved at boot. Pages of 2 MiB take the remainder afterwards. */
  giganticPages: number;
  /** What stays free, and so the most that the guest can touch. */
  workingBytes: number;
  /** Of a device that counts in the kernel's total, and that no cgroup may use. */
  swapBytes: number;
}

/** The kernel describes every 4 KiB page in 64 bytes, and needs that room at boot even for huge pages. */
const PAGE_STRUCTURE_SHARE = 1 / 64;
/** Too broken up by firmware and the kernel to give 1 GiB pages. */
const LOW_MEMORY_BYTES = 4 * GiB;
/** With its translated code. */
const QEMU_BYTES = GiB;
/** The kernel keeps about four bytes for each page of swap. */
const SWAP_RECORD_SHARE = 1 / 1024;
/** The page structures that the guest does write, and QEMU's own maps. */
const HOST_COST_PER_GUEST_BYTE = 1 / 2000;

export function layOutMemory(
  totalBytes: number,
  wantedWorkingBytes: number,
  { reservesWithoutWriting, ownBytes }: GuestKernel = DEFAULT_KERNEL,
): GuestMemory {
  const workingBytes = Math.min(totalBytes, wantedWorkingBytes);
  const ordinaryBytes = Math.max(totalBytes * PAGE_STRUCTURE_SHARE, workingBytes) + LOW_MEMORY_BYTES;
  const giganticPages = reservesWithoutWriting ? Math.max(0, Math.floor((totalBytes - ordinaryBytes) / GiB)) : 0;
  const structureBytes = (totalBytes - giganticPages * GiB) * (PAGE_STRUCTURE_SHARE / (1 - PAGE_STRUCTURE_SHARE));
  const machineBytes = roundUp(totalBytes + structureBytes + ownBytes, 2 * MiB);
  return { totalBytes, machineBytes, giganticPages, workingBytes, swapBytes: 0 };
}

/** A node that the kernel cannot boot gets a guest of its working memory alone. */
export function memoryForPlans(plans: NodePlans, kernel: GuestKernel): GuestMemory {
  const { nodeMemoryBytes = 0, podsLimitBytes, swapBytes = 0, paging } = plans[0].node;
  if (paging) return layOutMemory(nodeMemoryBytes, nodeMemoryBytes, kernel);
  const usedBytes = highest(
    plans.map(
      ({ footprintBytes, pods, withoutKubelet }) => footprintBytes + nodeOwnBytes(pods.length, !withoutKubelet),
    ),
  );
  const workingBytes =
    usedBytes + (podsLimitBytes ? SPARED_BYTES : 0) + SQUEEZE_ROOM_BYTES + swapBytes * SWAP_RECORD_SHARE;
  const totalBytes =
    nodeMemoryBytes <= largestMachineBytes(kernel) ? nodeMemoryBytes : roundUp(workingBytes, SMALLEST_NODE_BYTES);
  return { ...layOutMemory(totalBytes, workingBytes, kernel), swapBytes };
}

export function hostBytesOf({ totalBytes, workingBytes, giganticPages }: GuestMemory): number {
  const structureBytes = totalBytes * (giganticPages > 0 ? HOST_COST_PER_GUEST_BYTE : PAGE_STRUCTURE_SHARE);
  return Math.ceil(workingBytes + structureBytes + QEMU_BYTES);
}
