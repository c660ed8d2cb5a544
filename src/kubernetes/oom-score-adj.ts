import { highest } from "../util/numbers.ts";
import { draLimitBytesOf } from "./dra.ts";
import type { Formula, FormulaInput } from "./formulas/formula.ts";
import { CURRENT_KUBELET, type KubeletFeatures } from "./kubelet-version.ts";
import {
  type Container,
  effectiveMemoryLimit,
  isCritical,
  memoryRequestWithShare,
  type Pod,
  podLevelShareBytes,
} from "./pod.ts";
import { type QosClass, qosClass } from "./qos.ts";

export const GUARANTEED_ADJ = -997;
export const BEST_EFFORT_ADJ = 1000;
export const PAUSE_ADJ = -998;
export const LOWEST_BURSTABLE_ADJ = 3;
export const HIGHEST_BURSTABLE_ADJ = 999;

/** The `oom_score_adj` of a container by its class alone. Every other function that gives one calls this. */
export function oomScoreAdjOf(formula: Formula, qos: QosClass, input: FormulaInput): number {
  if (qos === "Guaranteed") return GUARANTEED_ADJ;
  if (qos === "BestEffort" && !formula.scoresBestEffort) return BEST_EFFORT_ADJ;
  const adj = Math.round(formula.burstable(qos === "BestEffort" ? { ...input, isBestEffort: true } : input));
  return Math.max(LOWEST_BURSTABLE_ADJ, Math.min(adj, qos === "BestEffort" ? BEST_EFFORT_ADJ : HIGHEST_BURSTABLE_ADJ));
}

/** What a kubelet with this formula gives a container of a pod. */
export function containerOomScoreAdj(
  formula: Formula,
  pod: Pod,
  container: Container,
  capacity: number,
  kubelet: KubeletFeatures = CURRENT_KUBELET,
): number {
  return podOomScoreAdjs(formula, pod, capacity, kubelet)(container);
}

/**
 * Like `containerOomScoreAdj`, for any container of one pod. The values that the containers share are computed only
 * once.
 */
export function podOomScoreAdjs(
  formula: Formula,
  pod: Pod,
  capacity: number,
  { capsSidecars }: KubeletFeatures = CURRENT_KUBELET,
  isPriorityKnown = true,
): (container: Container, usage?: number) => number {
  if (pod.priorityClassName === "system-node-critical" && isCritical(pod)) return () => GUARANTEED_ADJ;
  const qos = qosClass(pod);
  const shareBytes = podLevelShareBytes(pod);
  const uncapped = (container: Container, usage?: number): number =>
    oomScoreAdjOf(formula, qos, {
      request: memoryRequestWithShare(container, shareBytes),
      limit: limitWithClaims(pod, container),
      capacity,
      usage,
      priority: isPriorityKnown ? pod.priority : undefined,
    });
  let sidecarCap: number | undefined;
  return (container, usage) => {
    // The sidecar cap would protect a sidecar that leaks. A formula that uses the current usage does not need the cap.
    if (container.role !== "sidecar" || !capsSidecars || formula.followsUsage) return uncapped(container, usage);
    sidecarCap ??= highest(pod.containers.filter(({ role }) => role === "regular").map((one) => uncapped(one)));
    return Math.min(uncapped(container), sidecarCap);
  };
}

/** A pod-level limit already covers the claims. */
function limitWithClaims(pod: Pod, container: Container): number | undefined {
  const ownBytes = container.resources.limits.memory;
  return ownBytes ? ownBytes + draLimitBytesOf(container) : effectiveMemoryLimit(pod, container);
}

export function isBurstableAdj(adj: number): boolean {
  return adj >= LOWEST_BURSTABLE_ADJ && adj <= HIGHEST_BURSTABLE_ADJ;
}
