// Reads process tables as `ps` and `oomlab collect` print them. A wrong line is never quoted, since it may hold a command line.

import { stripVTControlCharacters } from "node:util";
import { refusal } from "../../input/field.ts";
import { KiB } from "../../util/quantity.ts";

/** Sizes are in bytes. `ps` gives only some of these. */
export interface TableProcess {
  pid: number;
  name: string;
  rss: number;
  /** The pid in the process's own namespace. */
  innerPid?: number;
  anonymous?: number;
  swap?: number;
  pageTables?: number;
  oomScoreAdj?: number;
  oomScore?: number;
}

/** One node at one moment, without its kernel threads. */
export interface ProcessTable {
  /** FILE:LINE of its first line. */
  place: string;
  byCgroup: Map<string, TableProcess[]>;
  /** In bytes. Empty for `ps`. */
  meminfo: Map<string, number>;
  /** The container in which `oomlab collect` ran. */
  reader?: { podUid: string; container: string; cgroup: string };
}

export const PS_COMMAND = "ps -ww -eo pid,rss,oomadj,cgroup:250,comm";
export const COLLECT_COMMAND = "oomlab collect | ssh NODE sh > NODE.txt";

const PID = String.raw`(?<!\S)PID(?!\S)`;
const RSS = String.raw`(?<!\S)RS[SZ](?!\S)`;
const HEADER = new RegExp(`${PID}.{0,999}${RSS}|${RSS}.{0,999}${PID}`);
const MARK = "oomlab-table ";
const CGROUP_CELL = /(?<!\S)\d{1,2}:[\w,=]{0,60}:\//;
/** A saved log may start in the middle of a table. */
export const PROCESS_TABLE = new RegExp(
  String.raw`${HEADER.source}|${MARK}|(?<!\S)-?\d{1,9}[^\S\n]{1,99}${CGROUP_CELL.source}`,
);
/** What `kubectl logs --prefix`, pdsh and `kubectl logs --timestamps` put before each line. */
const PREFIX = /^(\[pod\/\S+\] |[\w.-]+: )?(?:\d{4}-\d\d-\d\dT\S+ )?/;

const NUMBER_COLUMNS: Record<string, [field: Exclude<keyof TableProcess, "name">, unit: number, pattern: RegExp]> = {
  PID: ["pid", 1, /^\d{1,7}$/],
  NSPID: ["innerPid", 1, /^\d{1,7}$/],
  RSS: ["rss", KiB, /^\d{1,12}$/],
  RSZ: ["rss", KiB, /^\d{1,12}$/],
  ANON: ["anonymous", KiB, /^\d{1,12}$/],
  SWAP: ["swap", KiB, /^\d{1,12}$/],
  PTE: ["pageTables", KiB, /^\d{1,12}$/],
  OOMADJ: ["oomScoreAdj", 1, /^-?(\d{1,3}|1000)$/],
  OOM: ["oomScore", 1, /^\d{1,4}$/],
};
const LONGEST_LINE = 1024 * KiB;
const LONGEST_NAME = 15;
/** A table with fewer rows than this may be in descending order of size by chance. */
const FEWEST_SORTED_ROWS = 6;

interface Draft extends ProcessTable {
  /** Only `oomlab collect` names its host, and says where its table ends. */
  host?: string;
  columns?: string[];
  rowCount: number;
  /** Undefined once a row was larger than the row before it. */
  fallingRss: number | undefined;
  hasInit: boolean;
  /** By pid, the processes of its cgroup. It is emptied when the table ends. */
  cgroupsByPid: Map<number, TableProcess[]>;
}

class TableReader {
  readonly #file: string;
  readonly #tables: ProcessTable[] = [];
  /** By line prefix, since pdsh and `kubectl logs` mix the lines of several nodes. */
  readonly #open = new Map<string, Draft>();
  readonly #wholeHosts = new Set<string>();
  readonly #cutTables = new Map<string, string>();
  readonly #names = new Map<string, string>();
  #lineNumber = 0;

