import { badness, type Kernel } from "../kernel/badness.ts";
import { type Ranked, rankByBadness } from "../kernel/ranking.ts";
import { KiB } from "../util/quantity.ts";
import type { ProcessGroup } from "../workload/candidates.ts";

const PAGE_TABLE_ENTRY_BYTES = 8;
const ENTRIES_PER_TABLE = 512;
const SMALLEST_PAGE_TABLES_BYTES = 40 * KiB;

/** Of one stress process. What is aliased is mapped in huge pages, with next to no page tables. */
export function expectedBadnessBytes(
  { bytes, aliasedBytes = 0, oomScoreAdj }: Pick<ProcessGroup, "bytes" | "aliasedBytes" | "oomScoreAdj">,
  totalBytes: number,
  pageBytes: number,
): number {
  const mappedBytes = bytes - aliasedBytes + aliasedBytes / ENTRIES_PER_TABLE;
  const pageTableBytes = SMALLEST_PAGE_TABLES_BYTES + (mappedBytes / pageBytes) * PAGE_TABLE_ENTRY_BYTES;
  const usedPages = Math.floor((bytes + pageTableBytes) / pageBytes);
  return badness(usedPages, oomScoreAdj, Math.floor(totalBytes / pageBytes)) * pageBytes;
}

/** In bytes. Pods start in a random order, so groups that tie are simply listed as given. */
export function rankGroups<Group extends ProcessGroup>(
  groups: readonly Group[],
  totalBytes: number,
  { pageBytes }: Kernel,
): Ranked<Group>[] {
  return rankByBadness(groups.toReversed(), (group) => expectedBadnessBytes(group, totalBytes, pageBytes));
}

export function idOf({ id }: ProcessGroup): string {
  return id;
}
