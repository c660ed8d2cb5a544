import { findInvertedVictims, type RequestSide, requestSideOf, type UsageAndRequest } from "../kubernetes/inversion.ts";
import { containerId, type Pod } from "../kubernetes/pod.ts";
import type { ProcessGroup } from "../model/kill.ts";
import type { KillRule } from "../model/rule.ts";
import { sum } from "../util/numbers.ts";
import type { CandidateContainer } from "./candidates.ts";
import { resolveIds, type Workload } from "./workload.ts";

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

/** Returns a test of whether a group matches one of these names from `expect`. */
function namedBy(workload: Workload, names: readonly string[]): (group: ProcessGroup) => boolean {
  const ids = new Set(resolveIds(workload, names));
  return ({ id, container }) => ids.has(id) || ids.has(container);
}

export function findSurvivors(workload: Workload, groups: readonly ProcessGroup[]): ProcessGroup[] {
  return groups.filter(namedBy(workload, workload.expect?.survives ?? []));
}

/** `inverted` has the ids of the containers whose death would be an inversion. */
export function killRuleOf(workload: Workload, inverted: ReadonlySet<string> = new Set()): KillRule {
  const { name, groupKill, expect: { survives = [], victim, order } = {} } = workload;
  return {
    name,
    groupKill,
    inverted,
    mustSurvive: namedBy(workload, survives),
    mayBeVictim: victim && namedBy(workload, victim),
    order: order?.map((one) => ({ name: one, isExpected: namedBy(workload, [one]) })),
  };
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
