import type { Diagnostics } from "../input/diagnostics.ts";
import {
  asSeenBy,
  featuresOf,
  minorOf,
  NEWEST_CHECKED_MINOR,
  OLDEST_CHECKED_MINOR,
} from "../kubernetes/kubelet-version.ts";
import { withStatusQosClass } from "../kubernetes/qos.ts";
import { listSome, suggest } from "../util/spelling.ts";
import type { ClusterState } from "./cluster-state.ts";
import type { NodeObject } from "./node-object.ts";
import { objectNameOf, ownersOf } from "./owners.ts";
import type { PodSource } from "./pod-source.ts";
import { warnAboutPod } from "./pod-warnings.ts";
import type { OperatingSystem } from "./windows.ts";

const MOST_NODES_LISTED = 100;

export interface NodeChoice {
  /** With no name, the one node that the pods run on. */
  node?: string;
  /** In place of the Node's. */
  kubernetesVersion?: string;
}

export interface ChosenPods {
  sources: PodSource[];
  node?: NodeObject;
}

/**
 * Chooses the pods that run on one node, and prints a count of the skipped objects. It throws if it cannot tell which
 * node is meant.
 */
export function choosePods(state: ClusterState, wanted: NodeChoice, diagnostics: Diagnostics): ChosenPods {
  const windowsNodes = listWindowsNodes(state.sources, state.nodes);
  const nodeName = chooseNode(state, wanted.node, windowsNodes, diagnostics);
  const reasonOnAnyNode = reasonsToPassIn(state.sources, windowsNodes);
  const reasonToPass = (source: PodSource): string | undefined => {
    const { kind, identity } = source;
    const isElsewhere = nodeName && identity.nodeName && identity.nodeName !== nodeName;
    return reasonOnAnyNode(source) ?? (isElsewhere ? `${kind} (on another node)` : undefined);
  };
  const linuxNodes = [...state.nodes.keys()].filter((name) => !windowsNodes.has(name));
  const [onlyNode] = linuxNodes.length === 1 ? linuxNodes : [];
  const node = state.nodes.get(nodeName ?? onlyNode ?? "");
  const sources = asSeenOn(
    wanted.kubernetesVersion ?? node?.kubeletVersion,
    state.sources.filter((source) => !reasonToPass(source)),
    diagnostics,
  );
  notePassedOver(state, reasonToPass, diagnostics);
  const filledIn = sources.filter(({ isFilledIn }) => isFilledIn).map(({ identity }) => identity.name);
  if (filledIn.length > 0) diagnostics.note(`A LimitRange fills in the resources of ${listSome(filledIn)}`);
  for (const source of sources) warnAboutPod(source, diagnostics);

  const named = nodeNamesOf(sources);
  if (named.length > 1)
    diagnostics.note(
      `warning: the pods name different nodes (${listSome(named)}), but oomlab puts them all on one node. Choose one node with --node NAME`,
    );
  return { sources, node };
}

/** If no Node object names its system, a node runs Windows if it runs a Pod for Windows and no Pod for Linux. */
export function listWindowsNodes(sources: readonly PodSource[], nodes: ReadonlyMap<string, NodeObject>): Set<string> {
  const systems = new Map<string, OperatingSystem>();
  for (const { identity, phase = "Running", kind, system } of sources) {
    const { nodeName } = identity;
    if (nodeName && system && kind === "Pod" && phase === "Running" && systems.get(nodeName) !== "linux")
      systems.set(nodeName, system);
  }
  for (const { name, system } of nodes.values()) if (system) systems.set(name, system);
  return new Set([...systems].flatMap(([name, system]) => (system === "windows" ? name : [])));
}

type ReasonToPass = (source: PodSource) => string | undefined;

/** Returns a function that says why one of these sources gives no pod, or undefined if it gives one. */
export function reasonsToPassIn(sources: readonly PodSource[], windowsNodes: ReadonlySet<string>): ReasonToPass {
  const isCovered = coverageOf(sources);
  const dumpedNamespaces = new Set(
    sources.filter(({ phase }) => phase !== undefined).map(({ identity }) => identity.namespace),
  );
  return (source) => {
    const { kind, phase = "Running", count, identity, skipReason } = source;
    if (phase !== "Running") return `Pod (${phase})`;
    if (isCovered(source)) return `${kind} (its pods are already counted)`;
    if (kind !== "Pod" && identity.uid !== undefined && dumpedNamespaces.has(identity.namespace))
      return `${kind} (the dump has no running pod of it)`;
    if (skipReason) return `${kind} (${skipReason})`;
    if (windowsNodes.has(identity.nodeName ?? "")) return `${kind} (on Windows)`;
    return count === 0 ? `${kind} (runs no pod)` : undefined;
  };
}

