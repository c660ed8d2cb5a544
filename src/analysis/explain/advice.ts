import { formatBytes } from "../../util/quantity.ts";
import { findConsumers } from "./consumers.ts";
import { describeRow, type Incident } from "./incident.ts";
import { adviseOnRequest } from "./request-advice.ts";
import { findOtherMemory } from "./unlisted-memory.ts";
import { bytesOf } from "./usage-bounds.ts";

/** A kill that frees less than this share of the total is soon followed by another. */
const NEGLIGIBLE_SHARE = 0.001;
const COLLECT_REPORT =
  "Collect the whole report, from `invoked oom-killer` to `Killed process`: `journalctl -k` or `dmesg` on the node.";

/** Only what follows from the report's own numbers. The causes come first, from the largest. */
export function advise(incident: Incident): string[] {
  const { event, place, rows } = incident;
  if (event.isForced) return ["This kill was forced, as by SysRq-F. Memory had not run out."];
  const other = findOtherMemory(incident);
  const beyond = other
    ? [
        {
          bytes: other.bytes,
          advice: [`Look beyond the processes: ${other.description}.`, ...other.remedies].join(" "),
        },
      ]
    : [];
  const totalBytes = event.totalPages && event.pageSize ? event.totalPages * event.pageSize : null;
  if (totalBytes === null || rows.length === 0) return [...beyond.map(({ advice }) => advice), COLLECT_REPORT];
  const isAtLimit = place === "container" || place === "pod" || place === "cgroup";
  const consumers = isAtLimit ? [] : findConsumers(incident, totalBytes);
  return [
    ...[...beyond, ...consumers].sort((a, b) => b.bytes - a.bytes).map(({ advice }) => advice),
    ...(isAtLimit
      ? [
          `Raise the limit of ${formatBytes(totalBytes)}, or use less: the listed processes held ${formatBytes(bytesOf(rows))}.`,
        ]
      : [...(consumers.length > 0 ? [] : describeSmallVictim(incident, totalBytes)), ...adviseOnRequest(incident)]),
    ...(event.tableIsComplete ? [] : [COLLECT_REPORT]),
  ];
}

function describeSmallVictim({ event, rows, victim: { row } }: Incident, totalBytes: number): string[] {
  const largest = rows.reduce((best, one) => (one.bytes > best.bytes ? one : best));
  if (!row || row === largest || row.bytes >= totalBytes * NEGLIGIBLE_SHARE) return [];
  return [
    `The victim held only ${formatBytes(row.bytes)}. The largest ${event.tableIsComplete ? "candidate" : "one listed"} was ${describeRow(largest)}, with ${formatBytes(largest.bytes)}.`,
  ];
}
