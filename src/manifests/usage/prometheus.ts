import { type Field, fieldAt, isMapping, refusal } from "../../input/field.ts";
import { inWholeLines } from "../../util/decode.ts";
import { MiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { type Figure, type Figures, type UsageFile, type UsageRow, withoutFalseZeros } from "./usage-row.ts";

export type Labels = Partial<Record<string, string>>;

export const METRICS = new Map<string, Figure>([
  ["container_memory_working_set_bytes", "workingSet"],
  ["container_memory_rss", "rss"],
  ["container_memory_mapped_file", "mappedFile"],
  ["container_memory_swap", "swap"],
  ["container_swap_usage_bytes", "swap"],
  ["container_processes", "processes"],
]);
export const CLUSTER_LABELS = ["cluster", "cluster_name", "k8s_cluster_name"];
export const NODE_LABELS = ["node", "kubernetes_io_hostname", "instance"];
/** The cgroup of all pods, under the cgroupfs and systemd drivers. kind nests it under the kubelet's. */
export const PODS_CGROUP = "(/kubelet([.]slice)?)?/(kubelet-)?kubepods([.]slice)?";
export const PROMETHEUS_TEXT = /^[ \t]*(?:# (?:HELP|TYPE) \w|[a-z_][\w:]* *\{ *\w+ *= *")/m;

const IS_PODS_CGROUP = new RegExp(`^${PODS_CGROUP}$`);
const LABEL = /(\w+) *= *"([^"\\]*(?:\\.[^"\\]*)*)"/g;
const SAMPLE_LINE =
  /^[\w:]+(?: *\{((?: *\w+ *= *"[^"\\]*(?:\\.[^"\\]*)*" *,?)*) *\}\s*|\s+)([-+.\w]+)(?:\s+([-\d.e+]+))?$/;
const END_OF_SAMPLE = /^[^#].*" *\}\s+\d/;

/** The quantile of a history that counts as usual: the median of a size, and the 95th percentile of a process count. */
export function usualQuantileOf(figure: Figure): number {
  return figure === "processes" ? 0.95 : 0.5;
}

/** Every sample of one figure. A container that restarted, or that two jobs scrape, has several series. */
type Samples = number[];

interface ContainerSamples extends Omit<UsageRow, "figures" | "usual"> {
  samples: Partial<Record<Figure, Samples>>;
  isHistory: boolean;
  /** After a restart, one scrape may still show the old cgroup beside the new cgroup. */
  cgroup: string | undefined;
  hasSeveralCgroups?: boolean;
}

/** Collects series one at a time, and keeps only their values. */
export class SeriesCollector {
  readonly #containers = new Map<string, ContainerSamples>();
  /** The series of each node's working set. */
  readonly #nodes = new Map<string, { root: Samples[]; pods: Samples[] }>();
  readonly #clusters = new Map(CLUSTER_LABELS.map((label) => [label, new Set<string>()]));
  #unnamedPeak = -1;

  get hasContainers(): boolean {
    return this.#containers.size > 0;
  }

  add(figure: Figure, labels: Labels, values: Samples, place: string): void {
    const samples = values.filter((value) => value >= 0 && value < Infinity);
    if (samples.length === 0) return;
    for (const [label, names] of this.#clusters) if (labels[label]) names.add(labels[label]);
    const namespace = labels.exported_namespace || labels.namespace || labels.namespace_name;
    const pod = labels.exported_pod || labels.pod || labels.pod_name;
    const container = labels.exported_container || labels.container || labels.container_name;
    if (labels.id === "/" || IS_PODS_CGROUP.test(labels.id ?? "")) {
      if (figure === "workingSet") this.#addNodeSeries(labels, samples);
      return;
    }
    // The other series are sums for a whole pod, or are for its sandbox.
    if (!pod || !container || container === "POD") return;

    const key = `${namespace}/${pod}/${container}`;
    let own = this.#containers.get(key);
    if (!own) {
      // A substring would keep the text around it in memory, so the names are copied.
      const [ownNamespace, ownPod, ownContainer, cgroup] = structuredClone([
        namespace,
        pod,
        container,
        labels.id,
      ] as const);
      const field = fieldAt(place, undefined, [`${ownPod}/${ownContainer}`]);
      own = {
        namespace: ownNamespace,
        pod: ownPod,
        container: ownContainer,
        field,
        samples: {},
        isHistory: false,
        cgroup,
      };
      this.#containers.set(key, own);
    }
    own.isHistory ||= values.length > 1;
    own.hasSeveralCgroups ||= Boolean(own.cgroup && labels.id && own.cgroup !== labels.id);
    const earlier = own.samples[figure];
    if (earlier) for (const value of samples) earlier.push(value);
    else own.samples[figure] = samples.slice();
    if (figure === "unnamed") for (const value of samples) this.#unnamedPeak = Math.max(this.#unnamedPeak, value);
  }

  /** Takes an element of `data.result`. Without `figure`, the metric's name says what the series measures. */
  addFromAnswer(series: unknown, place: string, figure?: Figure): void {
    const { metric, value, values = [value] } = isMapping(series) ? series : {};
    if (!isLabels(metric) || !Array.isArray(values) || !values.every(isPoint))
      throw refusal([`${place}: a series in data.result must have "metric", and "value" or "values"`]);
    const measured = figure ?? (metric.__name__ ? figureOf(metric.__name__) : "unnamed");
    const numbers = values.map((point) => Number(point[1] || Number.NaN));
    if (measured) this.add(measured, metric, numbers, place);
  }

  /** `clusterAdvice` says how to choose one cluster, given a label matcher. */
  finish(file: string, clusterAdvice = (matcher: string) => `Keep only the series with ${matcher}`): UsageFile {
    // Pods of two clusters may share a name, and one would get the other's usage.
    for (const [label, values] of this.#clusters) {
      const names = [...values].sort();
      if (names.length > 1)
        throw refusal([
          `${file}: it has series of the clusters ${listSome(names)}. ${clusterAdvice(`${label}="${names[0]}"`)}`,
        ]);
    }
    // Functions and sums drop the metric's name. No container has a million processes, so those series are sizes.
    if (this.#unnamedPeak >= 0 && this.#unnamedPeak < MiB)
      throw refusal([
        `${file}: these series name no metric, and are too small to be bytes. Keep __name__ in the query`,
      ]);

    const systemBytes = new Map<string, number>();
    for (const [node, { root, pods }] of this.#nodes) {
      // Several series that name no node come from several nodes.
      if (node === "" && root.length > 1) continue;
      const bytes = quantile(sorted(root.flat()), 0.5) - quantile(sorted(pods.flat()), 0.5);
      if (bytes > 0) systemBytes.set(node, bytes);
    }
    return { file, rows: [...this.#containers.values()].map(toRow), ...(systemBytes.size > 0 && { systemBytes }) };
  }

  #addNodeSeries(labels: Labels, samples: Samples): void {
    // `instance` may end in a port.
    const name = structuredClone(NODE_LABELS.map((label) => labels[label]?.replace(/:\d+$/, "")).find(Boolean) ?? "");
    const node = this.#nodes.get(name) ?? { root: [], pods: [] };
    node[labels.id === "/" ? "root" : "pods"].push(samples);
    this.#nodes.set(name, node);
  }
}

function toRow({
  namespace,
  pod,
  container,
  field,
  samples,
  isHistory,
  hasSeveralCgroups,
}: ContainerSamples): UsageRow {
  const [peaks, usual]: [Figures, Figures] = [{}, {}];
  for (const [figure, values] of Object.entries(samples) as [Figure, Samples][]) {
    const ascending = sorted(values);
    peaks[figure] = quantile(ascending, 1);
    // If there are two cgroups, take the smaller size and the higher count. That gives the smaller workers, which put
    // other containers at more risk.
    usual[figure] = quantile(ascending, isHistory ? usualQuantileOf(figure) : Number(figure === "processes"));
  }
  const row = { namespace, pod, container, field, figures: withoutFalseZeros(peaks) };
  return isHistory || hasSeveralCgroups ? { ...row, usual: withoutFalseZeros(usual) } : row;
}

function sorted(values: Samples): ArrayLike<number> {
  return values.length > 1 ? new Float64Array(values).sort() : values;
}

/** Interpolates as PromQL does, and rounds. With no values it gives NaN. */
function quantile(ascending: ArrayLike<number>, share: number): number {
  const rank = share * (ascending.length - 1);
  const [below, above] = [Number(ascending[Math.floor(rank)]), Number(ascending[Math.ceil(rank)])];
  return Math.round(below + (above - below) * (rank % 1));
}

function isLabels(value: unknown): value is Labels {
  return isMapping(value) && Object.values(value).every((label) => typeof label === "string");
}

function isPoint(value: unknown): value is [number, string] {
  return Array.isArray(value) && typeof value[1] === "string";
}

/** A recording rule keeps the metric's name as its second part. */
function figureOf(metric: string): Figure | undefined {
  return METRICS.get(metric) ?? METRICS.get(metric.split(":")[1] ?? "");
}

/**
 * Says why an answer lacks data, if it does. Thanos, Mimir, Cortex and remote reads report a failed store as a warning
 * with no fixed wording. So every warning counts, except PromQL's remarks about the query itself.
 */
export function describePartialAnswer(answer: Field, quote: (text: string) => string): string | undefined {
  const warnings = answer.at("warnings").items();
  const warning = warnings.map(({ value }) => String(value)).find((text) => !/^PromQL (info|warning)/.test(text));
  if (warning === undefined && answer.at("isPartial").value !== true) return undefined;
  const reason = warning === undefined ? "isPartial is true" : `the server warns: ${quote(warning)}`;
  return `the answer is partial (${reason}). Query again when all of the server's stores answer`;
}

export function requireContainers(series: SeriesCollector, file: string): UsageFile {
  if (series.hasContainers) return series.finish(file);
  throw refusal([
    `${file}: this has no sample of container_memory_rss or container_memory_working_set_bytes, with pod and container labels`,
  ]);
}

/** Reads the exposition format. A wrong line is never quoted, since its labels may hold secrets. */
export async function readPrometheusText(chunks: AsyncIterable<string>, file: string): Promise<UsageFile> {
  const series = new SeriesCollector();
  const mistakes = new Map<number, string>();
  const last = { previous: "", line: "", number: 0, isEnded: true };
  let number = 1;
  for await (const part of inWholeLines(chunks)) {
    const lines = part.split(/\r\n?|\n/);
    for (const [index, untrimmed] of lines.entries()) {
      if (index > 0) number += 1;
      const line = untrimmed.trim();
      if (line === "") continue;
      last.previous = last.line;
      last.line = line;
      last.number = number;
      last.isEnded = index < lines.length - 1 || !untrimmed.endsWith(line);

      const metric = metricOf(line);
      const figure = figureOf(metric);
      // A line that has lost its start is a mistake too.
      if (!figure && (line[metric.length] === "{" || SAMPLE_LINE.test(line) || !END_OF_SAMPLE.test(line))) continue;
      const [, labels = "", value] = SAMPLE_LINE.exec(line) ?? [];
      if (figure && (value === "NaN" || (Number(value) >= 0 && Number(value) < Infinity)))
        series.add(figure, parseLabels(labels), [Number(value)], `${file}:${number}`);
      else
        mistakes.set(
          number,
          'this is not a whole sample, such as container_memory_rss{pod="web",container="app"} 1e+08',
        );
    }
  }
  const cut = describeCut(last.line, last.previous, last.isEnded);
  if (cut) mistakes.set(last.number, cut);
  if (mistakes.size > 0) throw refusal([...mistakes].map(([line, message]) => `${file}:${line}: ${message}`));
  return requireContainers(series, file);
}

function metricOf(line: string): string {
  return /^[\w:]*/.exec(line)?.[0] ?? "";
}

function parseLabels(text: string): Labels {
  const labels: Labels = {};
  for (let match = LABEL.exec(text); match; match = LABEL.exec(text)) labels[match[1] ?? ""] = match[2];
  return labels;
}

/** Judges the last line that has text. `isEnded` says that a line end or a space follows it. */
function describeCut(line: string, previous: string, isEnded: boolean): string | undefined {
  const [, , value, timestamp = ""] = SAMPLE_LINE.exec(line) ?? [];
  const digitsOf = (time = ""): number => time.split(".", 1).join().length;
  const isCut =
    value === undefined
      ? /^[a-z_][\w:]* *(\{|$)/.test(line) || (!isEnded && /^# (HELP|TYPE)/.test(line))
      : metricOf(line) === metricOf(previous) && digitsOf(timestamp) < digitsOf(SAMPLE_LINE.exec(previous)?.[3]);
  if (isCut) return "the file is cut short, since its last line is not a whole sample. Save the whole file again";
  // Exporters write an exponent with two digits, so such a number is whole.
  if (isEnded || timestamp || !figureOf(metricOf(line)) || /e[-+]\d\d$|^NaN$/.test(value ?? "")) return undefined;
  return "the file may be cut short in this number, since no line end follows it. If the file is whole, add a line end";
}
