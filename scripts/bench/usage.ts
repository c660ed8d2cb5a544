import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { MiB } from "../../src/util/quantity.ts";
import { seededRandom } from "../../src/util/random.ts";

const METRICS = ["memory_rss", "memory_mapped_file", "memory_swap", "memory_working_set_bytes", "processes"];
/** A week, in steps of 10 minutes. */
const POINTS = 1008;

/** Writes at least `bytes` of usage, for pods named `web-0` and up. */
export async function writeUsage(path: string, format: "range query" | "text", bytes: number): Promise<void> {
  const random = seededRandom(1);
  const sample = (name: string): number => (name === "processes" ? 1 : Math.round((100 + 50 * random()) * MiB));
  const seriesOf = (name: string, pod: number): string => {
    const id = `/kubepods/burstable/pod${String(pod).padStart(36, "0")}/${"c".repeat(64)}`;
    const labels = { container: "app", id, image: "example/web:1", namespace: "shop", pod: `web-${pod}` };
    if (format === "text")
      return `container_${name}{${Object.entries(labels).map(([key, text]) => `${key}="${text}"`)}} ${sample(name)} 1790000000000`;
    const values = Array.from({ length: POINTS }, (_, index) => [1790000000 + 600 * index, String(sample(name))]);
    return JSON.stringify({ metric: { __name__: `container_${name}`, ...labels }, values });
  };
  const [start, separator, end] =
    format === "text" ? ["", "\n", "\n"] : ['{"status":"success","data":{"resultType":"matrix","result":[', ",", "]}}"];
  function* parts(): Generator<string> {
    for (let pod = 0, written = 0; written < bytes; pod += 1) {
      const part = (pod === 0 ? start : separator) + METRICS.map((name) => seriesOf(name, pod)).join(separator);
      written += part.length;
      yield part;
    }
    yield end;
  }
  await pipeline(parts, createWriteStream(path));
}
