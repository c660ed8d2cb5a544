import { Diagnostics } from "../input/diagnostics.ts";
import { fieldAt } from "../input/field.ts";
import type { ClusterState } from "../manifests/cluster-state.ts";
import type { NamedPod } from "../manifests/name-pods.ts";
import type { NodeObject } from "../manifests/node-object.ts";
import { type NodePods, podsOn } from "../manifests/node-pods.ts";
import { placePods } from "../manifests/place-pods.ts";
import { splitUsage } from "../manifests/usage/usage-by-node.ts";
import { InputError } from "../util/errors.ts";
import { groupBy } from "../util/group-by.ts";
import type { Workload } from "./workload.ts";
import { type Overrides, workloadOf } from "./workload-on-node.ts";

/** One node of a cluster. */
export interface NodeWorkload {
  name: string;
  node: NodeObject | undefined;
  /** In the same order as the workload's pods. */
  pods: NamedPod[];
  /** Absent if it has mistakes, or no pod. */
  workload?: Workload;
  /** Why no container on the node can pass: the input lacks pods, or the node's kernel disagrees with the model. */
  whyNoPass?: string;
  /** These mistakes affect only this node. */
  mistakes: string[];
}

/**
 * Yields every Linux node, in time that is linear in the number of pods. It throws the mistakes that affect all nodes.
 */
export function* workloadsOfCluster(
  state: ClusterState,
  overrides: Pick<Overrides, "nodeMemory" | "kubernetesVersion">,
  diagnostics: Diagnostics,
): Generator<NodeWorkload> {
  const faulty = groupBy(state.faultyObjects, ({ nodeName }) => nodeName);
  for (const mistake of (faulty.get(undefined) ?? []).flatMap(({ mistakes }) => mistakes)) diagnostics.add(mistake);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();

  const nodes = [...placePods(state, diagnostics)].map(([name, sources]) => {
    const own = new Diagnostics((message) => diagnostics.note(message));
    const node = state.nodes.get(name);
    const part = {
      ...state,
      sources,
      nodes: new Map(node && [[name, node]]),
      faultyObjects: faulty.get(name) ?? [],
      otherKinds: [],
    };
    const nodePods: NodePods | undefined = unlessRefused(own, () => podsOn(part, overrides, own));
    return { name, node, nodePods, own };
  });
  const podsByNode = new Map(nodes.map(({ name, nodePods }) => [name, nodePods?.pods ?? []]));
  if (nodes.every(({ nodePods, own }) => nodePods?.pods.length === 0 && own.mistakeCount === 0))
    throw new InputError("there is no running pod in the input");
  const usageOn = splitUsage(state.usage, podsByNode, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();

  for (const { name, node, nodePods, own } of nodes) {
    const file = { name, document: fieldAt(name, {}), outline: { manifests: [] } };
    const usage = usageOn(name);
    const workload = nodePods?.pods.length
      ? unlessRefused(own, () => workloadOf(nodePods, file, { ...overrides, usage, isOneOfCluster: true }, own))
      : undefined;
    const whyNoPass = workload?.measuredNode?.fault ?? usage.missingPods;
    yield { name, node, pods: nodePods?.pods ?? [], workload, whyNoPass, mistakes: own.mistakes };
  }
}

/** The mistakes stay in `diagnostics`. */
function unlessRefused<Value>(diagnostics: Diagnostics, read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError && diagnostics.mistakeCount > 0) return undefined;
    throw error;
  }
}
