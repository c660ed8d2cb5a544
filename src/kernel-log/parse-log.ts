import { KiB } from "../model/quantity.ts";
import type { Constraint, Kill, OomEvent, Task } from "./oom-event.ts";
import { parseTableHeader, parseTaskRow } from "./task-table.ts";

/** What a report has said before it names its victim. */
interface Report {
  columns?: string[];
  tasks: Task[];
  summary?: string;
  ramPages?: number;
  reservedPages?: number;
  swapKib?: number;
  limitKib?: number;
  swapLimitKib?: number;
  firstLine?: number;
}

const TIMESTAMP = /^\[ *\d+\.\d+\] /;
const KILLED = /Killed process (\d+) \((.*)\) total-vm:(\d+)kB(?:.* oom_score_adj:(-?\d+))?/;
const GROUP_KILL = /^Tasks in .* are going to be killed due to memory\.oom\.group set/;
const FIGURES = [
  ["ramPages", /^(\d+) pages RAM/],
  ["reservedPages", /^(\d+) pages reserved/],
  ["swapKib", /^Total swap = (\d+)kB/],
  ["limitKib", /^memory: usage \d+kB, limit (\d+)kB/],
  ["swapLimitKib", /^swap: usage \d+kB, limit (\d+)kB/],
] as const;
const CONSTRAINTS: Record<string, Constraint> = {
  NONE: "global",
  MEMCG: "memcg",
  CPUSET: "cpuset",
  MEMORY_POLICY: "mempolicy",
};

export function parseKernelLog(text: string): OomEvent[] {
  const events: OomEvent[] = [];
  let report: Report = { tasks: [] };
  let groupKill: OomEvent | undefined;
  for (const [index, line] of text.split(/\r?\n/).entries()) {
    const message = line.replace(TIMESTAMP, "");
    const killed = KILLED.exec(message);
    if (killed) {
      const [, pid, name = "", virtualKib, oomScoreAdj] = killed;
      const kill = { pid: Number(pid), name, oomScoreAdj: oomScoreAdj ? Number(oomScoreAdj) : null, line: message };
      if (!groupKill) events.push(toEvent(report, kill, Number(virtualKib), index + 1));
      else if (kill.pid !== groupKill.victim.pid) groupKill.alsoKilled.push(kill);
      if (groupKill) groupKill.lastLine = index + 1;
      report = { tasks: [] };
    } else if (message.includes(" invoked oom-killer: ")) {
      report = { tasks: [], firstLine: index + 1 };
      groupKill = undefined;
    } else if (GROUP_KILL.test(message)) {
      groupKill = events.at(-1);
      if (groupKill) groupKill.isGroupKill = true;
    } else {
      note(report, message);
    }
  }
  return events;
}

function note(report: Report, message: string): void {
  const task = report.columns && parseTaskRow(message, report.columns);
  if (task) report.tasks.push(task);
  report.columns ??= parseTableHeader(message);
  if (message.startsWith("oom-kill:")) report.summary = message;
  for (const [figure, pattern] of FIGURES) {
    const value = pattern.exec(message)?.[1];
    if (value) report[figure] = Number(value);
  }
}

function toEvent(report: Report, victim: Kill, virtualKib: number, lineNumber: number): OomEvent {
  const field = (pattern: RegExp): string | null => pattern.exec(report.summary ?? "")?.[1] ?? null;
  const constraint = CONSTRAINTS[field(/constraint=CONSTRAINT_([A-Z_]+)/) ?? ""] ?? null;
  // The table counts in pages and the kill line in kB, and both give the victim's virtual size.
  const virtualPages = report.tasks.find((task) => task.pid === victim.pid)?.virtualPages;
  const pageSize = virtualPages ? 2 ** Math.round(Math.log2((virtualKib * KiB) / virtualPages)) : null;
  return {
    constraint,
    limitCgroup: field(/,oom_memcg=(.*?),task_memcg=/),
    victimCgroup: field(/,task_memcg=(.*?),task=/),
    victim,
    isGroupKill: false,
    alsoKilled: [],
    pageSize,
    totalPages: pageSize && totalPagesOf(report, constraint, pageSize),
    tasks: report.tasks,
    swapLimitBytes: report.swapLimitKib === undefined ? null : report.swapLimitKib * KiB,
    firstLine: report.firstLine ?? lineNumber,
    lastLine: lineNumber,
  };
}

function totalPagesOf(report: Report, constraint: Constraint | null, pageSize: number): number | null {
  const { ramPages, reservedPages, swapKib = 0, limitKib } = report;
  if (constraint === "memcg" && limitKib !== undefined) return (limitKib * KiB) / pageSize;
  if (constraint !== "global" || ramPages === undefined || reservedPages === undefined) return null;
  return ramPages - reservedPages + (swapKib * KiB) / pageSize;
}
