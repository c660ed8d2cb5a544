import type { Diagnostics } from "../input/diagnostics.ts";
import { containerId, podMemoryRequest } from "../kubernetes/pod.ts";
import { groupBy } from "../util/group-by.ts";
import { sum } from "../util/numbers.ts";
import { listSome } from "../util/spelling.ts";
import { listWindowsNodes, notePassedOver, reasonsToPassIn } from "./choose-pods.ts";
import type { ClusterState } from "./cluster-state.ts";
import type { NodeObject } from "./node-object.ts";
import { selectsNode } from "./node-object.ts";
import type { PodSource } from "./pod-source.ts";

/** The node's name if the manifests name no node at all. */
const UNNAMED_NODE = "node";

/** The pods of each Linux node, by node name. Pods with no node yet are spread over every node that could run them. */
export function placePods(state: ClusterState, diagnostics: Diagnostics): Map<string, PodSource[]> {
  const sources = state.sources.map(withOomKilled);
  const windowsNodes = listWindowsNodes(sources, state.nodes);
  const reasonToPass = reasonsToPassIn(sources, windowsNodes);
  notePassedOver({ ...state, sources }, reasonToPass, diagnostics);

  const kept = sources.filter((source) => !reasonToPass(source));
  noteStopped(kept, diagnostics);
  const byNode = groupBy(kept, ({ identity }) => identity.nodeName);
  const named = [...state.nodes.keys(), ...byNode.keys(), ...state.faultyObjects.map(({ nodeName }) => nodeName)];
  const names = [
    ...new Set(named.flatMap((name) => (name === undefined || windowsNodes.has(name) ? [] : name))),
  ].sort();
  const placed = new Map(
    (names.length > 0 ? names : [UNNAMED_NODE]).map((name) => [name, [...(byNode.get(name) ?? [])]]),
  );
  const requested = new Map(
    [...placed].map(([name, own]) => [name, sum(own.map(({ pod, count }) => count * podMemoryRequest(pod)))]),
  );

  const unplaced = byNode.get(undefined) ?? [];
  for (const source of unplaced) {
    const fitting = [...placed].filter(
      ([name]) => placed.size === 1 || canRunOn(source, state.nodes.get(name), requested.get(name) ?? 0),
    );
    if (fitting.length === 0)
      diagnostics.warn(
        source.field,
        "these pods are left out, because no node has both the labels of their nodeSelector and room for their request",
      );
    const count = Math.ceil(source.count / fitting.length);
    for (const [nodeName, own] of fitting) own.push({ ...source, count, identity: { ...source.identity, nodeName } });
  }
  if (unplaced.length > 0 && placed.size > 1)
    diagnostics.note(
      `These pods have no node yet, so oomlab spreads them over every node that could run them: ${listSome(unplaced.map(({ identity }) => identity.name))}`,
    );
  return placed;
}

function canRunOn(source: PodSource, node: NodeObject | undefined, requestedBytes: number): boolean {
  return (
    selectsNode(source, node) && requestedBytes + podMemoryRequest(source.pod) <= (node?.allocatable.memory ?? Infinity)
  );
}

/**
 * A container that waits to restart after an OOM kill may be the one that filled the node. So it counts, although it is
 * not running.
 */
function withOomKilled(source: PodSource): PodSource {
  const names = new Set(source.restartingAfterOom);
  if (names.size === 0) return source;
  const containers = source.pod.containers.map((one) =>
    one.role !== "init" && names.has(one.name) ? { ...one, isRunning: true } : one,
  );
  return { ...source, pod: { ...source.pod, containers } };
}

function noteStopped(sources: readonly PodSource[], diagnostics: Diagnostics): void {
  const stopped = sources.flatMap(({ pod }) =>
    pod.containers
      .filter(({ role, isRunning }) => role !== "init" && isRunning === false)
      .map((one) => containerId(pod, one)),
  );
  if (stopped.length > 0) diagnostics.note(`Not running, and so left out: ${listSome(stopped, 3)}`);
}
