import type { Field } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import { containerId, runningContainers } from "../model/pod.ts";
import { choosePods } from "./choose-pods.ts";
import { readObjects } from "./manifest-objects.ts";
import { toManifests } from "./manifests.ts";
import { type NamedPod, namePods } from "./name-pods.ts";
import type { NodeObject } from "./node-object.ts";

/** The pods of one node. */
export interface NodePods {
  pods: NamedPod[];
  containerIds: string[];
  node?: NodeObject;
  /** Of all the Node objects. */
  nodeNames: string[];
  /** How the names of pods that have mistakes start. */
  unreadable: string[];
}

export async function readPods(
  inline: readonly Field[],
  manifestPaths: readonly string[],
  nodeName: string | undefined,
  findings: Findings,
): Promise<NodePods> {
  const mistakesBefore = findings.mistakeCount;
  const objects = await readObjects(manifestPaths, findings);
  const areFilesSound = findings.mistakeCount === mistakesBefore;
  const manifests = toManifests([...inline.map((field) => ({ kind: "Pod", field })), ...objects], findings);
  const { sources, node } = choosePods(manifests, nodeName, findings);
  const pods = namePods(sources, findings);
  const names = manifests.unreadable.map((field) => field.at("metadata", "name").value);
  return {
    pods,
    containerIds: pods.flatMap(({ pod }) => runningContainers(pod).map((one) => containerId(pod, one))),
    node,
    nodeNames: [...manifests.nodes.keys()],
    unreadable: areFilesSound ? names.map((name) => (typeof name === "string" ? name : "")) : [""],
  };
}
