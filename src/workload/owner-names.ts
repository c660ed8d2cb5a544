import { containerId, runningContainers } from "../kubernetes/pod.ts";
import type { NamedPod } from "../manifests/name-pods.ts";
import { ownersOf, topOwnerOf } from "../manifests/owners.ts";
import { groupBy } from "../util/group-by.ts";

/**
 * The pods that each owner's name matches, as NAME and as NAME.NAMESPACE. A pod's own name takes precedence. A name
 * that two owners share matches neither.
 */
export function listPodsByOwner(pods: readonly NamedPod[]): Map<string, NamedPod[]> {
  const podNames = new Set(pods.map(({ pod }) => pod.name));
  const entries = pods.flatMap((one) => {
    const {
      source,
      identity: { namespace = "default" },
    } = one;
    const owners = source.kind === "Pod" ? ownersOf(source) : [{ kind: source.kind, name: source.identity.name }];
    // The kind of a ReplicaSet's parent is unknown, so it is listed under several kinds. Only the first is kept.
    const named = [...groupBy(owners, ({ name }) => name).values()].map(([owner]) => owner);
    return named.flatMap(({ kind, name }) =>
      [name, `${name}.${namespace}`].map((key) => ({ key, owner: `${namespace}/${kind}`, one })),
    );
  });
  return new Map(
    [...groupBy(entries, ({ key }) => key)]
      .filter(([key, alike]) => !podNames.has(key) && alike.every(({ owner }) => owner === alike[0].owner))
      .map(([key, alike]) => [key, alike.map(({ one }) => one)]),
  );
}

/** OWNER/CONTAINER matches that container in each of the owner's pods that runs it. */
export function listContainersByOwner(pods: readonly NamedPod[]): Map<string, string[]> {
  const entries = [...listPodsByOwner(pods)].flatMap(([owner, own]) =>
    own.flatMap(({ pod }) =>
      runningContainers(pod).map((one) => ({ key: `${owner}/${one.name}`, id: containerId(pod, one) })),
    ),
  );
  return new Map([...groupBy(entries, ({ key }) => key)].map(([key, alike]) => [key, alike.map(({ id }) => id)]));
}

/** The ids of each container that several pods of one template run. */
export function listReplicas(pods: readonly NamedPod[]): string[][] {
  const byTemplate = groupBy(pods, ({ source }) => {
    const { kind, name } = topOwnerOf(source);
    return [source.identity.namespace, kind, name, source.templateKey].join("/");
  });
  return [...byTemplate.values()].flatMap((replicas) => {
    const containers =
      replicas.length > 1
        ? replicas.flatMap(({ pod }) => runningContainers(pod).map(({ name }) => ({ name, pod })))
        : [];
    return [...groupBy(containers, ({ name }) => name).values()]
      .filter(({ length }) => length > 1)
      .map((alike) => alike.map((one) => containerId(one.pod, one)));
  });
}
