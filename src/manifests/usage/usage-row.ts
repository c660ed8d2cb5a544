import type { Field } from "../../input/field.ts";
import type { Range } from "../../model/node.ts";
import type { ProcessTable, TableProcess } from "./process-table.ts";

/** Of the memory that one node's usage shows, this much may belong to pods that started or ended since the dump. */
export const MOST_UNKNOWN_SHARE = 0.1;

/** Sizes are in bytes. */
export interface Figures {
  workingSet?: number;
  rss?: number;
  mappedFile?: number;
  swap?: number;
  processes?: number;
  cpuMillicores?: number;
  /** From a query that does not say which size it is. */
  unnamed?: number;
  /** From a process table. `resident` is what the processes hold together, without their swap. */
  table?: { processes: TableProcess[]; resident: Range; swapBytes: number | undefined };
}

export type Figure = Exclude<keyof Figures, "table">;

/** What one file says of one container. */
export interface UsageRow {
  namespace?: string;
  pod: string;
  container: string;
  field: Field;
  /** In a history, these are the peaks. */
  figures: Figures;
  /** Only a history has these: the median of each size, and the 95th percentile of the process count. */
  usual?: Figures;
}

/** What a process table shows of its node, apart from the containers. */
export interface MeasuredNode {
  /** The processes outside pods, and the memory that they hold. */
  daemons: TableProcess[];
  daemonBytes: number;
  /** The memory held by pods that the dump lacks. */
  unknownPodsBytes: number;
  /** From /proc/meminfo: all used memory that the pods' processes do not hold, and the size of the swap. */
  systemBytes?: number;
  swapBytes?: number;
  /** Only cgroup v2 has group kill. */
  isCgroupV1: boolean;
  /** How many processes have an `oom_score`, and for how many of them the model computes a different one. */
  oomScores: { compared: number; differing: number };
  /** Why no container on the node can pass. */
  fault?: string;
}

export interface UsageFile {
  file: string;
  rows: UsageRow[];
  /** Process tables have no rows until `matchTables` has read them. It joins all tables, and keeps their files in `sources`. */
  tables?: ProcessTable[];
  sources?: string[];
  /** The working set outside pods, by node name. The key is "" if the file does not name its node. */
  systemBytes?: Map<string, number>;
  /** This is one node's part of a file. The file's other rows are handled elsewhere. */
  isPart?: boolean;
}

/** A runtime reports 0 for an RSS or a process count that it cannot measure. Only a working set of 0 confirms an RSS of 0. */
export function withoutFalseZeros(figures: Figures): Figures {
  const measured = { ...figures };
  if (figures.rss === 0 && figures.workingSet !== 0) delete measured.rss;
  if (figures.processes === 0) delete measured.processes;
  return measured;
}

/** The size that the kernel ranks by and the size that eviction uses, each from the best available metric. */
export function sizesOf(figures: Figures): { kernelBytes: number; evictionBytes: number } | undefined {
  const { workingSet, unnamed } = figures;
  const kernelBytes = residentBytesOf(figures) ?? unnamed ?? workingSet;
  return kernelBytes === undefined
    ? undefined
    : { kernelBytes, evictionBytes: workingSet ?? unnamed ?? figures.rss ?? kernelBytes };
}

/** What the OOM killer counts. */
function residentBytesOf({ rss, mappedFile = 0, table, swap = table?.swapBytes ?? 0 }: Figures): number | undefined {
  if (rss === undefined) return table && table.resident.estimate + swap;
  return rss + mappedFile + swap;
}

/** Says which metrics are used for the kernel's ranking and for eviction. */
export function describeFigures(all: readonly Figures[]): string {
  const has = (name: keyof Figures): boolean => all.some((figures) => figures[name] !== undefined);
  const additions = [has("mappedFile") && "mapped files", has("swap") && "swap"].filter(Boolean).join(" and ");
  const resident = `RSS${additions && ` plus ${additions}`}`;
  if (all.every(({ table }) => table)) return "each process's size and oom_score_adj, from a process table";
  if (has("table"))
    return `a process table where there is one, and elsewhere ${describeFigures(all.filter(({ table }) => !table))}`;
  if (has("unnamed") && !has("rss")) return "the result of a query that does not name its metric";
  if (!has("workingSet"))
    return `${resident} for the kernel. The working set is missing, so eviction uses the same value`;
  if (!has("rss"))
    return "the working set. RSS is missing, so the kernel's ranking uses the working set too, although the real kernel does not count page cache";
  const proviso = all.every(({ rss }) => rss !== undefined) ? "" : " and where RSS is missing";
  return `${resident} for the kernel, and the working set for eviction${proviso}`;
}

/** The candidates in the row's namespace, or else the candidates that have no namespace. */
export function inNamespaceOf<One extends { namespace?: string }>({ namespace }: UsageRow, all: readonly One[]): One[] {
  const exact = all.filter((one) => !namespace || one.namespace === namespace);
  return exact.length > 0 ? exact : all.filter((one) => !one.namespace);
}

export function describeDoubt(one: string, other: string): string {
  return `this may be ${one} or ${other}; give usage with namespaces, as kubectl top --all-namespaces does`;
}
