import { stringify } from "yaml";
import { predict } from "../../src/index.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { temporaryFile } from "./cli.ts";
import { workloadFile } from "./workloads.ts";

/** What `kubectl top pod --containers` would print for sizes by container id. */
export function topFile(sizes) {
  const lines = Object.entries(sizes).map(([id, size]) => `${id.replace("/", " ")} 1m ${size}\n`);
  return temporaryFile("top.txt", lines.join(""));
}

export function nodeObject(memory, status = {}) {
  return { kind: "Node", metadata: { name: "n" }, status: { capacity: { memory }, ...status } };
}

/** A workload file's fields, or a list of manifests in which an object with no kind is a Pod. */
export async function load(input, options = {}) {
  if (!Array.isArray(input)) return (await loadWorkloads([workloadFile(input)], options, () => {}))[0];
  const items = input.map((object) => ({ kind: "Pod", ...object }));
  const manifests = [temporaryFile("objects.yaml", stringify({ kind: "List", items }))];
  return (await loadWorkloads([], { manifests, ...options }, () => {}))[0];
}

export async function underLegacy(input, options = {}) {
  const { predictions, ...rest } = predict(await load(input, options), { formulas: ["legacy"] });
  const adjs = Object.fromEntries(predictions[0].containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
  return { ...rest, ...predictions[0], adjs };
}
