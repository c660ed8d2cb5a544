import type { KernelLine } from "./line-filter.ts";
import { secondsBetween } from "./line-prefix.ts";
import { addStatistics, type Statistics } from "./memory-use.ts";
import type { Details, KillLine, Message } from "./message.ts";
import { parseSummary } from "./summary-line.ts";

export interface LoggedKillLine extends KillLine, Pick<KernelLine, "number" | "moment"> {
  /** It was already exiting. */
  wasSkipped?: boolean;
}

/** What the kernel logs about one victim before it kills. */
export interface Report {
  first?: KernelLine;
  last?: KernelLine;
  invocation?: string;
  details: Details;
  statistics: Statistics;
  hugePageNodes: Set<string>;
  header?: string;
  rows: string[];
  rowPids: Set<number>;
  isCutBeforeTable: boolean;
  isCutInTable: boolean;
  summary?: string;
  chosen?: LoggedKillLine;
  reaped?: LoggedKillLine;
}

const ORDER_OF_PARTS: Message["kind"][] = ["invoked", "details", "header", "row", "summary", "chosen"];
/** A machine that is short of memory can take minutes to log a report. */
const LONGEST_PAUSE_SECONDS = 300;
const LONGEST_SUMMARY = 4096;

export function emptyReport(): Report {
  return {
    details: {},
    statistics: new Map(),
    hugePageNodes: new Set(),
    rows: [],
    rowPids: new Set(),
    isCutBeforeTable: false,
    isCutInTable: false,
  };
}

/** Other messages of the kernel print a version or the state of memory too. */
export function isAboutOom({ invocation, details, header, summary }: Report): boolean {
  return (invocation ?? details.limitKib ?? details.limitCgroup ?? header ?? summary) !== undefined;
}

/**
 * An excerpt may lack a report's first and last lines. So a report also ends when one of its earlier parts appears
 * again.
 */
export function isOver({ last, details }: Report, { message, moment }: KernelLine): boolean {
  if (!last) return false;
  if ((secondsBetween(last.moment, moment) ?? 0) > LONGEST_PAUSE_SECONDS) return true;
  const part = ORDER_OF_PARTS.indexOf(message.kind);
  const lastPart = ORDER_OF_PARTS.indexOf(last.message.kind);
  if (part < 0 || part > lastPart) return false;
  if (part < lastPart) return true;
  if (message.kind !== "details") return message.kind !== "row";
  const { limitKib, ramPages } = message.details;
  return (limitKib ?? ramPages) !== undefined && (details.limitKib ?? details.ramPages) !== undefined;
}

/** A warning from elsewhere in the kernel may fall among the rows. */
export function isStrayTrace({ last }: Report, { message }: KernelLine): boolean {
  if (message.kind !== "details") return false;
  const { cpu, kernelVersion, x86Register, statistic } = message.details;
  if ((cpu ?? kernelVersion ?? x86Register ?? statistic) === undefined) return false;
  return last !== undefined && ORDER_OF_PARTS.indexOf(last.message.kind) > ORDER_OF_PARTS.indexOf("details");
}

export function note(report: Report, line: KernelLine): void {
  const { message, number, moment } = line;
  if (message.kind === "invoked") report.invocation = message.text;
  if (message.kind === "details") noteDetails(report, message.details);
  if (message.kind === "header") report.header = message.text;
  if (message.kind === "row") {
    report.rows.push(message.text);
    report.rowPids.add(Number.parseInt(message.text.slice(1), 10));
  }
  if (message.kind === "summary") report.summary = message.text;
  if (message.kind === "chosen") report.chosen = { ...message, number, moment };
  if (message.kind === "summary-rest") report.summary &&= (report.summary + message.text).slice(0, LONGEST_SUMMARY);
  if (message.kind === "cut" && report.last && !report.summary && !report.chosen) {
    if (report.header || report.rows.length > 0) report.isCutInTable = true;
    else report.isCutBeforeTable = true;
  }
  if (!ORDER_OF_PARTS.includes(message.kind)) return;
  report.first ??= line;
  report.last = line;
}

/** The best evidence of the victim when the "Killed process" line is missing. */
export function victimWithoutKillLine({ chosen, summary, last, reaped }: Report): LoggedKillLine | undefined {
  const kill = parseSummary(summary).victim;
  if (chosen || !kill || !last) return chosen ?? reaped;
  return { kill, cause: null, virtualKib: null, score: null, number: last.number, moment: last.moment };
}

function noteDetails(report: Report, { statisticsCgroup, ...details }: Details): void {
  if (details.hugePageNode) report.hugePageNodes.add(details.hugePageNode);
  addStatistics(report.statistics, details);
  Object.assign(report.details, details);
  // Old kernels also print statistics for child cgroups. Only the first block, right after the limit, names the cgroup
  // that ran out.
  const previous = report.last?.message;
  const followsLimit = previous?.kind === "details" && report.details.limitKib && !report.isCutBeforeTable;
  if (statisticsCgroup && followsLimit) report.details.statisticsCgroup ??= statisticsCgroup;
}
