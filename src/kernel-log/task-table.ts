import type { Task } from "./oom-event.ts";

const HEADER = /^\[ *pid *\] +(uid .*) name$/;
const ROW = /^\[ *(\d+)\](.*)$/;

/** The names of the numeric columns after the pid. They differ between kernels. */
export function parseTableHeader(message: string): string[] | undefined {
  return HEADER.exec(message)?.[1]?.trim().split(/ +/);
}

export function parseTaskRow(message: string, columns: readonly string[]): Task | undefined {
  const [, pid, cells] = ROW.exec(message) ?? [];
  if (cells === undefined) return undefined;
  const values = new Map<string, number>();
  const cell = / +(-?\d+)(?= |$)/y;
  for (const column of columns) {
    const value = cell.exec(cells)?.[1];
    if (value === undefined) return undefined;
    values.set(column, Number(value));
  }
  const read = (column: string): number => values.get(column) ?? 0;
  return {
    pid: Number(pid),
    name: cells.slice(cell.lastIndex + 1),
    virtualPages: read("total_vm"),
    residentPages: read("rss"),
    swapPages: read("swapents"),
    pageTableBytes: read("pgtables_bytes"),
    oomScoreAdj: read("oom_score_adj"),
  };
}
