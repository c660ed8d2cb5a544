import type { ProcessGroup } from "./contenders.ts";
import { KiB } from "./quantity.ts";

export interface Kernel {
  pageBytes: number;
  cpus: number;
}

/** The kernel that a true-size trial has. */
export const REFERENCE_KERNEL: Kernel = { pageBytes: 4 * KiB, cpus: 1 };

/** A stress process binds itself to one CPU before it grows. The others are for its start. */
const MOST_CPUS_VISITED = 4;
const PAGE_TABLE_ENTRY_BYTES = 8;
const ENTRIES_PER_TABLE = 512;
const SMALLEST_PAGE_TABLES_BYTES = 40 * KiB;

/** The kernel's `oom_badness`, in pages. It divides the total first, so a score point is a whole number of pages. */
export function badness(usedPages: number, oomScoreAdj: number, totalPages: number): number {
  return usedPages + oomScoreAdj * Math.floor(totalPages / 1000);
}

/** The badness, in bytes, of a stress process. What is aliased is mapped in huge pages, with next to no page tables. */
export function expectedPointsBytes(
  { bytes, aliasedBytes = 0, oomScoreAdj }: ProcessGroup,
  totalBytes: number,
  pageBytes: number,
): number {
  const mappedBytes = bytes - aliasedBytes + aliasedBytes / ENTRIES_PER_TABLE;
  const pageTableBytes = SMALLEST_PAGE_TABLES_BYTES + (mappedBytes / pageBytes) * PAGE_TABLE_ENTRY_BYTES;
  const usedPages = Math.floor((bytes + pageTableBytes) / pageBytes);
  return badness(usedPages, oomScoreAdj, Math.floor(totalBytes / pageBytes)) * pageBytes;
}

/**
 * How far the kernel can misjudge the gap between two processes. Each has three resident counters
 * (anonymous, file, shared), and every CPU that it has run on may hold back one batch of each.
 */
export function countingErrorBytes({ pageBytes, cpus }: Kernel, cpusVisited: number = MOST_CPUS_VISITED): number {
  const batchPages = Math.max(32, 2 * cpus);
  return 2 * 3 * batchPages * Math.min(cpus, cpusVisited) * pageBytes;
}
