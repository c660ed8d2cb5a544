import { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { valueAt } from "../input/field.ts";
import { groupBy } from "../util/group-by.ts";
import { readContainerDefaults } from "./limit-ranges.ts";
import type { ManifestObject } from "./manifest-objects.ts";
import { type NodeObject, readNode } from "./node-object.ts";
import { CONTROLLER_KINDS, priorityClassSchema, runtimeClassSchema } from "./object-schemas.ts";
import { listScaledDown, podGroupsOf, seemsToMakePods } from "./operators.ts";
import { layOverRunningPods } from "./overlay.ts";
import { markUnowned } from "./owners.ts";
import { type Admission, type PodSource, type Priorities, readPodSource } from "./pod-source.ts";
import { type ReadOptions, readObjects } from "./read-objects.ts";
import { matchTables } from "./usage/match-tables.ts";
import type { UsageOption } from "./usage/usage-option.ts";
import { listWindowsRuntimes } from "./windows.ts";

/** Manifests or a dump, read once. `podsOn` takes one node out of it. */
export interface ClusterState {
  /** The pods of every node and in every phase. Rendered templates are already applied to their running pods. */
  sources: PodSource[];
  /** By name. */
  nodes: Map<string, NodeObject>;
  /** Each measurement records the file or option that gave it. */
  usage: UsageOption;
  /** NAMESPACE/KIND/NAME of each controller whose requests a VerticalPodAutoscaler sets. */
  autoscaled: Set<string>;
  /** Pods and Nodes with mistakes. Each affects only its own node. */
  faultyObjects: FaultyObject[];
  /** False if a file could not be read, so that any pod may be missing. */
  isWhole: boolean;
  /** The kind of each object that is of no use here. */
  otherKinds: string[];
  /** The unread objects that will create pods which the input lacks, as KIND NAME. */
  unreadControllers: string[];
}

export interface FaultyObject {
  nodeName: string | undefined;
  mistakes: string[];
  /** The object's name, if the mistakes made the whole object unreadable. It is empty if even the name is unknown. */
  lostName: string | undefined;
}

export interface ClusterInput extends ReadOptions {
  paths: readonly string[];
  /** Pods that are written in a workload file. */
  inline?: readonly Field[];
  /** From an API server. */
  live?: readonly ManifestObject[];
  usage?: UsageOption;
}

const ADMISSION_KINDS = ["PriorityClass", "LimitRange", "RuntimeClass"];

export async function readClusterState(
  { paths, inline = [], live = [], usage = { typed: [], files: [] }, ...options }: ClusterInput,
  diagnostics: Diagnostics,
): Promise<ClusterState> {
  const mistakesBefore = diagnostics.mistakeCount;
  const objects = [
    ...inline.map((field) => ({ kind: "Pod", field })),
    ...live,
    ...(await readObjects(paths, diagnostics, options)),
  ];
  const isWhole = diagnostics.mistakeCount === mistakesBefore;
  const admission = {
    priorities: readPriorities(objects, diagnostics),
    containerDefaults: readContainerDefaults(objects, diagnostics),
    overheadBytes: readOverheads(objects, diagnostics),
    windowsRuntimes: listWindowsRuntimes(objects),
  };
  const state: ClusterState = {
    sources: [],
    nodes: new Map(),
    usage,
    autoscaled: new Set(),
    faultyObjects: [],
    isWhole,
    otherKinds: [],
    unreadControllers: [],
  };
  const byName = groupBy(objects, ({ field }) => textAt(field, "metadata", "name"));
  const scaledDown = listScaledDown(byName);
  const hasDumpedPods = objects.some(({ kind, field }) => kind === "Pod" && textAt(field, "status", "phase"));
  for (const object of objects) {
    const { kind, field } = object;
    const name = textAt(field, "metadata", "name");
    const podGroups = podGroupsOf(object, byName);
    if (podGroups) {
      for (const podGroup of podGroups) addPodSource(state, { ...object, podGroup }, admission, diagnostics);
    } else if (scaledDown.has(object)) {
      state.otherKinds.push(`${kind} (its Rollout scales it down)`);
    } else if (kind === "Pod" || CONTROLLER_KINDS.has(kind)) {
      addPodSource(state, object, admission, diagnostics);
    } else if (kind === "Node") {
      addNode(state, field, diagnostics);
    } else if (kind === "VerticalPodAutoscaler") {
      addAutoscaler(state, field);
    } else if (!ADMISSION_KINDS.includes(kind)) {
      state.otherKinds.push(kind);
      const isInDump = hasDumpedPods && textAt(field, "metadata", "uid");
      if (!isInDump && seemsToMakePods(object)) state.unreadControllers.push(`${kind} ${name}`.trimEnd());
    }
  }
  markUnowned(state.sources);
  const sources = layOverRunningPods(state, diagnostics);
  return { ...state, sources, usage: matchTables(usage, sources, state.nodes, diagnostics) };
}

function addPodSource(
  state: ClusterState,
  object: Parameters<typeof readPodSource>[0],
  admission: Admission,
  diagnostics: Diagnostics,
): void {
  const own = new Diagnostics((warning) => diagnostics.note(warning));
  const source = readPodSource(object, admission, own);
  if (source) state.sources.push(source);
  if (own.mistakeCount === 0) return;
  state.faultyObjects.push({
    nodeName: textAt(object.field, "spec", "nodeName") || undefined,
    mistakes: own.mistakes,
    lostName: source ? undefined : textAt(object.field, "metadata", "name"),
  });
}

function addNode(state: ClusterState, field: Field, diagnostics: Diagnostics): void {
  const own = new Diagnostics((warning) => diagnostics.note(warning));
  const node = readNode(field, own);
  if (node) state.nodes.set(node.name, node);
  if (own.mistakeCount > 0)
    state.faultyObjects.push({
      nodeName: textAt(field, "metadata", "name") || undefined,
      mistakes: own.mistakes,
      lostName: undefined,
    });
}

function addAutoscaler({ autoscaled }: ClusterState, field: Field): void {
  if (textAt(field, "spec", "updatePolicy", "updateMode") === "Off") return;
  const target = ["kind", "name"].map((key) => textAt(field, "spec", "targetRef", key));
  autoscaled.add([textAt(field, "metadata", "namespace") || "default", ...target].join("/"));
}

function textAt(field: Field, ...path: string[]): string {
  const text = valueAt(field.value, path);
  return typeof text === "string" ? text : "";
}

/**
 * Reports the mistakes that affect one node, or all mistakes if no node is given. Returns the name prefixes of the pods
 * that were lost to them.
 */
export function reportMistakesOn(
  { faultyObjects, isWhole }: ClusterState,
  node: string | undefined,
  diagnostics: Diagnostics,
): string[] {
  const own = faultyObjects.filter(({ nodeName = node }) => node === undefined || nodeName === node);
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
