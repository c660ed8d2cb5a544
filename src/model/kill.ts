// One kill by the kernel: which processes it may choose, and which are left afterwards.

import { z } from "zod";
import { badness, countingErrorBytes, type Kernel, REFERENCE_KERNEL } from "../kernel/badness.ts";
import { findPossibleVictims, type Ranked, rankByBadness } from "../kernel/ranking.ts";
import { KiB } from "../util/quantity.ts";

/** Identical processes of one container. The sizes are those of each process. */
export const processGroupSchema = z.object({
  id: z.string(),
  /** For processes outside any pod, their own id. */
  container: z.string(),
  count: z.number(),
  steadyBytes: z.number(),
  bytes: z.number(),
  oomScoreAdj: z.number(),
  /** The workload gave the `oom_score_adj`, so no formula or kubelet changes it. */
  hasFixedAdj: z.boolean().optional(),
  burstBytesPerSecond: z.number().optional(),
  /** How much of the process's size is one small block that is mapped over and over. */
  aliasedBytes: z.number().optional(),
  /**
   * In a live trial, how much of the process's size is shared with other processes. The cgroup is not charged for that
   * part again.
   */
  unchargedBytes: z.number().optional(),
});
export type ProcessGroup = z.infer<typeof processGroupSchema>;

/** The counting error of a test node with one CPU. */
export const COUNTING_ERROR_BYTES = countingErrorBytes(REFERENCE_KERNEL);

const PAGE_TABLE_ENTRY_BYTES = 8;
const ENTRIES_PER_TABLE = 512;
const SMALLEST_PAGE_TABLES_BYTES = 40 * KiB;
const OUTSIDE_PREFIX = "host:";

export function outsideId(name: string): string {
  return OUTSIDE_PREFIX + name;
}

export function isOutside(id: string): boolean {
  return id.startsWith(OUTSIDE_PREFIX);
}

export function idOf({ id }: ProcessGroup): string {
  return id;
}

/**
 * The badness of one process with its page tables, in bytes. Aliased memory is mapped in huge pages, so it has almost
 * no page tables.
 */
export function badnessOf(
  bytes: number,
  oomScoreAdj: number,
  totalBytes: number,
  aliasedBytes = 0,
  pageBytes: number = REFERENCE_KERNEL.pageBytes,
): number {
  const mappedBytes = bytes - aliasedBytes + aliasedBytes / ENTRIES_PER_TABLE;
  const pageTableBytes = SMALLEST_PAGE_TABLES_BYTES + (mappedBytes / pageBytes) * PAGE_TABLE_ENTRY_BYTES;
  const usedPages = Math.floor((bytes + pageTableBytes) / pageBytes);
  return badness(usedPages, oomScoreAdj, Math.floor(totalBytes / pageBytes)) * pageBytes;
}

/** The size of a process whose badness, at an `oom_score_adj` of 0, is `badnessBytes`. */
export function bytesWithBadness(badnessBytes: number): number {
  return Math.round((badnessBytes - SMALLEST_PAGE_TABLES_BYTES) / (1 + 1 / ENTRIES_PER_TABLE));
}

export function expectedBadnessBytes(group: ProcessGroup, totalBytes: number, pageBytes: number): number {
  return badnessOf(group.bytes, group.oomScoreAdj, totalBytes, group.aliasedBytes, pageBytes);
}

/**
 * Ranks groups by their badness in bytes. Pods start in a random order, so groups that tie simply keep their given
 * order.
 */
export function rankGroups<Group extends ProcessGroup>(
  groups: readonly Group[],
  totalBytes: number,
  { pageBytes }: Kernel,
): Ranked<Group>[] {
  return rankByBadness(groups.toReversed(), (group) => expectedBadnessBytes(group, totalBytes, pageBytes));
}

/** The ids of all groups within the counting error of the top, and their margin over the rest. */
export function findNextVictims(
  alive: readonly ProcessGroup[],
  totalBytes: number,
  kernel: Kernel,
  errorBytes: number = countingErrorBytes(kernel),
): ReturnType<typeof findPossibleVictims> {
  return findPossibleVictims(rankGroups(alive, totalBytes, kernel), idOf, errorBytes);
}

/** Whether a kill in this group is sure to end its container: by a group kill, or as the death of its process 1. */
export function endsContainer(victim: ProcessGroup, alive: readonly ProcessGroup[], groupKill: boolean): boolean {
  if (isOutside(victim.container)) return false;
  return groupKill || (victim.count === 1 && alive.find(({ container }) => container === victim.container) === victim);
}

export function aliveAfterKill(victimId: string, alive: readonly ProcessGroup[], groupKill: boolean): ProcessGroup[] {
  const victim = alive.find(({ id }) => id === victimId);
  if (victim && endsContainer(victim, alive, groupKill))
    return alive.filter(({ container }) => container !== victim.container);
  return alive
    .map((group) => (group === victim ? { ...group, count: group.count - 1 } : group))
    .filter(({ count }) => count > 0);
}
