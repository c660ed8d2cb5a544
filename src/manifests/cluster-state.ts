import { z } from "zod";
import { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { readContainerDefaults } from "./limit-ranges.ts";
import { type ManifestObject, readObjects } from "./manifest-objects.ts";
import { type NodeObject, readNode } from "./node-object.ts";
import { CONTROLLER_KINDS, priorityClassSchema, runtimeClassSchema } from "./object-schemas.ts";
import { type Admission, type PodSource, type Priorities, readPodSource } from "./pod-source.ts";
import type { UsageOption } from "./usage-option.ts";

/** Manifests or a dump, read once. `podsOn` takes one node out of it. */
export interface ClusterState {
  /** Of every node and in every phase. */
  sources: PodSource[];
  /** By name. */
  nodes: Map<string, NodeObject>;
  /** Each figure knows the file or option that gave it. */
  usage: UsageOption;
  /** They spoil only the node that they are on. */
  faultyPods: FaultyPod[];
  /** False if a file could not be read, so that any pod may be missing. */
  isWhole: boolean;
  /** The kind of each object that is of no use here. */
  otherKinds: string[];
  /** Those of their kinds that have a pod template. */
  unreadControllers: string[];
}

export interface FaultyPod {
  nodeName: string | undefined;
  mistakes: string[];
  /** If the mistakes left nothing of it. Empty where even the name is unknown. */
  lostName: string | undefined;
}

export interface ClusterInput {
  paths: readonly string[];
  /** Pods that stand in a workload file. */
  inline?: readonly Field[];
  usage?: UsageOption;
}

const ADMISSION_KINDS = ["PriorityClass", "LimitRange", "RuntimeClass"];

export async function readClusterState(
  { paths, inline = [], usage = { typed: [], tables: [] } }: ClusterInput,
  diagnostics: Diagnostics,
): Promise<ClusterState> {
  const mistakesBefore = diagnostics.mistakeCount;
  const objects = [...inline.map((field) => ({ kind: "Pod", field })), ...(await readObjects(paths, diagnostics))];
  const isWhole = diagnostics.mistakeCount === mistakesBefore;
  const admission = {
    priorities: readPriorities(objects, diagnostics),
    containerDefaults: readContainerDefaults(objects, diagnostics),
    overheadBytes: readOverheads(objects, diagnostics),
  };
  const state: ClusterState = {
    sources: [],
    nodes: new Map(),
    usage,
    faultyPods: [],
    isWhole,
    otherKinds: [],
    unreadControllers: [],
  };
  for (const object of objects) {
    const { kind, field } = object;
    if (kind === "Pod" || CONTROLLER_KINDS.has(kind)) {
      addPodSource(state, object, admission, diagnostics);
    } else if (kind === "Node") {
      const node = readNode(field, diagnostics);
      if (node) state.nodes.set(node.name, node);
    } else if (!ADMISSION_KINDS.includes(kind)) {
      state.otherKinds.push(kind);
      const hasPods = field.at("spec", "template", "spec", "containers").items().length > 0;
      if (hasPods && !state.unreadControllers.includes(kind)) state.unreadControllers.push(kind);
    }
  }
  return state;
}

function addPodSource(
  state: ClusterState,
  object: ManifestObject,
  admission: Admission,
  diagnostics: Diagnostics,
): void {
  const own = new Diagnostics((warning) => diagnostics.note(warning));
  const source = readPodSource(object, admission, own);
  if (source) state.sources.push(source);
  if (own.mistakeCount === 0) return;
  const textAt = (...path: string[]): string =>
    z
      .string()
      .catch("")
      .parse(object.field.at(...path).value);
  state.faultyPods.push({
    nodeName: textAt("spec", "nodeName") || undefined,
    mistakes: own.mistakes,
    lostName: source ? undefined : textAt("metadata", "name"),
  });
}

/** Passes on the mistakes that bear on a node, or with none all. Returns how the names of the pods that they lost start. */
export function reportMistakesOn(
  { faultyPods, isWhole }: ClusterState,
  node: string | undefined,
  diagnostics: Diagnostics,
): string[] {
  const own = faultyPods.filter(({ nodeName = node }) => node === undefined || nodeName === node);
  for (const mistake of own.flatMap(({ mistakes }) => mistakes)) diagnostics.add(mistake);
  return isWhole ? own.flatMap(({ lostName }) => lostName ?? []) : [""];
}

function readOverheads(objects: readonly ManifestObject[], diagnostics: Diagnostics): Map<string, number> {
  return new Map(
    objects
      .filter(({ kind }) => kind === "RuntimeClass")
      .flatMap(({ field }) => diagnostics.parse(field, runtimeClassSchema) ?? [])
      .map(({ metadata, overhead }) => [metadata.name, overhead?.podFixed?.memory ?? 0]),
  );
}

function readPriorities(objects: readonly ManifestObject[], diagnostics: Diagnostics): Priorities {
  const byClass = new Map<string, number>();
  const defaults: number[] = [];
  for (const { field } of objects.filter(({ kind }) => kind === "PriorityClass")) {
    const priorityClass = diagnostics.parse(field, priorityClassSchema);
    if (!priorityClass) continue;
    const { metadata, value, globalDefault } = priorityClass;
    if ((byClass.get(metadata.name) ?? value) !== value)
      diagnostics.refuse(field.at("value"), `an earlier PriorityClass ${metadata.name} has another value`);
    byClass.set(metadata.name, value);
    if (globalDefault) defaults.push(value);
  }
  // Of several defaults, the API server takes the lowest.
  return { byClass, globalDefault: defaults.length > 0 ? Math.min(...defaults) : 0 };
}
