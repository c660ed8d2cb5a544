import { KiB } from "../../util/quantity.ts";
import type { Details } from "./message.ts";
import type { OomEvent } from "./oom-event.ts";
import type { TaskRow } from "./task-table.ts";

const USUAL_PAGE_SIZE = 4 * KiB;
const PAGE_SIZES = [4, 8, 16, 64, 256].map((kib) => kib * KiB);
/** The victim keeps running between its table row and its kill line, so the two sizes may differ by this share. */
const GROWTH_TOLERANCE = 0.25;
const X86 = /x86[-_]64|amd64|i686/;
const LARGE_PAGES_LIKELY = /ppc64|powerpc|aarch64|16k|64k/;

export function findPageSize(
  { smallestBlockKib, x86Register, kernelVersion = "" }: Details,
  rows: readonly TaskRow[],
  victimRow: TaskRow | undefined,
  virtualKib: number | null,
): Pick<OomEvent, "pageSize" | "pageSizeIsAssumed"> {
  // The table counts in pages and the kill line in kB, and both give the victim's virtual size.
  const ratio = victimRow && virtualKib ? (virtualKib * KiB) / victimRow.virtualPages : Number.NaN;
  const stated =
    PAGE_SIZES.find((size) => size === Number(smallestBlockKib) * KiB) ??
    (x86Register || X86.test(kernelVersion) ? USUAL_PAGE_SIZE : undefined) ??
    PAGE_SIZES.find((size) => Math.abs(ratio / size - 1) <= GROWTH_TOLERANCE);
  if (stated) return { pageSize: stated, pageSizeIsAssumed: false };
  const isUsual = !LARGE_PAGES_LIKELY.test(kernelVersion) && suggestUsualPages(rows);
  return { pageSize: isUsual ? USUAL_PAGE_SIZE : null, pageSizeIsAssumed: isUsual };
}

/** Page tables mostly take whole pages. */
function suggestUsualPages(rows: readonly TaskRow[]): boolean {
  const areMultiplesOf = (size: number): boolean => rows.every(({ pageTableBytes }) => pageTableBytes % size === 0);
  return areMultiplesOf(USUAL_PAGE_SIZE) && !areMultiplesOf(4 * USUAL_PAGE_SIZE);
}
