import { Readable } from "node:stream";
import { z } from "zod";
import { readDocuments } from "../../input/documents.ts";
import { type Field, refusal } from "../../input/field.ts";
import { bytesSchema } from "../../input/quantity-schema.ts";
import { openInput, readAll } from "../../input/text-file.ts";
import { PROMETHEUS_TEXT, parsePrometheusText, readPrometheusAnswer } from "./prometheus.ts";
import { parseTopOutput } from "./top-output.ts";
import type { UsageRow } from "./usage-row.ts";

export interface UsageFile {
  file: string;
  rows: UsageRow[];
  /** It is one node's part of a file, whose other rows have been accounted for. */
  isPart?: boolean;
}

const DOCUMENTS = /^[ \t]*(?:[{[]|(?:apiVersion|kind): )/m;
const SOURCES =
  "kubectl top pod --containers, PodMetrics, a kubelet's /stats/summary, or Prometheus text or query JSON";

const podNameSchema = z.looseObject({ name: z.string(), namespace: z.string().optional() });
const bytes = z
  .number()
  .min(0)
  .nullish()
  .transform((figure) => figure ?? undefined);
const statisticsSchema = z.looseObject({
  name: z.string(),
  memory: z.looseObject({ workingSetBytes: bytes, rssBytes: bytes }).optional(),
  swap: z.looseObject({ swapUsageBytes: bytes }).optional(),
});
const metricsSchema = z.looseObject({ name: z.string(), usage: z.looseObject({ memory: bytesSchema }) });

/** Its contents say what it is. */
export async function readUsageFile(path: string, signal?: AbortSignal): Promise<UsageFile> {
  const { name: file, chunks } = openInput(path, undefined, signal);
  const text = await readAll(chunks);
  if (PROMETHEUS_TEXT.test(text)) return { file, rows: parsePrometheusText(text, file) };
  if (text.includes("MEMORY(bytes)") || !DOCUMENTS.test(text)) return { file, rows: parseTopOutput(text, file) };
  const documents = await readDocuments({ name: file, chunks: Readable.from([text]) }, () => {});
  return { file, rows: documents.flatMap(rowsIn) };
}

function rowsIn(document: Field): UsageRow[] {
  const has = (...path: string[]): boolean => document.at(...path).value !== undefined;
  if (Array.isArray(document.value)) return document.items().flatMap(rowsOfPodMetrics);
  if (has("data", "resultType") || has("errorType")) return readPrometheusAnswer(document);
  if (has("node", "nodeName")) return document.at("pods").items().flatMap(rowsOfStatistics);
  return (has("items") ? document.at("items").items() : [document]).flatMap(rowsOfPodMetrics);
}

export function rowsOfPodMetrics(metrics: Field): UsageRow[] {
  if (metrics.at("containers").value === undefined)
    throw refusal([`${metrics.place}: this is no usage of containers. Give ${SOURCES}`]);
  const { name: pod, namespace } = metrics.at("metadata").parse(podNameSchema);
  return metrics
    .at("containers")
    .items()
    .map((field) => {
      const { name: container, usage } = field.parse(metricsSchema);
      return { namespace, pod, container, field, figures: { workingSet: usage.memory } };
    });
}

/** Its count of processes is for the whole pod, and so of no use. */
function rowsOfStatistics(statistics: Field): UsageRow[] {
  const { name: pod, namespace } = statistics.at("podRef").parse(podNameSchema);
  return statistics
    .at("containers")
    .items()
    .map((field) => {
      const { name: container, memory, swap } = field.parse(statisticsSchema);
      // A runtime that cannot measure RSS reports 0.
      const figures = {
        workingSet: memory?.workingSetBytes,
        rss: memory?.rssBytes || undefined,
        swap: swap?.swapUsageBytes,
      };
      return { namespace, pod, container, field, figures };
    });
}
