import type { Formula } from "./formulas/formula.ts";
import { highest } from "./numbers.ts";
import { type Container, effectiveMemoryLimit, effectiveMemoryRequest, isCritical, type Pod } from "./pod.ts";
import { qosClass } from "./qos.ts";

export const UNKILLABLE_SCORE = -1000;
export const GUARANTEED_SCORE = -997;
export const BEST_EFFORT_SCORE = 1000;
const LOWEST_BURSTABLE_SCORE = 3;
const HIGHEST_BURSTABLE_SCORE = 999;

/** The `oom_score_adj` that a kubelet with this formula gives a container. */
export function scoreContainer(formula: Formula, pod: Pod, container: Container, capacity: number): number {
  const qos = qosClass(pod);
  const nodeCritical = pod.priorityClassName === "system-node-critical" && isCritical(pod);
  if (nodeCritical || qos === "Guaranteed") return GUARANTEED_SCORE;
  if (qos === "BestEffort") return BEST_EFFORT_SCORE;

  const unclamped = (scored: Container): number =>
    Math.round(
      formula.burstable({
        request: effectiveMemoryRequest(pod, scored),
        limit: effectiveMemoryLimit(pod, scored),
        capacity,
      }),
    );
  const sidecarCap =
    container.role === "sidecar"
      ? highest(pod.containers.filter(({ role }) => role === "regular").map(unclamped))
      : Number.POSITIVE_INFINITY;
  return Math.max(LOWEST_BURSTABLE_SCORE, Math.min(unclamped(container), sidecarCap, HIGHEST_BURSTABLE_SCORE));
}
