import { InputError } from "../errors.ts";
import type { ScoredContainer } from "./contenders.ts";
import { evictionOrder, findNextEvicted, isAboveRequest, listStandings, type PodStanding } from "./eviction.ts";
import { describeSurvivors } from "./expectation.ts";
import type { PlannedDeath } from "./plan.ts";
import { podNameOf } from "./pod.ts";
import type { Workload } from "./workload.ts";

export const MOST_EVICTIONS_AWAITED = 10;

/** The kubelet evicts whole pods, so an id stands for its pod. */
interface EvictionRule {
  survives?: string[];
  firstIsOneOf?: string[];
  order?: string[];
}

/** Beside `evicted`, `victim` and `order` are about the kernel. */
function evictionRuleOf({ expect = {} }: Workload): EvictionRule {
  const podsOf = (ids: string[] | undefined): string[] | undefined => ids && [...new Set(ids.map(podNameOf))];
  const survives = podsOf(expect.survives);
  if (expect.evicted) return { survives, order: expect.evicted };
  return { survives, firstIsOneOf: podsOf(expect.victim), order: podsOf(expect.order) };
}

export function describeEvictionRule(workload: Workload): string {
  const { survives, firstIsOneOf, order } = evictionRuleOf(workload);
  const parts = [
    ...(survives ? [describeSurvivors(survives)] : []),
    ...(firstIsOneOf ? [`the kubelet evicts ${firstIsOneOf.join(" or ")} first`] : []),
    ...(order ? [`the kubelet evicts ${order.join(", then ")}`] : []),
  ];
  return parts.join(", and ") || "no pod within its memory request is evicted while another is above its own";
}

/** `standings` are as the node will have them. The rule goes by the stated `containers`. */
export function planEvictions(
  workload: Workload,
  containers: readonly ScoredContainer[],
  standings: readonly PodStanding[],
): PlannedDeath[] {
  const { survives, firstIsOneOf, order } = evictionRuleOf(workload);
  const unevictable = order?.find((name) => !standings.some(({ pod }) => pod === name));
  if (unevictable) throw new InputError(`${workload.name}: expect.order: the kubelet never evicts ${unevictable}`);
  const isStated = Boolean(survives || firstIsOneOf || order);
  const testsInversion = !isStated && containers.some(({ usageAssumed }) => !usageAssumed);
  const above = new Set(
    listStandings(workload.pods, containers)
      .filter(isAboveRequest)
      .map(({ pod }) => pod),
  );
  const awaited = order ?? evictionOrder(standings).slice(0, isStated ? 1 : MOST_EVICTIONS_AWAITED);
  return awaited.map((expected, position) => {
    const gone = new Set(awaited.slice(0, position));
    const left = standings.filter(({ pod }) => !gone.has(pod));
    const someoneIsAbove = testsInversion && left.some(({ pod }) => above.has(pod));
    const breaks = (pod: string): boolean =>
      (someoneIsAbove && !above.has(pod)) ||
      survives?.includes(pod) ||
      (position === 0 && firstIsOneOf?.includes(pod) === false) ||
      (order !== undefined && pod !== expected);
    return { leaders: findNextEvicted(left), marginBytes: null, breaking: left.map(({ pod }) => pod).filter(breaks) };
  });
}
