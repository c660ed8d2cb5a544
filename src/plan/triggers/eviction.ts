import {
  type EvictablePod,
  evictionOrder,
  findNextEvicted,
  listEvictablePods,
  measuredAt,
} from "../../kubernetes/eviction.ts";
import { findInvertedVictims, requestSideOf } from "../../kubernetes/inversion.ts";
import { evictionRequestBytes, podNameOf } from "../../kubernetes/pod.ts";
import type { PlannedDeath } from "../../model/rule.ts";
import { InputError } from "../../util/errors.ts";
import { groupBy } from "../../util/group-by.ts";
import { MiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import type { CandidateContainer } from "../../workload/candidates.ts";
import { describeSurvivors } from "../../workload/expectation.ts";
import type { Workload } from "../../workload/workload.ts";
import { resolveIds } from "../../workload/workload.ts";
import { HELD_AVAILABLE_BYTES, sizeForEviction } from "../sizing/size-for-eviction.ts";
import type { TriggerModel } from "./trigger.ts";

const MOST_EVICTIONS_AWAITED = 10;

/** A reservation keeps the node's free memory below the kubelet's threshold. */
export const eviction: TriggerModel = {
  fate: "be evicted",
  usesOomScoreAdj: false,
  nodeConfigOf: ({ nodeMemoryBytes }) => ({ nodeMemoryBytes }),
  describeRule,
  whyPointless: ({ domain }) =>
    domain === "container" ? "it dies at its own limits, so slow pressure has nothing to evict" : undefined,
  predictDeaths: (workload, { containers }) =>
    predictEvictions(workload, containers, listEvictablePods(workload.pods, containers)),
  plan(workload, candidates, _siblings, capabilities) {
    const sizing = sizeForEviction(workload, candidates, capabilities);
    if ("skipped" in sizing) return sizing;
    const evictablePods = listEvictablePods(
      sizing.pods,
      sizing.groups.map(({ id, bytes }) => ({ id, usageBytes: bytes + (sizing.reservations?.[id] ?? 0) })),
    );
    if (evictablePods.length === 0)
      return { skipped: "the kubelet never evicts critical pods, and there are no others" };
    return {
      ...sizing,
      trigger: { kind: "eviction", availableBytes: HELD_AVAILABLE_BYTES, evictablePods },
      deaths: predictEvictions(workload, candidates.containers, evictablePods),
      mustSurvive: [],
      countingErrorBytes: 0,
      toleranceBytes: MiB,
    };
  },
  sensitivity: {
    rankings: ({ pods }, { containers }) =>
      [...groupBy(listEvictablePods(pods, containers), requestSideOf).values()].flatMap((side) =>
        [side, side.map((one) => measuredAt(1, one)), side.map((one) => measuredAt(-1, one))].map(evictionOrder),
      ),
    depth: MOST_EVICTIONS_AWAITED + 1,
    mostWithin: (pod, _own, siblingBytes) => evictionRequestBytes(pod) - siblingBytes,
  },
};

/**
 * The kubelet evicts whole pods, so a container's id means its pod. If `evicted` is given, `victim` and `order` apply
 * only to the kernel.
 */
function ruleOf(
  { expect = {} }: Workload,
  resolve: (id: string) => string[],
): { survives?: string[]; firstIsOneOf?: string[]; order?: string[][] } {
  const podsOf = (ids: readonly string[]): string[] => [...new Set(ids.flatMap(resolve).map(podNameOf))];
  const survives = expect.survives && podsOf(expect.survives);
  if (expect.evicted) return { survives, order: expect.evicted.map(resolve) };
  // The containers of one pod are evicted together, but an owner's pods are evicted one at a time.
  const order = expect.order
    ?.map((id) => podsOf([id]))
    .filter(
      (pods, index, all) =>
        pods.length > 1 || all.findIndex((other) => other.length === 1 && other[0] === pods[0]) === index,
    );
  return { survives, firstIsOneOf: expect.victim && podsOf(expect.victim), order };
}

function describeRule(workload: Workload): string {
  const { survives, firstIsOneOf, order } = ruleOf(workload, (id) => [id]);
  const parts = [
    ...(survives ? [describeSurvivors(survives)] : []),
    ...(firstIsOneOf ? [`the kubelet evicts ${firstIsOneOf.join(" or ")} first`] : []),
    ...(order ? [`the kubelet evicts ${order.join(", then ")}`] : []),
  ];
  return parts.join(", and ") || "no pod within its memory request is evicted while another is above its own";
}

/**
 * `onNode` has the pods at the sizes that they will have on the test node. The rule uses the stated sizes in
 * `containers`.
 */
function predictEvictions(
  workload: Workload,
  containers: readonly CandidateContainer[],
  onNode: readonly EvictablePod[],
): PlannedDeath[] {
  const { survives, firstIsOneOf, order } = ruleOf(workload, (id) => resolveIds(workload, [id]));
  const isStated = Boolean(survives || firstIsOneOf || order);
  const testsInversion = !isStated && containers.some(({ usageAssumed }) => !usageAssumed);
  const stated = listEvictablePods(workload.pods, containers);
  const ranked = evictionOrder(onNode);
  const [survivors, allowedFirst] = [new Set(survives), new Set(firstIsOneOf ?? ranked)];
  const gone = new Set<string>();
  const awaited = order ?? ranked.slice(0, isStated ? 1 : MOST_EVICTIONS_AWAITED).map((pod) => [pod]);
  return awaited.map((names, position) => {
    const expected = new Set(names);
    const next = ranked.find((pod) => expected.has(pod) && !gone.has(pod));
    if (!next)
      throw new InputError(
        `${workload.name}: expect.order: the kubelet never evicts ${listSome(names)}${position > 0 ? " at that point" : ""}`,
      );
    const [left = [], statedLeft = []] = [onNode, stated].map((all) => all.filter(({ pod }) => !gone.has(pod)));
    const inverted = new Set(
      findInvertedVictims(testsInversion ? statedLeft : [], requestSideOf).map(({ pod }) => pod),
    );
    const violates = (pod: string): boolean =>
      inverted.has(pod) ||
      survivors.has(pod) ||
      (position === 0 && !allowedFirst.has(pod)) ||
      (order !== undefined && !expected.has(pod));
    gone.add(next);
    return {
      // The order must not depend on the memory kept free under limits. So the pods that are first at their stated
      // sizes count as victims too.
      predictedVictims: [...new Set([left, statedLeft].flatMap(findNextEvicted))],
      marginBytes: null,
      violatingVictims: left.map(({ pod }) => pod).filter(violates),
    };
  });
}
