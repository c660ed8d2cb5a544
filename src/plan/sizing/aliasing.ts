import { roundDown } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { type ProcessGroup, totalBytesOf } from "../../workload/candidates.ts";

/** The stress program maps one block of this size over and over. The kernel counts every mapping as resident. */
const ALIAS_BLOCK_BYTES = 32 * MiB;
const HUGE_PAGE_BYTES = 2 * MiB;
const SMALLEST_ALIASED_BYTES = 3 * ALIAS_BLOCK_BYTES;

/** What each process of the group costs the host. */
export function realBytesOf({ bytes, aliasedBytes }: ProcessGroup): number {
  return aliasedBytes ? bytes - aliasedBytes + ALIAS_BLOCK_BYTES : bytes;
}

/** Aliases the largest processes, and no more of them than it takes to fit. */
export function aliasToFit(groups: readonly ProcessGroup[], realBytes: number): ProcessGroup[] {
  const aliased = new Map<string, ProcessGroup>();
  let excessBytes = totalBytesOf(groups) - realBytes;
  for (const group of groups.toSorted((a, b) => b.bytes - a.bytes)) {
    if (excessBytes <= 0 || group.bytes < SMALLEST_ALIASED_BYTES) break;
    const replacement = { ...group, aliasedBytes: roundDown(group.bytes, HUGE_PAGE_BYTES) - HUGE_PAGE_BYTES };
    aliased.set(group.id, replacement);
    excessBytes -= group.count * (group.bytes - realBytesOf(replacement));
  }
  return groups.map((group) => aliased.get(group.id) ?? group);
}
