import { NODE_BASE_BYTES, SPARED_BYTES, SQUEEZE_ROOM_BYTES } from "../../plan/capabilities.ts";
import { highest, roundUp } from "../../util/numbers.ts";
import { GiB, MiB } from "../../util/quantity.ts";
import type { NodePlans } from "../provider.ts";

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
}

/** The kernel describes every 4 KiB page in 64 bytes, and needs that room at boot even for huge pages. */
const PAGE_STRUCTURE_SHARE = 1 / 64;
const KERNEL_IMAGE_BYTES = 96 * MiB;
/** Too broken up by firmware and the kernel to give 1 GiB pages. */
const LOW_MEMORY_BYTES = 4 * GiB;
/** QEMU with its translated code, etcd, the API server and oomlab. */
const HOST_PROGRAMS_BYTES = 1.5 * GiB;
/** The page structures that the guest does write, and QEMU's own maps. */
const HOST_COST_PER_GUEST_BYTE = 1 / 2000;

export function layOutMemory(totalBytes: number, wantedWorkingBytes: number): GuestMemory {
  const workingBytes = Math.min(totalBytes, wantedWorkingBytes);
  const ordinaryBytes = Math.max(totalBytes * PAGE_STRUCTURE_SHARE, workingBytes) + LOW_MEMORY_BYTES;
  const giganticPages = Math.max(0, Math.floor((totalBytes - ordinaryBytes) / GiB));
  const structureBytes = (totalBytes - giganticPages * GiB) * (PAGE_STRUCTURE_SHARE / (1 - PAGE_STRUCTURE_SHARE));
  const machineBytes = roundUp(totalBytes + structureBytes + KERNEL_IMAGE_BYTES, 2 * MiB);
  return { totalBytes, machineBytes, giganticPages, workingBytes };
}

export function memoryForPlans(plans: NodePlans): GuestMemory {
  const { nodeMemoryBytes: memoryBytes = 0, podsLimitBytes } = plans[0].node;
  const podsBytes = highest(plans.map(({ footprintBytes }) => footprintBytes)) + (podsLimitBytes ? SPARED_BYTES : 0);
  return layOutMemory(memoryBytes, NODE_BASE_BYTES + podsBytes + SQUEEZE_ROOM_BYTES);
}

export function hostBytesOf({ totalBytes, workingBytes }: GuestMemory): number {
  return Math.ceil(workingBytes + totalBytes * HOST_COST_PER_GUEST_BYTE + HOST_PROGRAMS_BYTES);
}
