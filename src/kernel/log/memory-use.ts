import { sum } from "../../util/numbers.ts";
import { KiB, MiB } from "../../util/quantity.ts";
import { type Details, numberOrNull } from "./message.ts";
import type { MemoryUse, Task } from "./oom-event.ts";

/**
 * Keyed by the kernel's name for each counter. A cgroup's counters are in bytes. Those whose key starts with `machine:`
 * are in pages.
 */
export type Statistics = Map<string, number>;

export function addStatistics(
  statistics: Statistics,
  { statistic, cgroupStatistics, machineStatistics, hugePagePool }: Details,
): void {
  const [name, bytes] = statistic?.split(" ") ?? [];
  if (name) statistics.set(name, Number(bytes));
  for (const [, key, kib] of cgroupStatistics?.matchAll(/(\w+):(\d+)KB/g) ?? [])
    statistics.set(`v1:${key}`, (statistics.get(`v1:${key}`) ?? 0) + Number(kib) * KiB);
  for (const [, key, pages] of machineStatistics?.matchAll(/(\w+):(\d+)/g) ?? [])
    statistics.set(`machine:${key}`, Number(pages));
  // Each NUMA node has a pool for each size of huge page.
  const [, count, sizeKib] = /total=(\d+) .*size=(\d+)kB/.exec(hugePagePool ?? "") ?? [];
  if (sizeKib) statistics.set("hugetlb", (statistics.get("hugetlb") ?? 0) + Number(count) * Number(sizeKib) * KiB);
}

function totalOf(statistics: Statistics, ...names: string[]): number | null {
  const known = names.flatMap((name) => statistics.get(name) ?? []);
  return known.length > 0 ? sum(known) : null;
}

export function cgroupMemoryUse({ usageKib, kernelKib }: Details, statistics: Statistics): MemoryUse {
  const of = (...names: string[]): number | null => totalOf(statistics, ...names);
  const [usedKib, chargedKib] = [numberOrNull(usageKib), numberOrNull(kernelKib)];
  const kernelBytes =
    (chargedKib && chargedKib * KiB) || (of("kernel") ?? of("slab", "kernel_stack", "pagetables", "percpu"));
  // Old kernels have no counter for tmpfs. They count it as cache, but keep its pages on the lists of anonymous pages.
  const listedBytes = of("v1:active_anon", "v1:inactive_anon");
  return {
    usedBytes: usedKib && usedKib * KiB,
    anonymousBytes: of("anon") ?? of("total_rss"),
    kernelBytes,
    socketBytes: of("sock"),
    sharedBytes:
      of("total_shmem") ?? of("shmem", "v1:shmem") ?? (listedBytes && Math.max(0, listedBytes - (of("v1:rss") ?? 0))),
    dirtyBytes: of("total_dirty", "total_writeback") ?? of("file_dirty", "file_writeback", "v1:dirty", "v1:writeback"),
    hugePagesBytes: of("hugetlb"),
    reclaimableSlabBytes: null,
    unevictableBytes: null,
    freeBytes: null,
    unaccountedBytes: null,
  };
}

/** No page is in two of these counters of Mem-Info. Every kernel prints the first list. */
const ALWAYS_COUNTED = ["active_anon", "active_file", "unevictable", "slab_unreclaimable", "free"];
const ALSO_COUNTED = [
  ...["inactive_anon", "isolated_anon", "inactive_file", "isolated_file", "slab_reclaimable"],
  ...["pagetables", "sec_pagetables", "kernel_misc_reclaimable", "free_pcp"],
];

export function machineMemoryUse(
  { swapCachePages = "0" }: Details,
  statistics: Statistics,
  ramPages: number | null,
  pageSize: number,
): MemoryUse {
  const of = (...names: string[]): number | null => {
    const pages = totalOf(statistics, ...names.map((name) => `machine:${name}`));
    return pages && pages * pageSize;
  };
  const [listedBytes, sharedBytes] = [of("active_anon", "inactive_anon"), of("shmem")];
  // The lists of anonymous pages also hold tmpfs and the swap cache.
  const otherBytes = (sharedBytes ?? 0) + Number(swapCachePages) * pageSize;
  const usedBytes = ramPages && ramPages * pageSize;
  const hugePagesBytes = totalOf(statistics, "hugetlb");
  const countedBytes = (of(...ALWAYS_COUNTED, ...ALSO_COUNTED) ?? 0) + (hugePagesBytes ?? 0);
  const hasAllCounters = ALWAYS_COUNTED.every((name) => of(name) !== null);
  return {
    usedBytes,
    anonymousBytes: listedBytes === null || sharedBytes === null ? null : Math.max(0, listedBytes - otherBytes),
    kernelBytes: of("slab_unreclaimable", "pagetables"),
    socketBytes: null,
    sharedBytes,
    dirtyBytes: of("dirty", "writeback"),
    hugePagesBytes,
    reclaimableSlabBytes: of("slab_reclaimable"),
    unevictableBytes: of("unevictable"),
    freeBytes: of("free"),
    unaccountedBytes: usedBytes && hasAllCounters ? Math.max(0, usedBytes - countedBytes) : null,
  };
}

const COVERED_SHARE_OF_ANONYMOUS = 0.99;
/**
 * This share is lower than that for anonymous memory, since the usage includes memory that the log does not break down.
 */
const COVERED_SHARE_OF_USAGE = 0.8;
/** Counters lag, and a process that is exiting has no row. */
const UNCOVERED_BYTES = 16 * MiB;

/**
 * Rows that `grep` or a paste dropped leave no mark. The remaining rows then add up to less memory than the statistics
 * give for processes.
 */
export function rowsCoverMemory(tasks: readonly Task[], use: MemoryUse): boolean {
  const { usedBytes, anonymousBytes, kernelBytes, socketBytes, sharedBytes, dirtyBytes, hugePagesBytes } = use;
  const heldBytes = sum(tasks.map(({ residentBytes }) => residentBytes ?? Number.POSITIVE_INFINITY)) + UNCOVERED_BYTES;
  if (anonymousBytes !== null) return heldBytes >= COVERED_SHARE_OF_ANONYMOUS * anonymousBytes;
  const otherBytes = sum(
    [kernelBytes, socketBytes, sharedBytes, dirtyBytes, hugePagesBytes].map((bytes) => bytes ?? 0),
  );
  return heldBytes + otherBytes >= COVERED_SHARE_OF_USAGE * (usedBytes ?? 0);
}
