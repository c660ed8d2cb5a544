import type { Field } from "../../input/field.ts";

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
}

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

export interface UsageFile {
  file: string;
  rows: UsageRow[];
  /** The working set outside pods, by node name. The key is "" if the file does not name its node. */
  systemBytes?: Map<string, number>;
  /** It is one node's part of a file, whose other rows have been accounted for. */
  isPart?: boolean;
}

/** A runtime reports 0 for an RSS or a process count that it cannot measure. Only a working set of 0 confirms an RSS of 0. */
export function withoutFalseZeros(figures: Figures): Figures {
  const measured = { ...figures };
  if (figures.rss === 0 && figures.workingSet !== 0) delete measured.rss;
  if (figures.processes === 0) delete measured.processes;
  return measured;
}

/** For the kernel and for eviction, each from the best figure there is. */
export function sizesOf(figures: Figures): { kernelBytes: number; evictionBytes: number } | undefined {
  const { workingSet, unnamed } = figures;
  const kernelBytes = residentBytesOf(figures) ?? unnamed ?? workingSet;
  return kernelBytes === undefined
    ? undefined
    : { kernelBytes, evictionBytes: workingSet ?? unnamed ?? figures.rss ?? kernelBytes };
}

/** What the OOM killer counts. */
function residentBytesOf({ rss, mappedFile = 0, swap = 0 }: Figures): number | undefined {
  return rss === undefined ? undefined : rss + mappedFile + swap;
}

/** Says which figures stand for what. */
export function describeFigures(all: readonly Figures[]): string {
  const has = (name: keyof Figures): boolean => all.some((figures) => figures[name] !== undefined);
  const additions = [has("mappedFile") && "mapped files", has("swap") && "swap"].filter(Boolean).join(" and ");
  const resident = `RSS${additions && ` plus ${additions}`}`;
  if (has("unnamed") && !has("rss")) return "the result of a query that does not name its metric";
  if (!has("workingSet")) return `${resident}, also in place of the working set for eviction`;
  if (!has("rss")) return "the working set, also in place of RSS for the kernel, which does not count its page cache";
  const proviso = all.every(({ rss }) => rss !== undefined) ? "" : " and where RSS is missing";
  return `${resident} for the kernel, and the working set for eviction${proviso}`;
}

/** Those in the row's namespace, or else those that name none. */
export function inNamespaceOf<One extends { namespace?: string }>({ namespace }: UsageRow, all: readonly One[]): One[] {
  const exact = all.filter((one) => !namespace || one.namespace === namespace);
  return exact.length > 0 ? exact : all.filter((one) => !one.namespace);
}

export function describeDoubt(one: string, other: string): string {
  return `this may be ${one} or ${other}; give usage with namespaces, as kubectl top --all-namespaces does`;
}
