// What a pod's resources mean for each of its containers: its oom_score_adj, and how far it may grow.

import { draLimitBytesOf } from "../kubernetes/dra.ts";
import type { Formula } from "../kubernetes/formulas/formula.ts";
import { legacy } from "../kubernetes/formulas/legacy.ts";
import {
  HIGHEST_BURSTABLE_ADJ,
  isBurstableAdj,
  LOWEST_BURSTABLE_ADJ,
  podOomScoreAdjs,
} from "../kubernetes/oom-score-adj.ts";
import { memoryRequestWithShare, type Pod, podLevelShareBytes, type Container as Spec } from "../kubernetes/pod.ts";
import { type QosClass, qosClass } from "../kubernetes/qos.ts";
import { exactly, type Node, type NodeContainer, type NodePod, type Range } from "./node.ts";

export interface ScoredContainer<Container extends NodeContainer = NodeContainer> {
  container: Container;
  spec: Spec;
  qos: QosClass;
  priority: number;
  oomScoreAdj: Range;
  /** Only under a formula that follows usage. */
  adjAt: ((usageBytes: number) => number) | undefined;
  requestBytes: number;
  /** The lower of its own limit and its pod's. Infinity with neither. */
  limitBytes: number;
  /** Its limit is above its request, so it takes part in a shared burst. */
  canBurst: boolean;
}

export interface ScoredPod<Container extends NodeContainer = NodeContainer> {
  pod: Pod;
  containers: ScoredContainer<Container>[];
}

/** `changed` is the pod with other resources. Its containers have then restarted, and have the formula's value. */
export function scorePod<Container extends NodeContainer>(
  { capacityBytes, kubelet }: Node,
  { pod: running, containers }: NodePod<Container>,
  formula: Formula,
  changed?: Pod,
): ScoredPod<Container> {
  const pod = changed ?? running;
  const [adjOf, qos, shareBytes] = [
    podOomScoreAdjs(formula, pod, capacityBytes, kubelet),
    qosClass(pod),
    podLevelShareBytes(pod),
  ];
  const specs = new Map(pod.containers.map((spec) => [spec.name, spec]));
  const podLimitBytes = pod.resources?.limits.memory || Infinity;
  const canPodBurst = podLimitBytes < Infinity && podLimitBytes > (pod.resources?.requests.memory ?? 0);
  const scored = containers.flatMap((container): ScoredContainer<Container> | [] => {
    const spec = specs.get(container.name);
    if (!spec) return [];
    const [adj, { requests, limits }] = [adjOf(spec, container.usual?.resident.estimate ?? 0), spec.resources];
    return {
      container,
      spec,
      qos,
      priority: pod.priority,
      adjAt: formula.followsUsage ? (usageBytes) => adjOf(spec, usageBytes) : undefined,
      oomScoreAdj: changed ? exactly(adj) : runningAdjOf(container, formula, adj),
      requestBytes: memoryRequestWithShare(spec, shareBytes),
      limitBytes: Math.min(limits.memory ? limits.memory + draLimitBytesOf(spec) : Infinity, podLimitBytes),
      canBurst: limits.memory ? limits.memory > (requests.memory ?? 0) : canPodBurst,
    };
  });
  return { pod, containers: scored };
}

/** The value of a container that has not restarted. `adj` is what the formula gives it. */
function runningAdjOf({ staleAdj, wasResized }: NodeContainer, formula: Formula, adj: number): Range {
  if (staleAdj && formula === legacy) return exactly(staleAdj.oomScoreAdj);
  if (staleAdj?.mayBeOwn)
    return { least: Math.min(adj, staleAdj.oomScoreAdj), estimate: adj, most: Math.max(adj, staleAdj.oomScoreAdj) };
  return wasResized && isBurstableAdj(adj)
    ? { least: LOWEST_BURSTABLE_ADJ, estimate: adj, most: HIGHEST_BURSTABLE_ADJ }
    : exactly(adj);
}
