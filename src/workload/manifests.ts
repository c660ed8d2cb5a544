import type { Field } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import { readContainerDefaults } from "./limit-ranges.ts";
import type { ManifestObject } from "./manifest-objects.ts";
import { CONTROLLER_KINDS, nodeSchema, priorityClassSchema } from "./object-schemas.ts";
import { type PodSource, type Priorities, readPodSource } from "./pod-source.ts";

export interface NodeSize {
  bytes: number;
  field: Field;
}

export interface Manifests {
  /** Of every node and in every phase. */
  sources: PodSource[];
  /** By name. A Node that was written by hand may have no size. */
  nodes: ReadonlyMap<string, NodeSize | undefined>;
  priorities: Priorities;
  /** Objects that have mistakes, and so gave no pod. */
  unreadable: Field[];
  /** The kind of each object that is of no use here. */
  otherKinds: string[];
  /** Those of their kinds that have a pod template. */
  unreadControllers: string[];
}

export function toManifests(objects: readonly ManifestObject[], findings: Findings): Manifests {
  const priorities = readPriorities(objects, findings);
  const containerDefaults = readContainerDefaults(objects, findings);
  const nodes = new Map<string, NodeSize | undefined>();
  const manifests: Manifests = {
    sources: [],
    nodes,
    priorities,
    unreadable: [],
    otherKinds: [],
    unreadControllers: [],
  };
  for (const object of objects) {
    const { kind, field } = object;
    if (kind === "Pod" || CONTROLLER_KINDS.has(kind)) {
      const source = readPodSource(object, { priorities, containerDefaults }, findings);
      if (source) manifests.sources.push(source);
      else manifests.unreadable.push(field);
    } else if (kind === "Node") {
      const node = findings.parse(field, nodeSchema);
      const bytes = node?.status?.capacity?.memory;
      const size = bytes === undefined ? undefined : { bytes, field: field.at("status", "capacity", "memory") };
      if (node) nodes.set(node.metadata.name, size);
    } else if (kind !== "PriorityClass" && kind !== "LimitRange") {
      manifests.otherKinds.push(kind);
      const hasPods = field.at("spec", "template", "spec", "containers").items().length > 0;
      if (hasPods && !manifests.unreadControllers.includes(kind)) manifests.unreadControllers.push(kind);
    }
  }
  return manifests;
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
