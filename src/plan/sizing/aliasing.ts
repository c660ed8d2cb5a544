import { roundDown } from "../../util/numbers.ts";
import { GiB, MiB, TiB } from "../../util/quantity.ts";
import { type ProcessGroup, totalBytesOf } from "../../workload/candidates.ts";

const HUGE_PAGE_BYTES = 2 * MiB;
const SMALLEST_ALIASED_BYTES = 4 * HUGE_PAGE_BYTES;

/** `stress/memory.c` maps one block of this size over and over. The kernel counts every mapping as resident. */
function blockBytesOf(aliasedBytes: number): number {
  if (aliasedBytes < GiB) return HUGE_PAGE_BYTES;
  return aliasedBytes < TiB ? 32 * MiB : 128 * MiB;
}

/** What each process of the group costs the host. */
export function realBytesOf({ bytes, aliasedBytes }: ProcessGroup): number {
  return aliasedBytes ? bytes - aliasedBytes + blockBytesOf(aliasedBytes) : bytes;
}

/** All that can be of its first `bytes`. */
export function withAliasing(group: ProcessGroup, bytes: number): ProcessGroup {
  return bytes < SMALLEST_ALIASED_BYTES
    ? group
    : { ...group, aliasedBytes: roundDown(bytes, HUGE_PAGE_BYTES) - HUGE_PAGE_BYTES };
}

/** Aliases the largest processes, and no more of them than it takes to fit. */
export function aliasToFit(groups: readonly ProcessGroup[], realBytes: number): ProcessGroup[] {
  const aliased = new Map<string, ProcessGroup>();
  let excessBytes = totalBytesOf(groups) - realBytes;
  for (const group of groups.toSorted((a, b) => b.bytes - a.bytes)) {
    if (excessBytes <= 0) break;
    const replacement = withAliasing(group, group.bytes);
    aliased.set(group.id, replacement);
    excessBytes -= group.count * (group.bytes - realBytesOf(replacement));
  }
  return groups.map((group) => aliased.get(group.id) ?? group);
}

/** What cgroups do not see of aliased processes, by container, and in all no more than `mostBytes`. */
export function reservationsOf(groups: readonly ProcessGroup[], mostBytes: number): Record<string, number> {
  const reservations = new Map<string, number>();
  let leftBytes = mostBytes;
  for (const group of groups) {
    const bytes = Math.min(leftBytes, group.count * (group.bytes - realBytesOf(group)));
    if (bytes <= 0) continue;
    reservations.set(group.container, (reservations.get(group.container) ?? 0) + bytes);
    leftBytes -= bytes;
  }
  return Object.fromEntries(reservations);
}

export function methodOf(groups: readonly ProcessGroup[]): "aliased" | "true-size" {
  return groups.some(({ aliasedBytes }) => aliasedBytes) ? "aliased" : "true-size";
}
