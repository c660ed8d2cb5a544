import { KiB, MiB } from "../../util/quantity.ts";
import type { Constraint } from "../oom-domain.ts";
import { hasBadnessFloor } from "./badness-floor.ts";
import { cgroupMemoryUse, machineMemoryUse, rowsCoverMemory } from "./memory-use.ts";
import { type Details, numberOrNull } from "./message.ts";
import type { Kill, OomEvent } from "./oom-event.ts";
import { findPageSize } from "./page-size.ts";
import type { LoggedKillLine, Report } from "./report.ts";
import { parseSummary } from "./summary-line.ts";
import { parseTable, type TaskRow, toTask } from "./task-table.ts";

/** The two counters of cgroup v1 are charged in batches, and read one after the other. */
const COUNTER_SLACK_KIB = MiB / KiB;

export function toEvent(report: Report, { kill, virtualKib, number, moment, ...killLine }: LoggedKillLine): OomEvent {
  const { details, chosen } = report;
  const summary = parseSummary(report.summary);
  const cause = killLine.cause ?? chosen?.cause ?? null;
  const constraint = summary.constraint ?? constraintWithoutSummary(report, cause);
  const { columns = [], rows, isIntact } = parseTable(report.header, report.rows);
  const victimRow = rows.find(({ pid }) => pid === kill.pid);
  const { pageSize, pageSizeIsAssumed } = findPageSize(details, rows, victimRow, virtualKib);
  const ramPages = ramPagesOf(details);
  const swapBytes = swapBytesOf(report);
  const limitBytes = constraint === "memcg" ? kibToBytes(details.limitKib) : null;
  const machinePages = pageSize && ramPages && swapBytes !== null ? ramPages + swapBytes / pageSize : null;
  const pages = constraint === "global" ? machinePages : pageSize && limitBytes && limitBytes / pageSize;
  // A page count that is not a whole number shows that a value in the log is damaged.
  const totalPages = pages && Number.isSafeInteger(pages) ? pages : null;
  // The `oom-kill:` line describes the chosen process. If a child was killed in its place, the child may be in another
  // cgroup.
  const isAnothersSummary = chosen && chosen.kill.pid !== kill.pid && constraint !== "memcg";
  const lineNumbers = [report.first?.number ?? number, number];
  const tasks = rows.map((row) => toTask(row, pageSize));
  const memoryUse =
    constraint === "global"
      ? machineMemoryUse(details, report.statistics, ramPages, pageSize ?? 0)
      : cgroupMemoryUse(details, report.statistics);
  const isForced = /, order=-1\b/.test(report.invocation ?? "");
  // A kill by SysRq happens while memory is still free.
  const isCovered = rowsCoverMemory(tasks, isForced ? { ...memoryUse, usedBytes: null } : memoryUse);
  return {
    cpu: numberOrNull(details.cpu),
    kernelVersion: details.kernelVersion ?? null,
    timestamp: moment.printed,
    constraint,
    isAtCgroupLimit: constraint ? constraint === "memcg" : cause === null ? null : isCgroupCause(cause),
    isForced,
    killsAllocatingTask: cause?.includes("oom_kill_allocating_task") ?? false,
    limitCgroup: summary.limitCgroup ?? details.limitCgroup ?? details.statisticsCgroup ?? null,
    victimCgroup: isAnothersSummary ? null : (summary.victimCgroup ?? details.victimCgroup ?? null),
    victim: { ...kill, oomScoreAdj: adjOfVictim(kill, victimRow) },
    isGroupKill: false,
    alsoKilled: [],
    killedPids: [kill.pid],
    chosenPid: chosen?.kill.pid ?? null,
    chosenName: chosen?.kill.name ?? null,
    printedScore: chosen?.score ?? null,
    hasBadnessFloor: hasBadnessFloor(report),
    pageSize,
    pageSizeIsAssumed,
    totalPages,
    totalIsAssumed: constraint === "memcg" && totalPages !== null,
    ramPages,
    swapBytes,
    swapInUse: showsSwapInUse(details, rows),
    tasks,
    memoryUse,
    tableIsComplete: isIntact && !report.isCutInTable && victimRow !== undefined && isCovered,
    tableHasAllColumns:
      columns.includes("swapents") &&
      (columns.includes("pgtables_bytes") || (columns.includes("nr_ptes") && pageSize !== null)),
    swapLimitBytes: kibToBytes(details.swapLimitKib),
    firstLine: Math.min(...lineNumbers),
    lastLine: Math.max(...lineNumbers),
  };
}

/** The oom_score_adj ends the kill's line, where a cut may have taken its last digits. */
function adjOfVictim({ oomScoreAdj }: Kill, row: TaskRow | undefined): number | null {
  return row && String(row.oomScoreAdj).startsWith(String(oomScoreAdj ?? "")) ? row.oomScoreAdj : oomScoreAdj;
}

export function isCgroupCause(cause: string): boolean {
  return cause.startsWith("Memory cgroup");
}

/** The kernel also prints "Out of memory" when only some NUMA nodes are short of memory. */
function constraintWithoutSummary(report: Report, cause: string | null): Constraint | null {
  const { limitKib, limitCgroup, ramPages } = report.details;
  if ((limitKib ?? limitCgroup) !== undefined) return "memcg";
  if (cause?.includes("MPOL_BIND")) return "mempolicy";
  if (cause !== null && isCgroupCause(cause)) return "memcg";
  return ramPages === undefined || mayBeBoundToNodes(report) ? null : "global";
}

function mayBeBoundToNodes({ invocation = "", details: { allowedNodes }, hugePageNodes }: Report): boolean {
  const nodemask = /, nodemask=([\d,-]+), /.exec(invocation)?.[1];
  if (allowedNodes === undefined) return nodemask !== undefined;
  if (nodemask !== undefined && nodemask !== allowedNodes) return true;
  const ranges = allowedNodes.split(",").map((range) => range.split("-").map(Number));
  const isAllowed = (node: number): boolean => ranges.some(([from = 0, to = from]) => from <= node && node <= to);
  return ![...hugePageNodes].map(Number).every(isAllowed);
}

function ramPagesOf({ ramPages, reservedPages }: Details): number | null {
  const pages = Number(ramPages) - Number(reservedPages);
  return Number.isSafeInteger(pages) && pages > 0 ? pages : null;
}

function swapBytesOf({ details, isCutBeforeTable }: Report): number | null {
  const { swapKib, pageCachePages, swapCachePages, freeSwapKib, ramPages } = details;
  // A kernel built without swap goes straight from the page cache to the RAM.
  const isBuiltWithout = pageCachePages && ramPages && !swapCachePages && !freeSwapKib && !isCutBeforeTable;
  return kibToBytes(swapKib) ?? (isBuiltWithout ? 0 : null);
}

function showsSwapInUse(details: Details, rows: readonly TaskRow[]): boolean {
  return (
    rows.some(({ swapPages }) => swapPages > 0) ||
    Number(details.swapUsageKib) > 0 ||
    Number(details.freeSwapKib) < Number(details.swapKib) ||
    Number(details.usageWithSwapKib) > Number(details.usageKib) + COUNTER_SLACK_KIB
  );
}

function kibToBytes(digits: string | undefined): number | null {
  const kib = numberOrNull(digits);
  return kib && kib * KiB;
}