export function notePassedOver(state: ClusterState, reasonToPass: ReasonToPass, diagnostics: Diagnostics): void {
  const reasons = [...state.sources.flatMap((source) => reasonToPass(source) ?? []), ...state.otherKinds];
  if (reasons.length > 0) diagnostics.note(`Skipped: ${tally(reasons)}`);
  if (state.unreadControllers.length > 0) {
    diagnostics.note(
      `warning: the pods of ${listSome(state.unreadControllers)} are left out, since an operator makes them. Dump them with kubectl get pods -o json`,
    );
  }
}

function asSeenOn(version: string | undefined, sources: readonly PodSource[], diagnostics: Diagnostics): PodSource[] {
  const minor = minorOf(version ?? "") ?? NEWEST_CHECKED_MINOR;
  if (minor > NEWEST_CHECKED_MINOR)
    diagnostics.note(
      `warning: oomlab's rules were checked up to Kubernetes 1.${NEWEST_CHECKED_MINOR}. oomlab assumes that 1.${minor} follows the same rules`,
    );
  if (minor < OLDEST_CHECKED_MINOR)
    diagnostics.note(
      `warning: the kubelet is ${version}, and oomlab assumes that it sets oom_score_adj as in 1.${OLDEST_CHECKED_MINOR}`,
    );
  const kubelet = featuresOf(version);
  const ignored = sources.filter(({ pod }) => pod.resources && !kubelet.hasPodLevelResources);
  if (ignored.length > 0)
    diagnostics.note(
      `A kubelet of ${version} ignores the pod-level resources of ${listSome(ignored.map(({ pod }) => pod.name))}`,
    );
  return sources.map((source) => ({
    ...source,
    pod: withStatusQosClass(asSeenBy(kubelet, source.pod), source.statedQos),
  }));
}

function chooseNode(
  { sources, nodes }: ClusterState,
  wanted: string | undefined,
  windowsNodes: ReadonlySet<string>,
  diagnostics: Diagnostics,
): string | undefined {
  const running = sources.filter(({ phase }) => phase === "Running");
  const known = [...new Set([...nodeNamesOf(sources), ...nodes.keys()])].sort();
  if (wanted === undefined) {
    const occupied = nodeNamesOf(running).filter((name) => !windowsNodes.has(name));
    if (occupied.length <= 1) return occupied[0];
    diagnostics.add(
      `the pods run on ${occupied.length} nodes; choose one with --node NAME: ${listSome(occupied, MOST_NODES_LISTED)}`,
    );
  } else if (windowsNodes.has(wanted)) {
    diagnostics.add(`--node: ${wanted} runs Windows, which has no OOM killer. Choose a Linux node`);
  } else {
    if (known.includes(wanted)) return wanted;
    const hint = suggest(wanted, known) || "; they name none";
    diagnostics.add(`--node: the manifests have no node ${wanted}${hint}`);
  }
  throw diagnostics.refusal();
}

function nodeNamesOf(sources: readonly PodSource[]): string[] {
  return [...new Set(sources.flatMap(({ identity }) => identity.nodeName ?? []))].sort();
}

/** `kubectl get all` lists a Deployment, its ReplicaSet and its Pods, and they must count once. */
function coverageOf(sources: readonly PodSource[]): (source: PodSource) => boolean {
  const keyOf = ({ identity }: PodSource, kind: string, name: string): string =>
    `${identity.namespace ?? "default"}/${kind}/${name}`;
  const listed = new Set(
    sources.filter(({ skipReason }) => !skipReason).map((source) => keyOf(source, source.kind, objectNameOf(source))),
  );
  const owning = new Set(
    sources
      .filter(({ phase }) => phase === "Running")
      .flatMap((pod) => ownersOf(pod).map(({ kind, name }) => keyOf(pod, kind, name))),
  );
  return (source) =>
    source.kind !== "Pod" &&
    (owning.has(keyOf(source, source.kind, objectNameOf(source))) ||
      source.owners.some(({ kind, name }) => listed.has(keyOf(source, kind, name))));
}

function tally(labels: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts].map(([label, count]) => `${count} ${label}`).join(", ");
}
