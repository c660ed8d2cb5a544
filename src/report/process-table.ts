import type { Plan } from "../plan/plan.ts";
import { formatBytes } from "../util/quantity.ts";
import type { ObservedKill, ObservedProcess } from "../verdict/result.ts";
import { type Column, formatTable, groupDigits, MOST_ROWS_SHOWN, type Paint } from "./text.ts";

const COLUMNS: Column[] = [
  { title: "container" },
  { title: "process" },
  ...["request", "limit", "resident", "oom_score_adj", "badness"].map((title) => ({ title, alignRight: true })),
  { title: "" },
];

const VICTIM = "<- victim";

interface ProcessLine {
  first: ObservedProcess;
  count: number;
  fate: string;
}

/** The workload's processes as the kernel saw them. Those of one group that share a fate share a row. */
export function processTable(plan: Plan, kill: ObservedKill, paint: Paint): string[] {
  const alsoKilled = new Set(kill.alsoKilled.map(({ pid }) => pid));
  const merged = new Map<string, ProcessLine>();
  for (const process of kill.processes) {
    const fate = process.pid === kill.victim?.pid ? VICTIM : alsoKilled.has(process.pid) ? "killed with it" : "";
    const key = `${process.group} ${fate}`;
    const row = merged.get(key) ?? { first: process, count: 0, fate };
    merged.set(key, { ...row, count: row.count + 1 });
  }
  const rows = [...merged.values()].filter(({ fate }, rank) => rank < MOST_ROWS_SHOWN || fate === VICTIM);
  const hidden = merged.size - rows.length;
  const [title = "", ...lines] = formatTable(
    COLUMNS,
    rows.map((row) => cellsOf(row, plan)),
  );
  return [
    paint(title, "dim"),
    ...lines.map((line, index) => (rows[index]?.fate === VICTIM ? paint(line, "bold") : line)),
    ...(hidden > 0 ? [paint(`and ${hidden} more that rank lower`, "dim")] : []),
  ];
}

function cellsOf({ first, count, fate }: ProcessLine, plan: Plan): string[] {
  const container = plan.containers.find(({ id }) => id === first.container);
  return [
    first.group,
    count > 1 ? `${count} processes, each` : first.process,
    container?.requestBytes ? formatBytes(container.requestBytes) : "none",
    container?.limitBytes ? formatBytes(container.limitBytes) : "none",
    `${formatBytes(first.residentBytes)}${container?.usageAssumed ? " (assumed)" : ""}`,
    String(first.oomScoreAdj),
    groupDigits(first.points),
    fate,
  ];
}
