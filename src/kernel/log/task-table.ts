import type { Task } from "./oom-event.ts";

/** A row as printed. Old kernels count page tables in pages, and the page size is known only later. */
export interface TaskRow extends Omit<Task, "residentBytes"> {
  tgid: number;
  pageTablePages: number;
}

export interface Table {
  columns: string[] | undefined;
  rows: TaskRow[];
  /** False if it lacks its header, or a row is damaged or repeated. */
  isIntact: boolean;
}

const HEADER = /^\[ *pid *\] +(uid .*) name$/;
const ROW = /^\[ *(\d{1,7})\](.*)$/s;
/** The text in the name's position when a row is cut among its numbers, perhaps with a pager's mark. */
const CUT_CELL = /^[-\d\s>$….]*$/;
const LEADING_COLUMNS = ["uid", "tgid", "total_vm", "rss"];
const FEWEST_COLUMNS = 7;
const LARGEST_ADJ = 1000;

export function parseTable(header: string | undefined, lines: readonly string[]): Table {
  const columns = header === undefined ? undefined : parseTableHeader(header);
  const layout = columns ?? commonColumns(lines);
  const rows = lines
    .flatMap((line) => parseTaskRow(line, layout) ?? [])
    // With no header, only this check tells a row from other numbers, or from a row whose oom_score_adj is cut off.
    .filter(({ pid, tgid, name }) => columns !== undefined || (pid === tgid && !CUT_CELL.test(name)));
  const distinctRows = new Set(rows.map(({ pid }) => pid)).size;
  return { columns, rows, isIntact: columns !== undefined && distinctRows === lines.length };
}

/** The names of the numeric columns after the pid. They differ between kernels. */
function parseTableHeader(message: string): string[] | undefined {
  return HEADER.exec(message)?.[1]?.trim().split(/ +/);
}

function parseTaskRow(message: string, columns: readonly string[]): TaskRow | undefined {
  const [, pid, cells] = ROW.exec(message) ?? [];
  if (cells === undefined) return undefined;
  const values = new Map<string, number>();
  const cell = / +(-?\d{1,15})(?= )/y;
  for (const column of columns) {
    const value = cell.exec(cells)?.[1];
    if (value === undefined) return undefined;
    values.set(column, Number(value));
  }
  const oomScoreAdj = values.get("oom_score_adj");
  if (oomScoreAdj === undefined || Math.abs(oomScoreAdj) > LARGEST_ADJ || !values.has("rss")) return undefined;
  const read = (column: string): number => values.get(column) ?? 0;
  return {
    pid: Number(pid),
    tgid: read("tgid"),
    name: cells.slice(cell.lastIndex + 1),
    virtualPages: read("total_vm"),
    residentPages: read("rss"),
    swapPages: read("swapents"),
    pageTableBytes: read("pgtables_bytes"),
    pageTablePages: read("nr_ptes") + read("nr_pmds") + read("nr_puds"),
    oomScoreAdj,
  };
}

export function toTask({ tgid: _, pageTablePages, ...row }: TaskRow, pageSize: number | null): Task {
  return {
    ...row,
    residentBytes: pageSize && row.residentPages * pageSize,
    pageTableBytes: row.pageTableBytes + pageTablePages * (pageSize ?? 0),
  };
}

/** The first columns and the last are the same in all kernels. The columns between them are not read. */
function commonColumns(lines: readonly string[]): string[] {
  const widths = lines.map((line) => /\]((?: +-?\d+(?= ))*)/.exec(line)?.[1]?.trim().split(/ +/).length ?? 0);
  // A name that starts with a number widens its row, and a cut narrows it.
  const usualWidth = widths.sort((a, b) => a - b)[Math.floor((widths.length - 1) / 2)] ?? 0;
  const unread = Math.max(usualWidth, FEWEST_COLUMNS) - LEADING_COLUMNS.length - 1;
  return [...LEADING_COLUMNS, ...Array<string>(unread).fill("unknown"), "oom_score_adj"];
}
