import type { Diagnostics } from "../input/diagnostics.ts";
import type { Pod } from "../kubernetes/pod.ts";
import { sum } from "../util/numbers.ts";
import type { PodIdentity, PodSource } from "./pod-source.ts";

const MOST_PODS = 5000;

export interface NamedPod {
  /** Its name is unique, so it may differ from the identity's. */
  pod: Pod;
  identity: PodIdentity;
  source: PodSource;
}

/** One pod for each replica. Names that collide gain their namespace, and then their kind. */
export function namePods(sources: readonly PodSource[], diagnostics: Diagnostics): NamedPod[] {
  const total = sum(sources.map(({ count }) => count));
  if (total > MOST_PODS) {
    const { field } = sources.reduce((most, source) => (source.count > most.count ? source : most));
    diagnostics.refuse(field, `there are ${total} pods in all, and at most ${MOST_PODS} can be read`);
    throw diagnostics.refusal();
  }
  const pods = withoutRepeats(sources, diagnostics).flatMap(replicasOf);
  const byNamespace = qualify(pods, ({ identity }) => identity.namespace ?? "default");
  const named = qualify(byNamespace, ({ source }) => source.kind.toLowerCase());
  const seen = new Set<string>();
  for (const { pod, source } of named) {
    if (seen.has(pod.name))
      diagnostics.refuse(source.field.at("metadata", "name"), `there is already a pod ${pod.name}`);
    seen.add(pod.name);
  }
  return named;
}

function withoutRepeats(sources: readonly PodSource[], diagnostics: Diagnostics): PodSource[] {
  const seen = new Set<string>();
  return sources.filter(({ kind, identity: { name, namespace = "default" }, field }) => {
    const key = `${namespace}/${kind}/${name}`;
    if (!seen.has(key)) return seen.add(key);
    diagnostics.refuse(field.at("metadata", "name"), `there is already a ${kind} ${name}`);
    return false;
  });
}

function replicasOf(source: PodSource): NamedPod[] {
  const { pod, identity, kind, count, firstOrdinal } = source;
  return Array.from({ length: count }, (_, index) => {
    const name = count > 1 || kind === "StatefulSet" ? `${pod.name}-${firstOrdinal + index}` : pod.name;
    return { pod: { ...pod, name }, identity: { ...identity, name }, source };
  });
}

/** Adds the suffix only to those names that it makes distinct. */
function qualify(pods: readonly NamedPod[], suffixOf: (pod: NamedPod) => string): NamedPod[] {
  const suffixes = new Map<string, Set<string>>();
  for (const one of pods)
    suffixes.set(one.pod.name, (suffixes.get(one.pod.name) ?? new Set<string>()).add(suffixOf(one)));
  return pods.map((one) =>
    suffixes.get(one.pod.name)?.size === 1
      ? one
      : { ...one, pod: { ...one.pod, name: `${one.pod.name}.${suffixOf(one)}` } },
  );
}
