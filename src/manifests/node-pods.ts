import type { Diagnostics } from "../input/diagnostics.ts";
import { containerId, runningContainers } from "../kubernetes/pod.ts";
import { choosePods } from "./choose-pods.ts";
import { type ClusterState, reportMistakesOn } from "./cluster-state.ts";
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

/** With no name, the one node that the pods run on. */
export function podsOn(state: ClusterState, nodeName: string | undefined, diagnostics: Diagnostics): NodePods {
  const unreadable = reportMistakesOn(state, nodeName, diagnostics);
  const { sources, node } = choosePods(state, nodeName, diagnostics);
  const pods = namePods(sources, diagnostics);
  return {
    pods,
    containerIds: pods.flatMap(({ pod }) => runningContainers(pod).map((one) => containerId(pod, one))),
    node,
    nodeNames: [...state.nodes.keys()],
    unreadable,
  };
}
