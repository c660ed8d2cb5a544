import { draLimitBytesOf } from "./dra.ts";
import type { Formula } from "./formulas/formula.ts";
import { CURRENT_KUBELET, type KubeletFeatures } from "./kubelet-version.ts";
import { highest } from "./numbers.ts";
import {
  type Container,
  effectiveMemoryLimit,
  isCritical,
  memoryRequestWithShare,
  type Pod,
  podLevelShareBytes,
} from "./pod.ts";
import { qosClass } from "./qos.ts";

export const UNKILLABLE_SCORE = -1000;
export const GUARANTEED_SCORE = -997;
export const BEST_EFFORT_SCORE = 1000;
const LOWEST_BURSTABLE_SCORE = 3;
const HIGHEST_BURSTABLE_SCORE = 999;

/** The `oom_score_adj` that a kubelet with this formula gives a container. */
export function scoreContainer(
  formula: Formula,
  pod: Pod,
  container: Container,
  capacity: number,
  kubelet: KubeletFeatures = CURRENT_KUBELET,
): number {
  return podScorer(formula, pod, capacity, kubelet)(container);
}

/** Scores any of a pod's containers, and works out only once what they have in common. */
export function podScorer(
  formula: Formula,
  pod: Pod,
  capacity: number,
  { capsSidecars }: KubeletFeatures = CURRENT_KUBELET,
): (container: Container) => number {
  const qos = qosClass(pod);
  const nodeCritical = pod.priorityClassName === "system-node-critical" && isCritical(pod);
  if (nodeCritical || qos === "Guaranteed") return () => GUARANTEED_SCORE;
  if (qos === "BestEffort") return () => BEST_EFFORT_SCORE;

  const shareBytes = podLevelShareBytes(pod);
  const unclamped = (container: Container): number =>
    Math.round(
      formula.burstable({
        request: memoryRequestWithShare(container, shareBytes),
        limit: limitWithClaims(pod, container),
        capacity,
      }),
    );
  let sidecarCap: number | undefined;
  return (container) => {
    if (container.role !== "sidecar" || !capsSidecars) return clampBurstable(unclamped(container));
    sidecarCap ??= highest(pod.containers.filter(({ role }) => role === "regular").map(unclamped));
    return clampBurstable(Math.min(unclamped(container), sidecarCap));
  };
}

/** A pod-level limit already covers the claims. */
function limitWithClaims(pod: Pod, container: Container): number | undefined {
  const ownBytes = container.resources.limits.memory;
  return ownBytes ? ownBytes + draLimitBytesOf(container) : effectiveMemoryLimit(pod, container);
}

export function clampBurstable(score: number): number {
  return Math.max(LOWEST_BURSTABLE_SCORE, Math.min(score, HIGHEST_BURSTABLE_SCORE));
}

export function isBurstableScore(score: number): boolean {
  return score === clampBurstable(score);
}
