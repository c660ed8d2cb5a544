import { z } from "zod";
import { type Field, fieldAt, refusal } from "../../input/field.ts";
import { highest } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import type { Figures, UsageRow } from "./usage-row.ts";

type Labels = Partial<Record<string, string>>;

interface Series {
  labels: Labels;
  value: number;
  field: Field;
}

export interface Sample extends Series {
  figure: keyof Figures;
}

export const METRICS = new Map<string, keyof Figures>([
  ["container_memory_working_set_bytes", "workingSet"],
  ["container_memory_rss", "rss"],
  ["container_memory_mapped_file", "mappedFile"],
  ["container_memory_swap", "swap"],
  ["container_swap_usage_bytes", "swap"],
  ["container_processes", "processes"],
]);
const WANTED = "container_memory_rss or container_memory_working_set_bytes, with pod and container labels";
const SAMPLE_LINE = /^([\w:]+) *\{(.*)\}\s+(\S+)(?:\s+[-\d.e+]+)?$/;
const LABEL = /(\w+) *= *"((?:[^"\\]|\\.)*)"/g;

export const PROMETHEUS_TEXT = /^[ \t]*(?:# (?:HELP|TYPE) \w|[a-z_][\w:]* *\{ *\w+ *= *")/m;

const pointSchema = z.tuple([z.number(), z.string()]);
const seriesSchema = z.looseObject({
  metric: z.record(z.string(), z.string()),
  value: pointSchema.optional(),
  values: z.array(pointSchema).optional(),
});

/** The exposition format. A wrong line is never quoted, since its labels may hold secrets. */
export function parsePrometheusText(text: string, file: string): UsageRow[] {
  const samples: Sample[] = [];
  const mistakes: string[] = [];
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const metric = /^\s*([\w:]+)/.exec(line)?.[1] ?? "";
    const figure = figureOf(metric);
    if (!figure) continue;
    const [, , labels = "", value] = SAMPLE_LINE.exec(line.trim()) ?? [];
    const place = `${file}:${index + 1}`;
    if (value !== "NaN" && !(Number(value) >= 0 && Number(value) < Infinity))
      mistakes.push(`${place}: this is not a whole sample, such as ${metric}{pod="web",container="app"} 1e+08`);
    const pairs = [...labels.matchAll(LABEL)].map(([, name, content]) => [name, content]);
    samples.push({
      figure,
      labels: Object.fromEntries(pairs),
      value: Number(value),
      field: fieldAt(place, undefined, [metric]),
    });
  }
  if (mistakes.length > 0) throw refusal(mistakes);
  return requireRows(samples, file);
}

/** Of the answer to an instant or a range query. Of a range, the peak counts. */
export function seriesIn(answer: Field): Series[] {
  return answer
    .at("data", "result")
    .items()
    .map((field) => {
      const { metric, value, values = [] } = field.parse(seriesSchema);
      const figures = [...(value ? [value] : []), ...values].map(([, text]) => Number(text));
      return { labels: metric, value: highest(figures.filter(Number.isFinite)), field };
    });
}

export function readPrometheusAnswer(answer: Field): UsageRow[] {
  if (answer.at("status").value === "error")
    throw refusal([answer.describe("Prometheus answered with an error, and no usage")]);
  const series = seriesIn(answer);
  // Functions and sums drop the metric's name. No container has a million processes, so those are then sizes.
  const unnamedPeak = highest(series.filter(({ labels }) => !labels.__name__).map(({ value }) => value));
  if (unnamedPeak >= 0 && unnamedPeak < MiB)
    throw refusal([
      answer.describe("these series name no metric, and are too small to be bytes. Keep __name__ in the query"),
    ]);
  const samples = series.flatMap((one) => {
    const figure: keyof Figures | undefined = one.labels.__name__ ? figureOf(one.labels.__name__) : "unnamed";
    return figure ? [{ ...one, figure }] : [];
  });
  return requireRows(samples, answer.place);
}

/** A recording rule keeps the metric's name as its second part. */
function figureOf(metric: string): keyof Figures | undefined {
  return METRICS.get(metric.split(":")[1] ?? metric);
}

function requireRows(samples: readonly Sample[], file: string): UsageRow[] {
  const rows = rowsOf(samples);
  if (rows.length === 0) throw refusal([`${file}: this has no sample of ${WANTED}`]);
  return rows;
}

/** A container that restarted, or that two jobs scrape, has several series. The highest counts. */
export function rowsOf(samples: readonly Sample[]): UsageRow[] {
  const rows = new Map<string, UsageRow>();
  for (const { figure, labels, value, field } of samples) {
    const label = (name: string): string | undefined =>
      labels[`exported_${name}`] || labels[name] || labels[`${name}_name`];
    const [namespace, pod, container] = ["namespace", "pod", "container"].map(label);
    // The others are sums for a pod or a node, and sandboxes.
    if (!pod || !container || container === "POD" || !(value >= 0)) continue;
    const key = `${namespace}/${pod}/${container}`;
    const row = rows.get(key) ?? { namespace, pod, container, field, figures: {} };
    row.figures[figure] = Math.max(row.figures[figure] ?? 0, Math.round(value));
    rows.set(key, row);
  }
  return [...rows.values()];
}
