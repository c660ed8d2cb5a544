import type { ProcessGroup } from "../../model/kill.ts";
import { highest } from "../../util/numbers.ts";
import { KiB, MiB, TiB } from "../../util/quantity.ts";
import { type Candidates, totalBytesOf } from "../../workload/candidates.ts";

/** Each process's cgroup is really charged for its stacks and page tables. */
const UNRESERVED_BYTES = 512 * KiB;

/**
 * The size of the one block that all aliased processes map over and over. A large process must stay within
 * vm.max_map_count.
 */
export function blockBytesOf(groups: readonly ProcessGroup[]): number {
  const largestBytes = highest(groups.map(({ aliasedBytes = 0 }) => aliasedBytes));
  if (largestBytes <= 0) return 0;
  return largestBytes < TiB ? 32 * MiB : 128 * MiB;
}

/** What each process of the group really touches. */
export function realBytesOf({ bytes, aliasedBytes = 0 }: ProcessGroup): number {
  return bytes - aliasedBytes;
}

/** The group with the first `bytes` of each process aliased. */
export function withAliasing(group: ProcessGroup, bytes: number = group.bytes): ProcessGroup {
  return { ...group, aliasedBytes: bytes };
}

/**
 * All processes are real if they fit. Otherwise all are aliased, so that they have the same kind of page tables.
 * Processes from a process table may share pages, so as real processes they might not fit under their limits.
 */
export function aliasToFit({ groups, sharedBytes }: Candidates, realBytes: number): ProcessGroup[] {
  return sharedBytes === undefined && totalBytesOf(groups) <= realBytes
    ? [...groups]
    : groups.map((group) => withAliasing(group));
}

/**
 * The memory to reserve for each container, since cgroups are not charged for aliased memory. The sum is at most
 * `mostBytes`.
 */
export function reservationsOf(groups: readonly ProcessGroup[], mostBytes: number): Record<string, number> {
  const reservations = new Map<string, number>();
  let leftBytes = mostBytes;
  for (const group of groups) {
    const bytes = Math.min(leftBytes, group.count * ((group.aliasedBytes ?? 0) - UNRESERVED_BYTES));
    if (bytes <= 0) continue;
    reservations.set(group.container, (reservations.get(group.container) ?? 0) + bytes);
    leftBytes -= bytes;
  }
  return Object.fromEntries(reservations);
}

export function methodOf(groups: readonly ProcessGroup[]): "aliased" | "true-size" {
  return groups.some(({ aliasedBytes }) => aliasedBytes) ? "aliased" : "true-size";
}
