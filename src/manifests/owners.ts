import type { PodSource } from "./pod-source.ts";

export type Owner = PodSource["owners"][number];

/**
 * A Deployment's ReplicaSet ends in a hash, a CronJob's Job in a minute count, and other children in a revision number.
 * Any other ending, such as a word or a date, is part of the name.
 */
const PARENTS = new Map([
  ["ReplicaSet", { kinds: ["Deployment", "Rollout"], ending: /-(?![a-z]*[aeiou][a-z]{3,}$)[^-]+$/ }],
  ["Job", { kinds: ["CronJob"], ending: /-(?!20)\d{8,}$/ }],
  ["ReplicationController", { kinds: ["DeploymentConfig"], ending: /-\d+$/ }],
]);

/**
 * A Pod's owners. Each is followed by the objects that may own it in turn. A static pod's owner is its Node, which is
 * left out.
 */
export function ownersOf({ owners, labels }: PodSource): Owner[] {
  // Only this label links a pod to its Knative Service, since the pod's owners lead only to the Service's revision.
  const service = labels["serving.knative.dev/service"];
  return [...owners, ...(service ? [{ kind: "Service", name: service }] : [])]
    .filter(({ kind }) => kind !== "Node")
    .flatMap((owner: Owner) => {
      const { kinds = [], ending = /^$/ } = PARENTS.get(owner.kind) ?? {};
      const name = owner.name.replace(ending, "");
      return [owner, ...(name === owner.name || owner.isUnowned ? [] : kinds.map((kind) => ({ kind, name })))];
    });
}

/** The object that a user would edit to change the source's pods. For a Pod with no owner, that is the Pod itself. */
export function topOwnerOf(source: PodSource): Owner {
  const { kind, identity, labels } = source;
  const own = { kind, name: identity.name };
  if (kind !== "Pod") return own;
  // Only this label tells a Rollout's ReplicaSet from a Deployment's.
  const isOfRollout = "rollouts-pod-template-hash" in labels;
  return ownersOf(source).findLast((owner) => owner.kind !== "Rollout" || isOfRollout) ?? own;
}

export function markUnowned(sources: readonly PodSource[]): void {
  const unowned = new Set(
    sources
      .filter(({ kind, identity, owners }) => PARENTS.has(kind) && identity.uid && owners.length === 0)
      .map(({ kind, identity }) => `${identity.namespace}/${kind}/${identity.name}`),
  );
  if (unowned.size === 0) return;
  for (const { owners, identity } of sources)
    for (const owner of owners) owner.isUnowned = unowned.has(`${identity.namespace}/${owner.kind}/${owner.name}`);
}

/** An operator's object may give several sources, each with a name of its own. */
export function objectNameOf({ field, identity }: PodSource): string {
  return String(field.at("metadata", "name").value ?? identity.name);
}
