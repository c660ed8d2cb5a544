import { formatBytes } from "../../util/quantity.ts";
import { describeRow, type Incident } from "./incident.ts";
import { adviseOnRequest } from "./request-advice.ts";
import { describeOtherMemory } from "./unlisted-memory.ts";
import { bytesOf } from "./usage-bounds.ts";

/** A kill that frees less than this share of the total is soon followed by another. */
const NEGLIGIBLE_SHARE = 0.001;
/** A process that holds less is not why memory ran out. */
const CULPABLE_SHARE = 0.05;
const COLLECT_REPORT =
  "Collect the whole report, from `invoked oom-killer` to `Killed process`: `journalctl -k` or `dmesg` on the node.";

/** Only what follows from the report's own numbers. */
export function advise(incident: Incident): string[] {
  const { event, rows } = incident;
  const totalBytes = event.totalPages && event.pageSize ? event.totalPages * event.pageSize : null;
  if (event.isForced) return ["This kill was forced, as by SysRq-F. Memory had not run out."];
  if (totalBytes === null || rows.length === 0) return [COLLECT_REPORT];
  const otherMemory = describeOtherMemory(incident);
  return [
    ...(otherMemory ? [`Look beyond the processes: ${otherMemory}.`] : []),
    ...adviseOnProcesses(incident, totalBytes),
    ...(event.tableIsComplete ? [] : [COLLECT_REPORT]),
  ];
}

function adviseOnProcesses(incident: Incident, totalBytes: number): string[] {
  const { event, place, rows, victim } = incident;
  if (place === "container" || place === "pod" || place === "cgroup")
    return [
      `Raise the limit of ${formatBytes(totalBytes)}, or use less: the listed processes held ${formatBytes(bytesOf(rows))}.`,
    ];
  const largest = rows.reduce((best, row) => (row.bytes > best.bytes ? row : best));
  const freedLittle = victim.row && victim.row.bytes < totalBytes * NEGLIGIBLE_SHARE && largest !== victim.row;
  return [
    ...(freedLittle
      ? [
          `The victim held only ${formatBytes(victim.row?.bytes ?? 0)}. The largest ${event.tableIsComplete ? "candidate" : "one listed"} was ${describeRow(largest)}, with ${formatBytes(largest.bytes)}.`,
        ]
      : []),
    ...adviseOnRequest(incident),
    ...(victim.podUid === null && victim.row && largest.bytes >= totalBytes * CULPABLE_SHARE
      ? [
          `Add memory, or bound ${describeRow(largest)}, which held ${formatBytes(largest.bytes)} of ${formatBytes(totalBytes)}.`,
        ]
      : []),
  ];
}
