import { type Pod, podNameOf } from "../../kubernetes/pod.ts";
import type { Candidates } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import { resolveIds } from "../../workload/workload.ts";
import type { Sensitivity } from "../triggers/trigger.ts";

/**
 * A verdict turns only on the pods that the rule names, and on the first few of the others within and above their
 * requests. The function returned gives those for a change to some pods, so that a trial value costs the same on any node.
 */
export function decidingPods(
  workload: Workload,
  candidates: Candidates,
  { rankings, depth }: Sensitivity,
): (changed: readonly string[]) => Pod[] {
  const byName = new Map(workload.pods.map((pod) => [pod.name, pod]));
  const named = podsNamedByRule(workload);
  const unnamed = rankings(workload, candidates).map((ranking) =>
    [...new Set(ranking)].filter((name) => !named.has(name)),
  );
  return (changed) => {
    const own = new Set(changed);
    const others = unnamed.flatMap((ranking) =>
      ranking
        .slice(0, depth + own.size)
        .filter((name) => !own.has(name))
        .slice(0, depth),
    );
    return [...new Set([...own, ...named, ...others])].flatMap((name) => byName.get(name) ?? []);
  };
}

export function podsNamedByRule(workload: Workload): Set<string> {
  return new Set(resolveIds(workload, Object.values(workload.expect ?? {}).flat()).map(podNameOf));
}
