import type { Findings } from "../input/findings.ts";
import { didYouMean, listSome } from "../input/spelling.ts";
import { asSeenBy, featuresOf, minorOf, OLDEST_CHECKED_MINOR } from "../model/kubelet-version.ts";
import type { Manifests } from "./manifests.ts";
import type { NodeObject } from "./node-object.ts";
import type { PodSource } from "./pod-source.ts";
import { warnAboutPod } from "./pod-warnings.ts";

const MOST_NODES_LISTED = 100;

export interface ChosenPods {
  sources: PodSource[];
  node?: NodeObject;
}

/** What runs on one node. It counts the rest aloud, and throws if it cannot tell which node is meant. */
export function choosePods(manifests: Manifests, wanted: string | undefined, findings: Findings): ChosenPods {
  const nodeName = chooseNode(manifests, wanted, findings);
  const isCovered = coverageOf(manifests.sources);
  const reasonToPass = (source: PodSource): string | undefined => {
    const { kind, phase = "Running", count, identity, idleness } = source;
    if (phase !== "Running") return `Pod (${phase})`;
    if (isCovered(source)) return `${kind} (its pods are already counted)`;
    if (idleness) return `${kind} (${idleness})`;
    if (count === 0) return `${kind} (runs no pod)`;
    return nodeName && identity.nodeName && identity.nodeName !== nodeName ? `${kind} (on another node)` : undefined;
  };
  const [onlyNode] = manifests.nodes.size === 1 ? manifests.nodes.keys() : [];
  const node = manifests.nodes.get(nodeName ?? onlyNode ?? "");
  const sources = asSeenOn(
    node,
    manifests.sources.filter((source) => !reasonToPass(source)),
    findings,
  );
  const reasons = [...manifests.sources.flatMap((source) => reasonToPass(source) ?? []), ...manifests.otherKinds];
  if (reasons.length > 0) findings.note(`Passed over: ${tally(reasons)}`);
  if (manifests.unreadControllers.length > 0 && manifests.sources.every(({ phase }) => phase === undefined)) {
    findings.note(
      `warning: the pods of each ${listSome(manifests.unreadControllers)} are left out; give them as Pods or as a Deployment`,
    );
  }
  const filledIn = sources.filter(({ isFilledIn }) => isFilledIn).map(({ identity }) => identity.name);
  if (filledIn.length > 0) findings.note(`A LimitRange fills in the resources of ${listSome(filledIn)}`);
  for (const source of sources) warnAboutPod(source, findings);

  const named = nodeNamesOf(sources);
  if (named.length > 1)
    findings.note(`warning: pods meant for ${listSome(named)} share one node here; --node NAME chooses one`);
  return { sources, node };
}

function asSeenOn(node: NodeObject | undefined, sources: readonly PodSource[], findings: Findings): PodSource[] {
  const version = node?.kubeletVersion;
  if ((minorOf(version ?? "") ?? OLDEST_CHECKED_MINOR) < OLDEST_CHECKED_MINOR)
    findings.note(
      `warning: the kubelet is ${version}, and its scores are taken to be those of 1.${OLDEST_CHECKED_MINOR}`,
    );
  const kubelet = featuresOf(version);
  const ignored = sources.filter(({ pod }) => pod.resources && !kubelet.hasPodLevelResources);
  if (ignored.length > 0)
    findings.note(
      `A kubelet of ${version} ignores the pod-level resources of ${listSome(ignored.map(({ pod }) => pod.name))}`,
    );
  return sources.map((source) => ({ ...source, pod: asSeenBy(kubelet, source.pod) }));
}

function chooseNode({ sources, nodes }: Manifests, wanted: string | undefined, findings: Findings): string | undefined {
  const running = sources.filter(({ phase }) => phase === "Running");
  const known = [...new Set([...nodeNamesOf(sources), ...nodes.keys()])].sort();
  if (wanted === undefined) {
    const occupied = nodeNamesOf(running);
    if (occupied.length <= 1) return occupied[0];
    findings.add(
      `the pods run on ${occupied.length} nodes; choose one with --node NAME: ${listSome(occupied, MOST_NODES_LISTED)}`,
    );
  } else {
    if (known.includes(wanted)) return wanted;
    const hint = didYouMean(wanted, known) || `; they name ${listSome(known, MOST_NODES_LISTED) || "none"}`;
    findings.add(`--node: the manifests have no node ${wanted}${hint}`);
  }
  throw findings.refusal();
}

function nodeNamesOf(sources: readonly PodSource[]): string[] {
  return [...new Set(sources.flatMap(({ identity }) => identity.nodeName ?? []))].sort();
}

/** `kubectl get all` lists a Deployment, its ReplicaSet and its Pods, and they must count once. */
function coverageOf(sources: readonly PodSource[]): (source: PodSource) => boolean {
  const keyOf = ({ identity }: PodSource, kind: string, name: string): string =>
    `${identity.namespace ?? "default"}/${kind}/${name}`;
  const listed = new Set(
    sources.filter(({ idleness }) => !idleness).map((source) => keyOf(source, source.kind, source.identity.name)),
  );
  const live = sources.filter(({ phase }) => phase !== undefined);
  const owning = new Set(
    live
      .filter(({ phase }) => phase === "Running")
      .flatMap((pod) => pod.owners.flatMap(withItsOwner).map(({ kind, name }) => keyOf(pod, kind, name))),
  );
  const dumpedNamespaces = new Set(live.map(({ identity }) => identity.namespace));
  return (source) =>
    source.kind !== "Pod" &&
    (owning.has(keyOf(source, source.kind, source.identity.name)) ||
      source.owners.some(({ kind, name }) => listed.has(keyOf(source, kind, name))) ||
      (source.identity.uid !== undefined && dumpedNamespaces.has(source.identity.namespace)));
}

const PARENT_KINDS = new Map([
  ["ReplicaSet", "Deployment"],
  ["Job", "CronJob"],
]);

/** A parent names its child after itself, with one more part. */
function withItsOwner(owner: PodSource["owners"][number]): PodSource["owners"] {
  const kind = PARENT_KINDS.get(owner.kind);
  return kind ? [owner, { kind, name: owner.name.replace(/-[^-]+$/, "") }] : [owner];
}

function tally(labels: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([label, count]) => `${count} ${label}`).join(", ");
}
