import { statSync } from "node:fs";
import { z } from "zod";
import { readDocuments } from "../../input/documents.ts";
import { type Field, refusal, valueAt } from "../../input/field.ts";
import { bytesSchema, millicoresSchema } from "../../input/quantity-schema.ts";
import { type Input, LARGEST_FILE_BYTES, openInput, readAll, STANDARD_INPUT } from "../../input/text-file.ts";
import { formatBytes, GiB, KiB } from "../../util/quantity.ts";
import { PROCESS_TABLE, readProcessTables } from "./process-table.ts";
import {
  describePartialAnswer,
  PROMETHEUS_TEXT,
  readPrometheusText,
  requireContainers,
  SeriesCollector,
} from "./prometheus.ts";
import { parseTopOutput } from "./top-output.ts";
import { type UsageFile, type UsageRow, withoutFalseZeros } from "./usage-row.ts";

export type { UsageFile };

/** This much of a file's start decides its format. */
const HEAD_LENGTH = 64 * KiB;
/** `ps` pads each row to about 300 bytes. */
const LARGEST_TABLES_BYTES = 2 * GiB;
const LONGEST_QUOTE = 300;
const DOCUMENTS = /^[ \t]*(?:[{[]|(?:apiVersion|kind): )/m;
const SOURCES =
  "a process table, kubectl top pod --containers, PodMetrics, a kubelet's /stats/summary, or Prometheus text or query JSON";

const podNameSchema = z.looseObject({ name: z.string(), namespace: z.string().optional() });
const amount = z
  .number()
  .min(0)
  .nullish()
  .transform((figure) => figure ?? undefined);
const statisticsSchema = z.looseObject({
  name: z.string().optional(),
  cpu: z.looseObject({ usageNanoCores: amount }).optional(),
  memory: z.looseObject({ workingSetBytes: amount, rssBytes: amount }).optional(),
  swap: z.looseObject({ swapUsageBytes: amount }).optional(),
});
const containerStatisticsSchema = statisticsSchema.required({ name: true });
const nodeStatisticsSchema = statisticsSchema.extend({
  nodeName: z.string(),
  systemContainers: z.array(statisticsSchema).nullish(),
});
const metricsSchema = z.looseObject({
  name: z.string(),
  usage: z.looseObject({ memory: bytesSchema, cpu: millicoresSchema.optional() }),
});

/** The file's contents decide its format. Process tables, Prometheus text and JSON are streamed. */
export async function readUsageFile(path: string, signal?: AbortSignal): Promise<UsageFile> {
  const { name, chunks } = openInput(path, LARGEST_TABLES_BYTES, signal);
  const rest = chunks[Symbol.asyncIterator]();
  let head = "";
  let next = await rest.next();
  for (; !next.done && head.length < HEAD_LENGTH; next = await rest.next()) head += next.value;
  let tail = head;
  const [isPrometheus, hasTopHeader] = [PROMETHEUS_TEXT.test(head), head.includes("MEMORY(bytes)")];
  const isTable = !isPrometheus && !hasTopHeader && !/^\s*(\{|\[\s*\{)/.test(head) && PROCESS_TABLE.test(head);
  const requireWithinLimit = (bytes: number): void => {
    if (!isTable && bytes > LARGEST_FILE_BYTES)
      throw refusal([`${name}: cannot read it: it is larger than ${formatBytes(LARGEST_FILE_BYTES)}`]);
  };
  if (path !== STANDARD_INPUT) requireWithinLimit(statSync(path).size);
  async function* all(): AsyncGenerator<string> {
    yield head;
    for (let length = head.length; !next.done; next = await rest.next()) {
      length += next.value.length;
      requireWithinLimit(length);
      tail = tail.slice(-KiB) + next.value;
      yield next.value;
    }
  }

  if (isTable) return { file: name, rows: [], tables: await readProcessTables(all(), name) };
  if (isPrometheus) return readPrometheusText(all(), name);
  const isTop = hasTopHeader || !DOCUMENTS.test(head);
  const usage = isTop
    ? { file: name, rows: parseTopOutput(await readAll(all()), name) }
    : await readUsageDocuments({ name, chunks: all() });
  if (/\bmemory: \d+[kMGT]?$/.test(tail))
    throw refusal([`${name}: the file may be cut short in its last number. If the file is whole, add a line end`]);
  if (usage.rows.length === 0) throw refusal([`${name}: this lists no container. Give ${SOURCES}`]);
  return usage;
}

async function readUsageDocuments(input: Input): Promise<UsageFile> {
  const file = input.name;
  const series = new SeriesCollector();
  const takeSeries = (value: unknown): unknown =>
    valueAt(value, ["metric"]) === undefined ? value : series.addFromAnswer(value, file);
  const documents = await readDocuments(input, () => {}, { trim: takeSeries });

  const rows: UsageRow[][] = [];
  const systemBytes = new Map<string, number>();
  for (const document of documents) {
    if (isAnswer(document)) {
      requireWholeAnswer(document);
      for (const { value } of document.at("data", "result").items())
        if (value !== undefined) series.addFromAnswer(value, file);
    } else if (document.at("node", "nodeName").value !== undefined) {
      rows.push(document.at("pods").items().flatMap(rowsOfStatistics));
      const { nodeName, memory, systemContainers } = document.at("node").parse(nodeStatisticsSchema);
      const podsBytes = systemContainers?.find(({ name }) => name === "pods")?.memory?.workingSetBytes;
      const bytes = Number(memory?.workingSetBytes) - Number(podsBytes);
      if (bytes > 0) systemBytes.set(nodeName, bytes);
    } else rows.push(listPodMetrics(document).flatMap(rowsOfPodMetrics));
  }
  const answers = documents.some(isAnswer) ? requireContainers(series, file) : undefined;
  for (const [node, bytes] of answers?.systemBytes ?? []) systemBytes.set(node, bytes);
  return { file, rows: [...rows.flat(), ...(answers?.rows ?? [])], ...(systemBytes.size > 0 && { systemBytes }) };
}

function isAnswer(document: Field): boolean {
  return (document.at("data", "resultType").value ?? document.at("errorType").value) !== undefined;
}

function requireWholeAnswer(answer: Field): void {
  const fault =
    answer.at("status").value === "error"
      ? "Prometheus answered with an error, and no usage"
      : describePartialAnswer(answer, (text) => JSON.stringify(text.slice(0, LONGEST_QUOTE)));
  if (fault) throw refusal([`${answer.place}: ${fault}`]);
}

function listPodMetrics(document: Field): Field[] {
  if (Array.isArray(document.value)) return document.items();
  if (document.at("items").value === undefined) return [document];
  if (document.at("metadata", "continue").value)
    throw refusal([`${document.place}: this is one page of a longer list. Save it again, without a limit`]);
  // kubectl writes a list's kind after its items.
  if (document.at("apiVersion").value && !document.at("kind").value)
    throw refusal([`${document.place}: this list has no kind, so it may be cut short. Save the whole list again`]);
  return document.at("items").items();
}

export function rowsOfPodMetrics(metrics: Field): UsageRow[] {
  if (metrics.at("containers").value === undefined)
    throw refusal([`${metrics.place}: this is not the memory usage of containers. Give ${SOURCES}`]);
  const { name: pod, namespace } = metrics.at("metadata").parse(podNameSchema);
  return metrics
    .at("containers")
    .items()
    .map((field) => {
      const { name: container, usage } = field.parse(metricsSchema);
      return { namespace, pod, container, field, figures: { workingSet: usage.memory, cpuMillicores: usage.cpu } };
    });
}

/** /stats/summary counts the processes of a whole pod, so its count is not used. */
function rowsOfStatistics(statistics: Field): UsageRow[] {
  const { name: pod, namespace } = statistics.at("podRef").parse(podNameSchema);
  return statistics
    .at("containers")
    .items()
    .map((field) => {
      const { name: container, cpu, memory, swap } = field.parse(containerStatisticsSchema);
      const figures = withoutFalseZeros({
        workingSet: memory?.workingSetBytes,
        rss: memory?.rssBytes,
        swap: swap?.swapUsageBytes,
        cpuMillicores: cpu?.usageNanoCores && Math.ceil(cpu.usageNanoCores / 1e6),
      });
      return { namespace, pod, container, field, figures };
    });
}
