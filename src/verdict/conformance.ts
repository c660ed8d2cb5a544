import type { Formula } from "../kubernetes/formulas/formula.ts";
import { BUILT_IN_FORMULAS } from "../kubernetes/formulas/index.ts";
import { legacy } from "../kubernetes/formulas/legacy.ts";
import { asSeenBy, featuresOf } from "../kubernetes/kubelet-version.ts";
import { containerOomScoreAdj } from "../kubernetes/oom-score-adj.ts";
import { containerId, type Pod } from "../kubernetes/pod.ts";
import { asNewPod, qosClass } from "../kubernetes/qos.ts";
import type { Plan } from "../plan/plan.ts";
import type { Evidence } from "../record/evidence.ts";

/** Compares what the real cluster assigned with `legacy`, for the pods as deployed and the node's own capacity and version. */
export function findKubeletDifferences({ pods }: Plan, evidence: Evidence): string[] {
  return findDifferences(legacy, pods, evidence);
}

/** Which of our formulas give all the oom_score_adj values that the kubelet gave. */
export function findMatchingFormulas({ pods }: Plan, evidence: Evidence): string[] {
  const withoutPodLevel = pods.map(({ resources: _, ...pod }) => pod);
  return BUILT_IN_FORMULAS.flatMap((formula) => {
    if (findDifferences(formula, pods, evidence).length === 0) return [formula.name];
    return findDifferences(formula, withoutPodLevel, evidence).length === 0
      ? [`${formula.name} without pod-level resources`]
      : [];
  });
}

function findDifferences(formula: Formula, pods: readonly Pod[], { assignments, node }: Evidence): string[] {
  const assigned = new Map(assignments.map((assignment) => [assignment.container, assignment]));
  const kubelet = featuresOf(node.kubelet ?? undefined);
  return pods
    .map((pod) => asSeenBy(kubelet, asNewPod(pod)))
    .flatMap((pod) =>
      pod.containers.flatMap((container) => {
        const real = assigned.get(containerId(pod, container));
        const model = {
          qos: qosClass(pod),
          oomScoreAdj: containerOomScoreAdj(formula, pod, container, node.capacityBytes, kubelet),
        };
        if (!real || (real.qos === model.qos && real.oomScoreAdj === model.oomScoreAdj)) return [];
        return [
          `the kubelet made ${real.container} ${real.qos} at ${real.oomScoreAdj}, where ${formula.name} says ${model.qos} at ${model.oomScoreAdj}`,
        ];
      }),
    );
}
