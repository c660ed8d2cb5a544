import { Diagnostics, type Say } from "../../input/diagnostics.ts";
import { identifyCgroup } from "../../kernel/cgroup-path.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { featuresOf } from "../../kubernetes/kubelet-version.ts";
import { type ClusterState, readClusterState, reportMistakesOn } from "../../manifests/cluster-state.ts";
import { podsOn } from "../../manifests/node-pods.ts";
import { InputError } from "../../util/errors.ts";
import type { NodeManifests } from "./incident.ts";

export type NodeManifestsFinder = (event: OomEvent) => NodeManifests | undefined;

/** Reads the manifests once. Each kill then finds its own node in them, by its victim's pod. */
export async function readNodeManifests(
  paths: readonly string[],
  nodeName: string | undefined,
  say: Say,
): Promise<NodeManifestsFinder> {
  if (paths.length === 0) return () => undefined;
  const diagnostics = new Diagnostics(say);
  const state = await readClusterState({ paths }, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();

  const bySource = new Map<unknown, NodeManifests | undefined>();
  return (event) => {
    const { podUid, containerId } = identifyCgroup(event.victimCgroup ?? "");
    const own = state.sources.find(
      ({ identity }) =>
        identity.containerNamesById.has(containerId ?? "") ||
        (podUid !== null && [identity.uid, identity.staticUid].includes(podUid)),
    );
    if (!bySource.has(own)) {
      // The victim's pod was running then, whatever became of it.
      const sources = state.sources.map((source) => (source === own ? { ...source, phase: "Running" } : source));
      bySource.set(own, manifestsOf({ ...state, sources }, own?.identity.nodeName, nodeName, say));
    }
    return bySource.get(own);
  };
}

function manifestsOf(
  state: ClusterState,
  victimsNode: string | undefined,
  wantedNode: string | undefined,
  say: Say,
): NodeManifests | undefined {
  const diagnostics = new Diagnostics(say);
  reportMistakesOn(state, victimsNode ?? wantedNode, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();
  try {
    const { pods, node } = podsOn(state, { node: victimsNode ?? wantedNode }, diagnostics);
    return { pods, capacityBytes: node?.size?.bytes, cpus: node?.cpus, kubelet: featuresOf(node?.kubeletVersion) };
  } catch (error) {
    if (!(error instanceof InputError) || wantedNode !== undefined) throw error;
    say(`warning: a victim's pod is not in the manifests, and ${error.message}`);
    return undefined;
  }
}
