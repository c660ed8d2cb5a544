import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { containerId, type Pod, podNameOf, runningContainers } from "../../kubernetes/pod.ts";
import { podsNamedByRule } from "../../plan/prediction/deciding-pods.ts";
import { withOnly } from "../../plan/prediction/find-flips.ts";
import { triggerOf } from "../../plan/triggers/choose-trigger.ts";
import { groupBy } from "../../util/group-by.ts";
import { listCandidates } from "../../workload/candidates.ts";
import { atPodsLimit } from "../../workload/model-node.ts";
import {
  equalProcesses,
  type Usage,
  underNeededPressures,
  usageBytesOf,
  type Workload,
} from "../../workload/workload.ts";

/** Leaving some out of fewer would cost more than it saves. */
const FEWEST_PODS_TO_CUT = 4;

/**
 * Gives, for a node's size and a formula, the workload without the pods that cannot decide its verdict, whatever the
 * `varied` pods hold and whichever one assumed value is changed. It is undefined where any pod may.
 */
export function relevantPods(
  workload: Workload,
  varied: ReadonlySet<string>,
): ((nodeMemoryBytes: number, formula: Formula) => Workload) | undefined {
  const kept = new Set([...varied, ...podsNamedByRule(workload)]);
  const others = workload.pods.filter(({ name }) => !kept.has(name));
  if (others.length < FEWEST_PODS_TO_CUT || !canBeCut(workload)) return undefined;

  const usage = new Map([...withOnly(others, workload).usage].map(([id, own]) => [id, atItsLargest(own)]));
  const podsWith = (doubt: "isSplitAssumed" | "isCountAssumed"): Set<string> =>
    new Set([...usage].flatMap(([id, own]) => (own[doubt] ? podNameOf(id) : [])));
  const [rankedTooHigh, mayDrop] = [podsWith("isSplitAssumed"), podsWith("isCountAssumed")];
  const replicaLists = groupBy(
    workload.replicas.flatMap((ids) => ids.map((id) => ({ pod: podNameOf(id), ids }))),
    ({ pod }) => pod,
  );
  /** A ranking's pods, down to where `depth` of them stay above the rest even if one assumed count is wrong. */
  const leading = (ranking: readonly string[], depth: number): string[] => {
    const names = [...new Set(ranking)];
    const replicasSeen = new Map<string[], number>();
    let [aboveCount, mostDropping] = [0, 0];
    const last = names.findIndex((name) => {
      if (rankedTooHigh.has(name)) return false;
      aboveCount += 1;
      // Replicas drop together.
      for (const { ids } of mayDrop.has(name) ? (replicaLists.get(name) ?? [{ ids: [name] }]) : []) {
        replicasSeen.set(ids, (replicasSeen.get(ids) ?? 0) + 1);
        mostDropping = Math.max(mostDropping, replicasSeen.get(ids) ?? 0);
      }
      return aboveCount - mostDropping >= depth;
    });
    return last < 0 ? names : names.slice(0, last + 1);
  };

  return (nodeMemoryBytes, formula) => {
    const names = new Set(kept);
    for (const one of underNeededPressures({ ...workload, nodeMemoryBytes, pods: others, usage })) {
      const { sensitivity } = triggerOf(one);
      if (!sensitivity) return workload;
      const candidates = listCandidates(one, formula);
      for (const atTotal of [one, atPodsLimit(one) ?? []].flat()) {
        const rankings = sensitivity.rankings(atTotal, candidates);
        for (const name of rankings.flatMap((ranking) => leading(ranking, sensitivity.depth))) names.add(name);
      }
    }
    const replicas = workload.replicas
      .map((ids) => ids.filter((id) => names.has(podNameOf(id))))
      .filter(({ length }) => length > 1);
    // All the usage stays, since its sum says whether the pods' cgroup could run out first.
    return { ...workload, replicas, pods: workload.pods.filter(({ name }) => names.has(name)) };
  };
}

/** An assumed size, priority or overhead can take any pod to the top, and an order tries values that depend on all replicas. */
function canBeCut(workload: Workload): boolean {
  const { pods, usage, expect, unknownPriorityClasses, unknownRuntimeClasses } = workload;
  const isStated = (pod: Pod): boolean => runningContainers(pod).every((one) => usage.has(containerId(pod, one)));
  const isSlow = underNeededPressures(workload).some(({ pressure }) => pressure === "slow");
  const hasUnknownClass = unknownPriorityClasses.length + unknownRuntimeClasses.size > 0;
  return pods.every(isStated) && !expect?.order && !(isSlow && hasUnknownClass);
}

/** One process may hold nearly all of a usage whose split is assumed. */
function atItsLargest(usage: Usage): Usage {
  return usage.isSplitAssumed ? { ...usage, ...equalProcesses(usageBytesOf(usage), 1) } : usage;
}
