import { modelAgrees } from "../../kernel/log/rank-tasks.ts";
import type { Incident } from "./incident.ts";
import { describeMissingRows } from "./unlisted-memory.ts";

/** Why the logged kernel may choose differently from today's kernels. Undefined if it is known to agree. */
export function findQuirk({ event, rows, victim }: Incident): string | undefined {
  if (modelAgrees(event) || !victim.row) return undefined;
  if (!event.tableIsComplete) return describeMissingRows(event);
  if (event.killsAllocatingTask)
    return "vm.oom_kill_allocating_task was set, so the kernel killed the process that asked for memory, and compared no others";
  if (event.hasBadnessFloor !== false && rows.every(({ badness }) => badness <= 1)) {
    return "every candidate has a negative badness, which kernels before 5.9 raised to 1, so the kernel picked by the order of its process list";
  }
  if (event.chosenPid !== null && event.chosenPid !== event.victim.pid)
    return `this kernel chose pid ${event.chosenPid} and killed a child in its place`;
  if (!event.tableHasAllColumns) return "this kernel's table leaves out swapped pages or page tables, which it counted";
  if (event.printedScore !== null)
    return "kernels of that age also favoured root's processes and killed children first";
  return event.totalIsAssumed && event.swapInUse
    ? "swap was in use, and the log does not say how much of it was in the total"
    : undefined;
}