  constructor(file: string) {
    this.#file = file;
  }

  get #place(): string {
    return `${this.#file}:${this.#lineNumber}`;
  }

  read(rawLine: string, isUnterminated = false): void {
    this.#lineNumber += 1;
    const plain = rawLine.includes("\x1b") ? stripVTControlCharacters(rawLine) : rawLine;
    let [prefix = "", source = ""] = PREFIX.exec(plain) ?? [];
    // A command in the first column, such as `nginx: worker`, looks like the prefix of pdsh.
    if (source && !this.#open.has(source) && CGROUP_CELL.test(plain)) [prefix, source] = ["", ""];
    const line = plain.slice(prefix.length).trim();
    const draft = this.#open.get(source);
    const cells = line.split(/\s+/);
    if (`${cells[0]} ` === MARK) this.#readMark(cells, source, draft);
    else if (cells.includes("PID") && HEADER.test(line) && !cells.some((cell) => /^\d+$/.test(cell))) {
      if (!cells.includes("CGROUP"))
        throw refusal([`${this.#place}: this process table has no CGROUP column. Collect it with: ${PS_COMMAND}`]);
      const isScript = cells.includes("NSPID");
      if (isScript && draft?.host !== undefined && !draft.columns) draft.columns = cells;
      else if (isScript) this.#close(source);
      else this.#begin(source).columns = cells;
    } else if (draft?.columns) {
      const isRow = addRow(draft, draft.columns, cells, this.#names);
      const isCut = isUnterminated && (!isRow || !/^(COMMAND|CMD)$/.test(draft.columns.at(-1) ?? ""));
      if (!(isRow || /^\d+(\s|$)/.test(line) || CGROUP_CELL.test(line)) || (isRow && !isCut)) return;
      // The script's table ends with a count of its rows, which reveals any lost line.
      if (draft.host !== undefined) return;
      throw refusal([
        isCut
          ? `${this.#place}: the table may be cut short in its last line. If the table is whole, add a line end`
          : `${this.#place}: this line does not fit the columns ${draft.columns.join(" ")}. Collect the table with: ${PS_COMMAND}`,
      ]);
    }
  }

  finish(): ProcessTable[] {
    for (const source of this.#open.keys()) this.#close(source);
    // A collector's log may end in the table that it is printing.
    const lost = [...this.#cutTables].flatMap(([host, place]) =>
      this.#wholeHosts.has(host) ? [] : `${place}: this process table is cut short or lacks lines. Collect it again`,
    );
    if (lost.length > 0) throw refusal(lost);
    if (this.#tables.length === 0)
      throw refusal([
        `${this.#file}: there is no whole process table with its header. Collect one: ${COLLECT_COMMAND}`,
      ]);
    return this.#tables;
  }

  #readMark([, word, first = "", second = ""]: string[], source: string, draft: Draft | undefined): void {
    if (word === "begin") this.#begin(source).host = first;
    if (draft?.host === undefined) return;
    if (word === "meminfo" && /^\d+$/.test(second)) draft.meminfo.set(first, Number(second) * KiB);
    if (word === "reader") {
      const [, podUid = "", , container = ""] = first.split("/");
      draft.reader = { podUid, container, cgroup: second };
    }
    if (word !== "end" || Number(first) !== draft.rowCount) return;
    if (!draft.hasInit)
      throw refusal([
        `${draft.place}: this table lacks process 1, so /proc hides other users' processes. Run the script as root`,
      ]);
    this.#wholeHosts.add(draft.host);
    this.#open.delete(source);
    draft.cgroupsByPid.clear();
    this.#tables.push(draft);
  }

  #begin(source: string): Draft {
    this.#close(source);
    const start = { rowCount: 0, fallingRss: Infinity, hasInit: false, cgroupsByPid: new Map() };
    const draft: Draft = { place: this.#place, byCgroup: new Map(), meminfo: new Map(), ...start };
    this.#open.set(source, draft);
    return draft;
  }

  #close(source: string): void {
    const draft = this.#open.get(source);
    if (!draft) return;
    this.#open.delete(source);
    draft.cgroupsByPid.clear();
    const { host, place, rowCount, fallingRss, hasInit } = draft;
    if (host !== undefined) this.#cutTables.set(host, place);
    else if (fallingRss && !hasInit && rowCount >= FEWEST_SORTED_ROWS)
      throw refusal([`${place}: this table has only the largest processes. Collect all of them with: ${PS_COMMAND}`]);
    else if (rowCount > 0) this.#tables.push(draft);
  }
}

/** Returns false if the cells are not a row. Only the last command column may contain spaces. */
function addRow(draft: Draft, columns: string[], cells: string[], names: Map<string, string>): boolean {
  const commandIndex = columns.findLastIndex((column) => column === "COMMAND" || column === "CMD");
  const surplus = cells.length - columns.length;
  if (surplus < 0 || (surplus > 0 && commandIndex < 0)) return false;
  const process: TableProcess = { pid: 0, name: "process", rss: 0 };
  let cgroup = "";
  for (const [index, column] of columns.entries()) {
    const cell = cells[index > commandIndex ? index + surplus : index] ?? "";
    const numeric = Object.hasOwn(NUMBER_COLUMNS, column) ? NUMBER_COLUMNS[column] : undefined;
    if (numeric && !numeric[2].test(cell)) return false;
    if (numeric) process[numeric[0]] = Number(cell) * numeric[1];
    else if (column === "CGROUP") cgroup = cell;
  }
  if (!/^(-$|\/|\d+:)/.test(cgroup)) return false;
  // The column may hold a whole command line, of which only the program's name is kept.
  const command = cells.slice(commandIndex, commandIndex + surplus + 1).find((cell) => !/^(\\_|\|)$/.test(cell));
  if (commandIndex >= 0 && command) {
    const name = command
      .slice(command.lastIndexOf("/") + 1)
      .slice(0, LONGEST_NAME)
      .replace(/:$/, "");
    // A part of a string would keep the whole of a large file in memory.
    if (!names.has(name)) names.set(structuredClone(name), structuredClone(name.replace(/\p{C}/gu, "?")));
    process.name = names.get(name) || process.name;
  }
  draft.rowCount += 1;
  draft.hasInit ||= process.pid === 1;
  draft.fallingRss = process.rss <= (draft.fallingRss ?? -1) ? process.rss : undefined;
  if (process.rss + (process.swap ?? 0) === 0) return true;
  const others = draft.byCgroup.get(cgroup) ?? [];
  const earlier = draft.cgroupsByPid.get(process.pid);
  // `ps -L` repeats a process, with all of its memory, for each thread.
  if (earlier === others) return true;
  if (earlier)
    throw refusal([
      `${draft.place}: this table has process ${process.pid} in two cgroups. Give each node its own header, and leave out threads: ${PS_COMMAND}`,
    ]);
  if (others.length === 0) draft.byCgroup.set(structuredClone(cgroup), others);
  others.push(process);
  draft.cgroupsByPid.set(process.pid, others);
  return true;
}

/** The tables of one node or of several, in the order in which they end. */
export async function readProcessTables(
  chunks: AsyncIterable<string> | string[],
  file: string,
): Promise<ProcessTable[]> {
  const reader = new TableReader(file);
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (rest + chunk).split(/\r*\n|\r(?![\r\n]|$)/);
    rest = lines.pop() ?? "";
    if (rest.length > LONGEST_LINE) throw refusal([`${file}: a line is too long for a process table`]);
    for (const line of lines) reader.read(line);
  }
  reader.read(rest, !rest.endsWith("\r"));
  return reader.finish();
}
