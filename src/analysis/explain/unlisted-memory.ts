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

const KINDS_OF_MEMORY = {
  kernelBytes: "kernel memory, such as dentries, inodes and page tables",
  socketBytes: "socket buffers",
  sharedBytes: "shared memory, or files in memory-backed volumes",
  dirtyBytes: "dirty page cache, from writing faster than the disk takes it",
} as const;
/** Less is not why memory ran out. */
const NOTABLE_SHARE = 0.2;

/** What filled the memory beside the processes, where that was much. */
export function describeOtherMemory({
  event: { memoryUse, tasks, tableIsComplete, isAtCgroupLimit },
  rows,
}: Incident): string | undefined {
  const notableBytes = NOTABLE_SHARE * (memoryUse.usedBytes ?? 0);
  const heldBytes = sum(tasks.map(({ residentBytes }) => residentBytes ?? 0));
  if (!memoryUse.usedBytes || rows.length === 0 || memoryUse.usedBytes - heldBytes < notableBytes) return undefined;
  const parts = (Object.keys(KINDS_OF_MEMORY) as (keyof typeof KINDS_OF_MEMORY)[])
    .map((kind) => ({ kind, bytes: memoryUse[kind] ?? 0 }))
    .filter(({ bytes }) => bytes >= notableBytes / 2)
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ kind, bytes }) => `${formatBytes(bytes)} was ${KINDS_OF_MEMORY[kind]}`);
  const used = formatBytes(memoryUse.usedBytes);
  if (parts.length > 0) return `of the ${used} in use, ${parts.join("; ")}`;
  return tableIsComplete && isAtCgroupLimit
    ? `processes held only ${formatBytes(heldBytes)} of ${used}, and the log does not show what held the rest`
    : undefined;
}
