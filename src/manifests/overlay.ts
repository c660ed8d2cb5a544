import type { Diagnostics } from "../input/diagnostics.ts";
import type { Container, Pod } from "../kubernetes/pod.ts";
import { HIGHEST_USER_PRIORITY } from "../kubernetes/pod.ts";
import { groupBy } from "../util/group-by.ts";
import { plural } from "../util/text.ts";
import { objectNameOf } from "./choose-pods.ts";
import { topOwnerOf } from "./owners.ts";
import type { PodSource } from "./pod-source.ts";

/**
 * Gives running pods the templates of the controllers that no cluster has seen yet, which have no uid. The pods keep
 * their nodes and names, and so their measured usage. Those controllers that have no such pods stay.
 */
export function layOverRunningPods(sources: readonly PodSource[], diagnostics: Diagnostics): PodSource[] {
  const running = sources.filter(isOnNode);
  const rendered = sources.filter(
    (one) => !isOnNode(one) && !one.identity.uid && !one.phase && one.owners.length === 0,
  );
  if (rendered.length === 0) return [...sources];
  const priorities = new Map(
    running.flatMap(({ pod, unknownPriorityClass }) =>
      unknownPriorityClass ? [] : [[pod.priorityClassName, pod.priority]],
    ),
  );
  const byOwner = groupBy(running, (source) => Object.values(topOwnerOf(source)).join("/"));
  const replaced = new Map<PodSource, PodSource | undefined>();
  for (const source of rendered) {
    const template = withKnownPriority(source, priorities);
    const pods = findPodsOf(template, byOwner, diagnostics);
    const isRemoved = template.count === 0 || template.skipReason !== undefined;
    for (const pod of pods) {
      if (replaced.has(pod))
        diagnostics.refuse(source.field, `there is already a ${source.kind} ${source.identity.name}`);
      replaced.set(pod, isRemoved ? undefined : withTemplate(pod, template));
    }
    replaced.set(source, pods.length > 0 ? undefined : template);
    if (template.count > pods.length && pods.length > 0)
      diagnostics.note(
        `warning: ${source.kind} ${source.identity.name} asks for ${template.count} replicas, and only the ${pods.length} with a node are audited`,
      );
  }
  const count = [...replaced.keys()].filter(isOnNode).length;
  if (count > 0) diagnostics.note(`The manifests' templates are laid over ${plural(count, "pod")}`);
  return sources.flatMap((source) => (replaced.has(source) ? (replaced.get(source) ?? []) : source));
}

function isOnNode({ kind, identity }: PodSource): boolean {
  return kind === "Pod" && identity.nodeName !== undefined;
}

/** A pod in the cluster shows its PriorityClass's value. */
function withKnownPriority(source: PodSource, priorities: ReadonlyMap<string | undefined, number>): PodSource {
  const priority = source.unknownPriorityClass && priorities.get(source.unknownPriorityClass);
  return typeof priority === "number"
    ? { ...source, pod: { ...source.pod, priority }, unknownPriorityClass: undefined }
    : source;
}

function findPodsOf(
  template: PodSource,
  byOwner: ReadonlyMap<string, PodSource[]>,
  diagnostics: Diagnostics,
): PodSource[] {
  const { kind, identity, field } = template;
  const name = objectNameOf(template);
  const pods = (byOwner.get(`${kind}/${name}`) ?? []).filter(
    (pod) =>
      (!identity.namespace || identity.namespace === (pod.identity.namespace ?? "default")) &&
      // An operator's object has a template for each group of pods.
      (name === identity.name || pod.identity.name.startsWith(identity.name)),
  );
  const namespaces = [...new Set(pods.map((pod) => pod.identity.namespace))];
  if (namespaces.length > 1)
    diagnostics.refuse(
      field.at("metadata"),
      `${namespaces.join(" and ")} each have a ${kind} ${name}; give its namespace`,
    );
  return pods;
}

function withTemplate(running: PodSource, template: PodSource): PodSource {
  const present = new Map(running.pod.containers.map((container) => [container.name, container]));
  const hasDefaults = running.field.at("metadata", "annotations", "kubernetes.io/limit-ranger").value !== undefined;
  const stated = template.pod.containers.map((container): Container => {
    const old = present.get(container.name);
    const { requests, limits } = container.resources;
    const defaults = hasDefaults ? old?.resources : undefined;
    return {
      ...old,
      ...container,
      resources: { requests: { ...defaults?.requests, ...requests }, limits: { ...defaults?.limits, ...limits } },
    };
  });
  // A webhook may have added these, so only one that takes another's place shows that a container is gone.
  const isRenamed = stated.every(({ name, role }) => role !== "regular" || !present.has(name));
  const unstated = running.pod.containers.filter(
    ({ name, role }) => !stated.some((one) => one.name === name) && !(isRenamed && role === "regular"),
  );
  const isRegular = ({ role }: Container): number => Number(role === "regular");
  const pod: Pod = {
    ...template.pod,
    name: running.pod.name,
    overheadMemoryBytes: template.pod.overheadMemoryBytes ?? running.pod.overheadMemoryBytes,
    // With no class, the pod's priority may be that of the cluster's default one.
    priority: template.pod.priorityClassName
      ? template.pod.priority
      : template.pod.priority || Math.min(running.pod.priority, HIGHEST_USER_PRIORITY),
    containers: [...unstated, ...stated].sort((a, b) => isRegular(a) - isRegular(b)),
  };
  return {
    ...running,
    pod,
    specField: template.specField,
    labels: { ...running.labels, ...template.labels },
    statedQos: undefined,
    unknownPriorityClass: template.unknownPriorityClass,
  };
}
