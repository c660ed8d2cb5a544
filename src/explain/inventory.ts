import { InputError } from "../errors.ts";
import { Findings, type Say } from "../input/findings.ts";
import { identifyCgroup } from "../kernel-log/cgroup-path.ts";
import type { OomEvent } from "../kernel-log/oom-event.ts";
import { featuresOf } from "../model/kubelet-version.ts";
import { choosePods } from "../workload/choose-pods.ts";
import { readObjects } from "../workload/manifest-objects.ts";
import { type Manifests, toManifests } from "../workload/manifests.ts";
import { namePods } from "../workload/name-pods.ts";
import type { Inventory } from "./scene.ts";

export type InventoryFinder = (event: OomEvent) => Inventory | undefined;

/** Reads the manifests once. Each kill then finds its own node in them, by its victim's pod. */
export async function readInventories(
  paths: readonly string[],
  nodeName: string | undefined,
  say: Say,
): Promise<InventoryFinder> {
  if (paths.length === 0) return () => undefined;
  const findings = new Findings(say);
  const manifests = toManifests(await readObjects(paths, findings), findings);
  if (findings.mistakeCount > 0) throw findings.refusal();

  const bySource = new Map<unknown, Inventory | undefined>();
  return (event) => {
    const { podUid, containerId } = identifyCgroup(event.victimCgroup ?? "");
    const own = manifests.sources.find(
      ({ identity }) =>
        identity.containerNamesById.has(containerId ?? "") ||
        (podUid !== null && [identity.uid, identity.staticUid].includes(podUid)),
    );
    if (!bySource.has(own)) {
      // The victim's pod was running then, whatever became of it.
      const sources = manifests.sources.map((source) => (source === own ? { ...source, phase: "Running" } : source));
      bySource.set(own, inventoryOf({ ...manifests, sources }, own?.identity.nodeName, nodeName, say));
    }
    return bySource.get(own);
  };
}

function inventoryOf(
  manifests: Manifests,
  victimsNode: string | undefined,
  wantedNode: string | undefined,
  say: Say,
): Inventory | undefined {
  const findings = new Findings(say);
  try {
    const { sources, node } = choosePods(manifests, victimsNode ?? wantedNode, findings);
    return {
      pods: namePods(sources, findings),
      capacityBytes: node?.size?.bytes,
      cpus: node?.cpus,
      kubelet: featuresOf(node?.kubeletVersion),
    };
  } catch (error) {
    if (!(error instanceof InputError) || wantedNode !== undefined) throw error;
    say(`warning: a victim's pod is not in the manifests, and ${error.message}`);
    return undefined;
  }
}
