import { findInvertedVictims, type RequestSide, requestSideOf, type UsageAndRequest } from "../kubernetes/inversion.ts";
import { containerId, type Pod } from "../kubernetes/pod.ts";
import { sum } from "../util/numbers.ts";
import type { CandidateContainer, ProcessGroup } from "./candidates.ts";
import { isOutside, resolveIds, type Workload } from "./workload.ts";

const INVERSION_RULE = "no container within its memory request dies while another is above its own";

function statesKernelRule({ expect }: Workload): boolean {
  return Boolean(expect?.survives || expect?.victim || expect?.order);
}

/** `orderJoiner` stands between the victims of an order. */
export function describeKillRule(workload: Workload, orderJoiner: string): string {
  if (!statesKernelRule(workload)) return INVERSION_RULE;
  const { survives, victim, order } = workload.expect ?? {};
  return [
    ...(survives ? [describeSurvivors(survives)] : []),
    ...(victim ? [`the victim is ${victim.join(" or ")}`] : []),
    ...(order ? [`the victims are ${order.join(orderJoiner)}`] : []),
  ].join(", and ");
}

export function describeSurvivors(ids: readonly string[]): string {
  return `${ids.join(" and ")} ${ids.length > 1 ? "survive" : "survives"}`;
}

/** Whether a group is one of those that `expect` names so. */
export function namedBy(workload: Workload, names: readonly string[]): (group: ProcessGroup) => boolean {
  const ids = new Set(resolveIds(workload, names));
  return ({ id, container }) => ids.has(id) || ids.has(container);
}

export function findSurvivors(workload: Workload, groups: readonly ProcessGroup[]): ProcessGroup[] {
  return groups.filter(namedBy(workload, workload.expect?.survives ?? []));
}

/** Whether a kill in this group is sure to end its container: by a group kill, or as the death of its process 1. */
export function endsContainer(victim: ProcessGroup, alive: readonly ProcessGroup[], groupKill: boolean): boolean {
  if (isOutside(victim.container)) return false;
  return groupKill || (victim.count === 1 && alive.find(({ container }) => container === victim.container) === victim);
}

/** What the rule asks of one kill. */
export interface KillRule {
  /** The containers whose death would be an inversion. */
  inverted: ReadonlySet<string>;
  /** Each list names the only victims that are allowed. */
  allowed: (readonly string[] | undefined)[];
}

/** The ids of the groups whose choice as the victim would break the rule. */
export function findViolatingVictims(
  workload: Workload,
  alive: readonly ProcessGroup[],
  { inverted, allowed }: KillRule,
): string[] {
  const survivors = new Set(findSurvivors(workload, alive));
  const withSurvivors = new Set([...survivors].map(({ container }) => container));
  const tests = allowed.flatMap((names) => (names ? namedBy(workload, names) : []));
  const violates = (group: ProcessGroup): boolean =>
    inverted.has(group.container) ||
    survivors.has(group) ||
    (withSurvivors.has(group.container) && endsContainer(group, alive, workload.groupKill)) ||
    tests.some((isAllowed) => !isAllowed(group));
  return alive.filter(violates).map((group) => group.id);
}

/** None if the workload has a rule of its own, or states no usage. */
export function findInvertedContainers(workload: Workload, containers: readonly CandidateContainer[]): Set<string> {
  if (statesKernelRule(workload) || containers.every(({ usageAssumed }) => usageAssumed)) return new Set();
  return new Set(findInvertedVictims(containers, requestSides(workload.pods, containers)).map(({ id }) => id));
}

/** Containers may share a pod-level request as they like, so all are within it while their pod is. */
export function requestSides(
  pods: readonly Pod[],
  containers: readonly (UsageAndRequest & { id: string })[],
): (container: UsageAndRequest & { id: string }) => RequestSide {
  const usage = new Map(containers.map(({ id, usageBytes }) => [id, usageBytes]));
  const covered = new Set(
    pods.flatMap((pod) => {
      const ids = pod.containers.map((container) => containerId(pod, container));
      const usageBytes = sum(ids.map((id) => usage.get(id) ?? 0));
      return requestSideOf({ usageBytes, requestBytes: pod.resources?.requests.memory ?? 0 }) === "within" ? ids : [];
    }),
  );
  return (container) => (covered.has(container.id) ? "within" : requestSideOf(container));
}
