import type { Diagnostics } from "../input/diagnostics.ts";
import { groupBy } from "../util/group-by.ts";
import { listSome } from "../util/spelling.ts";
import { plural } from "../util/text.ts";
import { type NodeObject, selectsNode } from "./node-object.ts";
import { objectNameOf, topOwnerOf } from "./owners.ts";
import type { PodSource } from "./pod-source.ts";
import { findIdleHookReason } from "./skip-reason.ts";
import { containerNamesOf, withTemplate } from "./with-template.ts";

/**
 * Applies the templates of rendered controllers, which have no uid, to their running pods. The pods keep their nodes
 * and names, and so their measured usage. A controller stays in the result if it has no running pod, or if it would
 * move one to another node.
 */
export function layOverRunningPods(
  { sources, nodes }: { sources: PodSource[]; nodes: ReadonlyMap<string, NodeObject> },
  diagnostics: Diagnostics,
): PodSource[] {
  const running = sources.filter((source) => isOnNode(source) && (source.phase ?? "Running") === "Running");
  // Deploying a hook that does not run changes nothing, so a running Pod of that hook is kept.
  const rendered = sources.filter(
    (one) =>
      !isOnNode(one) && !one.identity.uid && !one.phase && one.owners.length === 0 && !findIdleHookReason(one.field),
  );
  if (rendered.length === 0) return sources;
  const priorities = new Map(
    running.flatMap(({ pod, unknownPriorityClass }) =>
      unknownPriorityClass ? [] : [[pod.priorityClassName, pod.priority]],
    ),
  );
  const dumped = [...running, ...sources.filter(({ kind, identity }) => kind !== "Pod" && identity.uid)];
  const ownerOf = (source: PodSource): string => {
    const { kind, name } = topOwnerOf(source);
    return `${kind}/${name}`;
  };
  // A template with no namespace looks up its pods under the empty namespace.
  const byOwner = new Map([
    ...groupBy(dumped, (source) => `${source.identity.namespace ?? "default"}/${ownerOf(source)}`),
    ...groupBy(dumped, (source) => `/${ownerOf(source)}`),
  ]);
  const replaced = new Map<PodSource, PodSource | undefined>();
  const keptContainers = new Set<string>();
  for (const source of rendered) {
    const template = withKnownPriority(source, priorities);
    const {
      kind,
      identity: { name },
      count,
      skipReason,
    } = template;
    const inCluster = findInCluster(template, byOwner, diagnostics);
    const [pods, earlier] = [inCluster.filter(isOnNode), inCluster.find((one) => !isOnNode(one))];
    const stays =
      count > 0 &&
      // Pods for Windows stay, since they may be the only sign of their node's system.
      (!skipReason || pods.every(({ system }) => system === "windows")) &&
      pods.every(({ identity }) => selectsNode(template, nodes.get(identity.nodeName ?? "")));
    const inTemplate = containerNamesOf(template.pod);
    for (const pod of pods) {
      if (replaced.has(pod)) diagnostics.refuse(source.field, `there is already a ${kind} ${name}`);
      const next = stays ? withTemplate(pod, template, earlier) : undefined;
      replaced.set(pod, next);
      for (const one of earlier ? [] : (next?.pod.containers ?? []))
        if (!inTemplate.has(one.name)) keptContainers.add(`${name}/${one.name}`);
    }
    const [moved] = count > 0 ? pods : [];
    const before = moved && {
      identity: { ...template.identity, namespace: moved.identity.namespace },
      beforeChange: moved.pod,
      labelsBeforeChange: moved.labels,
    };
    replaced.set(source, stays && pods.length > 0 ? undefined : { ...template, ...before });
    if (stays && count > pods.length && pods.length > 0)
      diagnostics.note(
        `warning: ${kind} ${name} asks for ${count} replicas. Only the ${pods.length} that already have a node are counted`,
      );
  }
  const count = [...replaced].filter(([source, next]) => isOnNode(source) && next).length;
  if (count > 0) diagnostics.note(`The manifests' templates are applied to ${plural(count, "pod")}`);
  if (keptContainers.size > 0)
    diagnostics.note(
      `warning: the new templates lack these running containers: ${listSome([...keptContainers])}. oomlab keeps them, because a webhook may add them. Add the controllers to the dump, so that oomlab can tell whether the templates remove them`,
    );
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

/** Finds a template's running pods, and the cluster's own copy of its controller. */
function findInCluster(
  template: PodSource,
  byOwner: ReadonlyMap<string, PodSource[]>,
  diagnostics: Diagnostics,
): PodSource[] {
  const { kind, identity, field } = template;
  const name = objectNameOf(template);
  const pods = (byOwner.get(`${identity.namespace ?? ""}/${kind}/${name}`) ?? []).filter(
    // An operator's object has a template for each group of pods.
    (pod) => name === identity.name || pod.identity.name.startsWith(identity.name),
  );
  const namespaces = [...new Set(pods.map((pod) => pod.identity.namespace))];
  if (namespaces.length > 1)
    diagnostics.refuse(
      field.at("metadata"),
      `${namespaces.join(" and ")} each have a ${kind} ${name}; give its namespace`,
    );
  return pods;
}
