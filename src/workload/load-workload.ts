import { dirname, isAbsolute, join, parse } from "node:path";
import { InputError } from "../errors.ts";
import { type Field, fieldAt } from "../input/field.ts";
import { Findings, type Say } from "../input/findings.ts";
import { findShipped } from "../input/shipped.ts";
import { STANDARD_INPUT } from "../input/text-file.ts";
import { parseYamlFile, readYamlFile } from "../input/yaml-file.ts";
import type { Pressure, Workload } from "../model/workload.ts";
import { checkExpectation } from "./expect-mistakes.ts";
import { gatherUsage, listReplicas } from "./gather-usage.ts";
import { checkLimits } from "./limit-mistakes.ts";
import { readNodeSettings } from "./node-settings.ts";
import { readPinnedFormulas } from "./pinned-formulas.ts";
import { readPods } from "./read-pods.ts";
import { readProcesses } from "./read-usage.ts";
import type { UsageOption } from "./usage-option.ts";
import { outlineSchema } from "./workload-schema.ts";

/** What the command line says. It wins over a file. */
export interface Overrides {
  node?: string;
  usage?: UsageOption;
  nodeMemory?: number;
  pressure?: Pressure;
}

interface Origin {
  name: string;
  document: Field;
  findManifest(path: string): string;
}

/** Takes a shipped name or a file, as it stands and without its warnings. */
export function loadWorkload(choice: string): Promise<Workload> {
  return loadWorkloadWith(choice, {}, () => {});
}

export async function loadWorkloadWith(choice: string, overrides: Overrides, say: Say): Promise<Workload> {
  const { name, path } = findShipped("workload", choice);
  const document = await readYamlFile(path);
  if (document.at("kind").value !== undefined && document.at("apiVersion").value !== undefined) {
    throw new InputError(`${path}: this is a Kubernetes manifest, not a workload; use --manifests ${path}`);
  }
  const findManifest = (file: string): string => (isAbsolute(file) ? file : join(dirname(path), file));
  return toWorkload({ name, document, findManifest }, overrides, say);
}

/** A workload that oomlab itself has written, read as a user's would be. */
export function parseWorkload(text: string, name: string): Promise<Workload> {
  return toWorkload({ name, document: parseYamlFile(text, name), findManifest: (file) => file }, {}, () => {});
}

/** A workload of nothing but manifests, named after the first. */
export function loadManifests(paths: readonly string[], overrides: Overrides, say: Say): Promise<Workload> {
  const [first = STANDARD_INPUT] = paths;
  const name = first === STANDARD_INPUT ? "manifests" : parse(first).name;
  const document = fieldAt("--manifests", { manifests: paths });
  return toWorkload({ name, document, findManifest: (file) => file }, overrides, say);
}

async function toWorkload({ name, document, findManifest }: Origin, overrides: Overrides, say: Say): Promise<Workload> {
  const findings = new Findings(say);
  const outline = findings.parse(document, outlineSchema);
  if (!outline) throw findings.refusal();
  const manifestPaths = (outline.manifests ?? []).map(findManifest);
  const nodePods = await readPods(document.at("pods").items(), manifestPaths, overrides.node, findings);
  if (nodePods.containerIds.length === 0 && nodePods.unreadable.length === 0) {
    if (outline.manifests) findings.refuse(document.at("manifests"), "there is no running pod in them");
    else findings.refuse(document.at("pods"), "give at least one pod, here or through manifests");
    nodePods.unreadable.push("");
  }
  const node = readNodeSettings(outline, document, overrides.nodeMemory, nodePods, findings);

  const mistakesBeforeUsage = findings.mistakeCount;
  const { stated, processCounts } = gatherUsage(
    document.at("usage"),
    overrides.usage ?? { typed: [], tables: [] },
    nodePods,
    findings,
  );
  const isUsageWhole = findings.mistakeCount === mistakesBeforeUsage && nodePods.unreadable.length === 0;
  const { overruns } = checkLimits(nodePods.pods, stated, node.domain, findings);
  if (node.domain === "container" && isUsageWhole && !overruns)
    findings.refuse(document.at("domain"), "container needs a container whose burstTo is above its own memory limit");

  const outside = readProcesses(document.at("outside"), findings);
  if (outside.length > 0 && node.domain !== "node")
    findings.refuse(document.at("outside"), `these compete only with domain: node, not ${node.domain}`);
  const pinnedFormulas = readPinnedFormulas(document.at("formulas"), nodePods, findings);
  const expect = outline.expect ?? {};
  checkExpectation(expect, document, nodePods, stated, findings);
  if (findings.mistakeCount > 0) throw findings.refusal();

  return {
    name: outline.name ?? name,
    description: outline.description ?? "",
    ...node,
    pressure: overrides.pressure ?? outline.pressure ?? "sudden",
    pods: nodePods.pods.map(({ pod }) => pod),
    usage: new Map([...stated].flatMap(([id, { usage }]) => (usage ? [[id, usage] as const] : []))),
    processCounts,
    replicas: listReplicas(nodePods),
    unknownPriorityClasses: [...new Set(nodePods.pods.flatMap(({ source }) => source.unknownPriorityClass ?? []))],
    outside,
    pinnedFormulas,
    ...(Object.keys(expect).length > 0 && { expect }),
  };
}
