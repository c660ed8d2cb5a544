import type { Diagnostics } from "../input/diagnostics.ts";
import { containerId, runningContainers } from "../kubernetes/pod.ts";
import { choosePods, type NodeChoice } from "./choose-pods.ts";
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
  /** The name prefixes of the pods that have mistakes. */
  unreadable: string[];
}

export function podsOn(state: ClusterState, choice: NodeChoice, diagnostics: Diagnostics): NodePods {
  const unreadable = reportMistakesOn(state, choice.node, diagnostics);
  const { sources, node } = choosePods(state, choice, diagnostics);
  const pods = namePods(sources, diagnostics);
  return {
    pods,
    containerIds: pods.flatMap(({ pod }) => runningContainers(pod).map((one) => containerId(pod, one))),
    node,
    nodeNames: [...state.nodes.keys()],
    unreadable,
  };
}
