import { Diagnostics, type Say } from "../../input/diagnostics.ts";
import { fieldAt } from "../../input/field.ts";
import { identifyCgroup } from "../../kernel/cgroup-path.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { featuresOf } from "../../kubernetes/kubelet-version.ts";
import { containerId, runningContainers } from "../../kubernetes/pod.ts";
import type { NodeChoice } from "../../manifests/choose-pods.ts";
import {
  type ClusterInput,
  type ClusterState,
  readClusterState,
  reportMistakesOn,
} from "../../manifests/cluster-state.ts";
import { type NodePods, podsOn } from "../../manifests/node-pods.ts";
import { InputError } from "../../util/errors.ts";
import { gatherUsage } from "../../workload/gather-usage.ts";
import { usageBytesOf } from "../../workload/workload.ts";
import type { NodeManifests } from "./incident.ts";

export type NodeManifestsFinder = (event: OomEvent) => NodeManifests | undefined;

/** Reads the manifests once. Each kill then finds its own node in them, by its victim's pod. */
export async function readNodeManifests(
  input: ClusterInput,
  choice: NodeChoice,
  say: Say,
): Promise<NodeManifestsFinder> {
  if (input.paths.length === 0) return () => undefined;
  const diagnostics = new Diagnostics(say);
  const state = await readClusterState(input, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();

  const bySource = new Map<unknown, NodeManifests | undefined>();
  return (event) => {
    const { podUid, containerId: runtimeId } = identifyCgroup(event.victimCgroup ?? event.limitCgroup ?? "");
    const own = state.sources.find(
      ({ identity }) =>
        identity.containerNamesById.has(runtimeId ?? "") ||
        (podUid !== null && [identity.uid, identity.staticUid].includes(podUid)),
    );
    if (!bySource.has(own)) {
      // The victim's pod was running then, whatever became of it.
      const sources = state.sources.map((source) => (source === own ? { ...source, phase: "Running" } : source));
      bySource.set(own, manifestsOf({ ...state, sources }, own?.identity.nodeName, choice, input.paths, say));
    }
    return bySource.get(own);
  };
}

function manifestsOf(
  state: ClusterState,
  victimsNode: string | undefined,
  { node: wantedNode, kubernetesVersion }: NodeChoice,
  manifests: readonly string[],
  say: Say,
): NodeManifests | undefined {
  const diagnostics = new Diagnostics(say);
  reportMistakesOn(state, victimsNode ?? wantedNode, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();
  let nodePods: NodePods;
  try {
    nodePods = podsOn(state, { node: victimsNode ?? wantedNode, kubernetesVersion }, diagnostics);
  } catch (error) {
    if (!(error instanceof InputError) || wantedNode !== undefined) throw error;
    say(`warning: a victim's pod is not in the manifests, and ${error.message}`);
    return undefined;
  }
  const { pods, node } = nodePods;
  // A container that the kill left waiting did run before it.
  const running = pods.map((one) => ({
    ...one,
    pod: { ...one.pod, containers: one.pod.containers.map(({ isRunning: _, ...container }) => container) },
  }));
  const containerIds = running.flatMap(({ pod }) => runningContainers(pod).map((one) => containerId(pod, one)));
  const ofUsage = new Diagnostics(say);
  const { stated } = gatherUsage(
    fieldAt("--usage", undefined),
    state.usage,
    { ...nodePods, pods: running, containerIds },
    ofUsage,
  );
  if (ofUsage.mistakeCount > 0) throw ofUsage.refusal();
  return {
    pods,
    capacityBytes: node?.size?.bytes,
    cpus: node?.cpus,
    reservation:
      node?.size && node.statesAllocatable
        ? {
            node: node.name,
            capacityBytes: node.size.bytes,
            reservedBytes: node.reservedBytes,
            hugePageBytes: node.hugePageBytes,
            manifests,
          }
        : undefined,
    kubelet: featuresOf(kubernetesVersion ?? node?.kubeletVersion),
    usage: new Map([...stated].flatMap(([id, { usage }]) => (usage ? [[id, usageBytesOf(usage)]] : []))),
  };
}
