import { rowsCoverMemory } from "../../kernel/log/memory-use.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { Incident } from "./incident.ts";

export function describeMissingRows({ tasks, memoryUse }: OomEvent): string {
  if (rowsCoverMemory(tasks, memoryUse)) return "rows are missing from the task table";
  const held = formatBytes(sum(tasks.map(({ residentBytes }) => residentBytes ?? 0)));
  return memoryUse.anonymousBytes === null
    ? `rows may be missing from the task table: they account for ${held} of the ${formatBytes(memoryUse.usedBytes ?? 0)} in use`
    : `rows are missing from the task table: they account for ${held} of the ${formatBytes(memoryUse.anonymousBytes)} that processes held`;
}

/** Each kind of memory that is not a process's own, and what to do when it fills the machine or a limit. */
const KINDS_OF_MEMORY = {
  hugePagesBytes: [
    "reserved for huge pages, which other allocations cannot use",
    "If HugePages_Free in /proc/meminfo is high, lower vm.nr_hugepages.",
  ],
  kernelBytes: [
    "kernel memory, such as slab and page tables",
    "Run `slabtop -o -s c` on the node to see which slab cache is large.",
  ],
  reclaimableSlabBytes: [
    "reclaimable slab that the kernel had not freed, such as dentries and inodes",
    "Run `slabtop -o -s c` on the node to see which slab cache is large.",
  ],
  socketBytes: ["socket buffers", "Run `ss -m` to see which sockets hold them."],
  sharedBytes: [
    "shared memory, or files in memory-backed volumes",
    "A kill does not free tmpfs files. Find them with `df -t tmpfs`, and System V segments with `ipcs -m`.",
  ],
  dirtyBytes: [
    "dirty page cache, from writing faster than the disk takes it",
    "Write more slowly, or call fsync more often.",
  ],
  unevictableBytes: [
    "unevictable, such as ramfs or locked pages",
    "Compare Unevictable with Mlocked in /proc/meminfo.",
  ],
  freeBytes: [
    "free, but the allocation could not use it",
    "Check the `order` and `gfp_mask` in the report's first line, and vm.min_free_kbytes.",
  ],
  unaccountedBytes: [
    "unaccounted for: no counter in the report shows it",
    "Check for a hypervisor's balloon, a GPU or network driver, the ZFS cache and zram.",
  ],
} as const;
type Kind = keyof typeof KINDS_OF_MEMORY;
/** A process's resident size may include these kinds. */
const MAPPED_KINDS: Kind[] = ["sharedBytes", "dirtyBytes", "unevictableBytes"];
/** Less is not why memory ran out. */
const NOTABLE_SHARE = 0.2;

export interface OtherMemory {
  bytes: number;
  /** A clause, with no full stop. */
  description: string;
  /** Sentences, for the largest kind first. */
  remedies: string[];
}

/** What filled the memory beside the processes, where that was much. */
export function findOtherMemory({ event }: Incident): OtherMemory | undefined {
  const { memoryUse, tasks, tableIsComplete, isAtCgroupLimit } = event;
  const { usedBytes, anonymousBytes, hugePagesBytes } = memoryUse;
  if (!usedBytes) return undefined;
  const notableBytes = NOTABLE_SHARE * usedBytes;
  const residentBytes = sum(tasks.map((task) => task.residentBytes ?? 0));
  const heldBytes = Math.max(residentBytes, anonymousBytes ?? 0);
  const kinds = (Object.keys(KINDS_OF_MEMORY) as Kind[]).map((kind) => ({ kind, bytes: memoryUse[kind] ?? 0 }));
  // Processes that share pages count them many times, so their sum can hide memory that is in none of them.
  const unmappedBytes = sum(kinds.filter(({ kind }) => !MAPPED_KINDS.includes(kind)).map(({ bytes }) => bytes));
  const restBytes = Math.max(usedBytes - heldBytes, unmappedBytes);
  if (restBytes < notableBytes) return undefined;
  const parts = kinds
    .filter(({ kind, bytes }) => bytes >= notableBytes / 2 && (kind !== "unevictableBytes" || bytes > heldBytes))
    .sort((a, b) => b.bytes - a.bytes);
  const total = formatBytes(usedBytes);
  const isHeldKnown = tableIsComplete && residentBytes + restBytes <= usedBytes;
  const held = `processes held ${formatBytes(residentBytes)} of ${total}`;
  if (parts.length === 0) {
    const description = `${held}, and the log does not show what held the rest`;
    return isHeldKnown && isAtCgroupLimit ? { bytes: restBytes, description, remedies: [] } : undefined;
  }
  const amounts = parts.map(({ kind, bytes }) => `${formatBytes(bytes)} was ${KINDS_OF_MEMORY[kind][0]}`).join("; ");
  const mayBeHugePages = hugePagesBytes === null && parts.some(({ kind }) => kind === "unaccountedBytes");
  return {
    bytes: sum(parts.map(({ bytes }) => bytes)),
    description: isHeldKnown ? `${held}, and ${amounts}` : `of ${total}, ${amounts}`,
    remedies: [
      ...new Set(parts.map(({ kind }) => KINDS_OF_MEMORY[kind][1])),
      ...(mayBeHugePages ? ["This log does not list huge pages, so check Hugetlb in /proc/meminfo too."] : []),
    ],
  };
}
