import type { Evidence } from "../model/evidence.ts";
import { legacy } from "../model/formulas/legacy.ts";
import type { Plan } from "../model/plan.ts";
import { containerId } from "../model/pod.ts";
import { qosClass } from "../model/qos.ts";
import { scoreContainer } from "../model/score.ts";

/** Compares what the real cluster assigned with our `legacy`, for the pods as deployed and the capacity as reported. */
export function findKubeletDifferences({ pods }: Plan, { assignments, node }: Evidence): string[] {
  return pods.flatMap((pod) =>
    pod.containers.flatMap((container) => {
      const id = containerId(pod, container);
      const real = assignments.find((assignment) => assignment.container === id);
      const model = { qos: qosClass(pod), oomScoreAdj: scoreContainer(legacy, pod, container, node.capacityBytes) };
      if (!real || (real.qos === model.qos && real.oomScoreAdj === model.oomScoreAdj)) return [];
      return [
        `the kubelet made ${id} ${real.qos} at ${real.oomScoreAdj}, where legacy says ${model.qos} at ${model.oomScoreAdj}`,
      ];
    }),
  );
}
