import type { Field } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import { readContainerDefaults } from "./limit-ranges.ts";
import type { ManifestObject } from "./manifest-objects.ts";
import { type NodeObject, readNode } from "./node-object.ts";
import { CONTROLLER_KINDS, priorityClassSchema, runtimeClassSchema } from "./object-schemas.ts";
import { type PodSource, type Priorities, readPodSource } from "./pod-source.ts";

export interface Manifests {
  /** Of every node and in every phase. */
  sources: PodSource[];
  /** By name. */
  nodes: ReadonlyMap<string, NodeObject>;
  /** Objects that have mistakes, and so gave no pod. */
  unreadable: Field[];
  /** The kind of each object that is of no use here. */
  otherKinds: string[];
  /** Those of their kinds that have a pod template. */
  unreadControllers: string[];
}

export function toManifests(objects: readonly ManifestObject[], findings: Findings): Manifests {
  const admission = {
    priorities: readPriorities(objects, findings),
    containerDefaults: readContainerDefaults(objects, findings),
    overheadBytes: readOverheads(objects, findings),
  };
  const nodes = new Map<string, NodeObject>();
  const manifests: Manifests = {
    sources: [],
    nodes,
    unreadable: [],
    otherKinds: [],
    unreadControllers: [],
  };
  for (const object of objects) {
    const { kind, field } = object;
    if (kind === "Pod" || CONTROLLER_KINDS.has(kind)) {
      const source = readPodSource(object, admission, findings);
      if (source) manifests.sources.push(source);
      else manifests.unreadable.push(field);
    } else if (kind === "Node") {
      const node = readNode(field, findings);
      if (node) nodes.set(node.name, node);
    } else if (!["PriorityClass", "LimitRange", "RuntimeClass"].includes(kind)) {
      manifests.otherKinds.push(kind);
      const hasPods = field.at("spec", "template", "spec", "containers").items().length > 0;
      if (hasPods && !manifests.unreadControllers.includes(kind)) manifests.unreadControllers.push(kind);
    }
  }
  return manifests;
}

function readOverheads(objects: readonly ManifestObject[], findings: Findings): Map<string, number> {
  return new Map(
    objects
      .filter(({ kind }) => kind === "RuntimeClass")
      .flatMap(({ field }) => findings.parse(field, runtimeClassSchema) ?? [])
      .map(({ metadata, overhead }) => [metadata.name, overhead?.podFixed?.memory ?? 0]),
  );
}

function readPriorities(objects: readonly ManifestObject[], findings: Findings): Priorities {
  const byClass = new Map<string, number>();
  const defaults: number[] = [];
  for (const { field } of objects.filter(({ kind }) => kind === "PriorityClass")) {
    const priorityClass = findings.parse(field, priorityClassSchema);
    if (!priorityClass) continue;
    const { metadata, value, globalDefault } = priorityClass;
    if ((byClass.get(metadata.name) ?? value) !== value)
      findings.refuse(field.at("value"), `an earlier PriorityClass ${metadata.name} has another value`);
    byClass.set(metadata.name, value);
    if (globalDefault) defaults.push(value);
  }
  // Of several defaults, the API server takes the lowest.
  return { byClass, globalDefault: defaults.length > 0 ? Math.min(...defaults) : 0 };
}
