import type { ProcessGroup, ScoredContainer } from "./contenders.ts";
import { sum } from "./numbers.ts";
import { containerId, type Pod } from "./pod.ts";
import { GUARANTEED_SCORE } from "./score.ts";
import { isOutside, type Workload } from "./workload.ts";

const INVERSION_RULE = "no container within its memory request dies while another is above its own";

function statesKernelRule({ expect }: Workload): boolean {
  return Boolean(expect?.survives || expect?.victim || expect?.order);
}

export function describeRule(workload: Workload): string {
  if (!statesKernelRule(workload)) return INVERSION_RULE;
  const { survives, victim, order } = workload.expect ?? {};
  return [
    ...(survives ? [describeSurvivors(survives)] : []),
    ...(victim ? [`the victim is ${victim.join(" or ")}`] : []),
    ...(order ? [`the victims are ${order.join(workload.domain === "container" ? " and " : ", then ")}`] : []),
  ].join(", and ");
}

export function describeSurvivors(ids: readonly string[]): string {
  return `${ids.join(" and ")} ${ids.length > 1 ? "survive" : "survives"}`;
}

export function isNamedBy(ids: readonly string[], { id, container }: ProcessGroup): boolean {
  return ids.includes(id) || ids.includes(container);
}

export function findSurvivors({ expect }: Workload, groups: readonly ProcessGroup[]): ProcessGroup[] {
  return groups.filter((group) => isNamedBy(expect?.survives ?? [], group));
}

/** Whether a kill in this group is sure to end its container: by a group kill, or as the death of its process 1. */
export function endsContainer(victim: ProcessGroup, alive: readonly ProcessGroup[], groupKill: boolean): boolean {
  if (isOutside(victim.container)) return false;
  return groupKill || (victim.count === 1 && alive.find(({ container }) => container === victim.container) === victim);
}

/** The ids of the groups whose choice as the victim at this position would break the rule. */
export function findBreakingVictims(
  workload: Workload,
  containers: readonly ScoredContainer[],
  alive: readonly ProcessGroup[],
  position: number,
): string[] {
  const { victim, order } = workload.expect ?? {};
  const inverted = new Set(statesKernelRule(workload) ? [] : invertedVictims(workload, containers));
  const survivors = findSurvivors(workload, alive);
  const expected = order?.[position];
  const victimIsStated = victim !== undefined && (position === 0 || workload.domain === "container");
  const breaks = (group: ProcessGroup): boolean =>
    inverted.has(group.container) ||
    survivors.some(
      (one) => one === group || (one.container === group.container && endsContainer(group, alive, workload.groupKill)),
    ) ||
    (victimIsStated && !isNamedBy(victim, group)) ||
    (expected !== undefined && !isNamedBy([expected], group));
  return alive.filter(breaks).map((group) => group.id);
}

function invertedVictims({ pods, domain }: Workload, containers: readonly ScoredContainer[]): string[] {
  if (domain === "container" || containers.every(({ usageAssumed }) => usageAssumed)) return [];
  const sideOf = requestSides(pods, containers);
  if (!containers.some((one) => sideOf(one) === "above")) return [];
  return containers.filter((one) => sideOf(one) === "within").map(({ id }) => id);
}

/** A container at -997 never counts as above its request. */
export function requestSides(
  pods: readonly Pod[],
  containers: readonly ScoredContainer[],
): (container: ScoredContainer) => "within" | "above" | "exempt" {
  // Containers may share a pod-level request as they like.
  const usage = new Map(containers.map(({ id, usageBytes }) => [id, usageBytes]));
  const covered = new Set(
    pods.flatMap((pod) => {
      const ids = pod.containers.map((container) => containerId(pod, container));
      return sum(ids.map((id) => usage.get(id) ?? 0)) <= (pod.resources?.requests.memory ?? 0) ? ids : [];
    }),
  );
  return ({ id, usageBytes, requestBytes, oomScoreAdj }) => {
    if (usageBytes <= requestBytes || covered.has(id)) return "within";
    return oomScoreAdj === GUARANTEED_SCORE ? "exempt" : "above";
  };
}
