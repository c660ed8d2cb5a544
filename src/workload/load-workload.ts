import { findShipped } from "../input/shipped.ts";
import { readYamlFile, refusal } from "../input/yaml-file.ts";
import { singleProcess, type Usage, type Workload } from "../model/workload.ts";
import { toPod } from "./pod-schema.ts";
import { findWorkloadMistakes } from "./workload-mistakes.ts";
import { type WorkloadFile, workloadSchema } from "./workload-schema.ts";

/** Takes a shipped name or a file. */
export async function loadWorkload(choice: string): Promise<Workload> {
  const { name, path } = findShipped("workload", choice);
  const document = await readYamlFile(path);
  const workload = toWorkload(document.parse(workloadSchema), name, document.locate(["node", "memory"]));
  const mistakes = findWorkloadMistakes(workload);
  if (mistakes.length > 0) throw refusal(mistakes.map((mistake) => document.describe(mistake)));
  return workload;
}

function toWorkload(file: WorkloadFile, fileName: string, nodeMemorySource: string): Workload {
  return {
    name: file.name ?? fileName,
    description: file.description ?? "",
    nodeMemoryBytes: file.node.memory,
    nodeMemorySource,
    domain: "node",
    groupKill: true,
    pressure: "sudden",
    outside: [],
    pinnedFormulas: new Map(),
    pods: file.pods.map(({ metadata, spec }) => toPod(metadata.name, spec)),
    usage: new Map(Object.entries(file.usage ?? {}).map(([id, usage]) => [id, toUsage(usage)])),
    ...(file.expect && Object.keys(file.expect).length > 0 && { expect: file.expect }),
  };
}

function toUsage(usage: NonNullable<WorkloadFile["usage"]>[string]): Usage {
  if (typeof usage === "number") return singleProcess(usage);
  const { memory, burstTo = memory, processes: count = 1 } = usage;
  return { processes: [{ count, bytes: Math.floor(memory / count), burstBytes: Math.floor(burstTo / count) }] };
}
