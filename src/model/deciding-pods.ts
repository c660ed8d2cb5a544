import { REFERENCE_KERNEL } from "./badness.ts";
import type { Contenders } from "./contenders.ts";
import { evictionOrder, isAboveRequest, listStandings, measuredAt } from "./eviction.ts";
import { MOST_EVICTIONS_AWAITED } from "./eviction-rule.ts";
import { requestSides } from "./expectation.ts";
import { type Pod, podNameOf } from "./pod.ts";
import { rankGroups } from "./ranking.ts";
import { oomTotalBytes, type Workload } from "./workload.ts";

/**
 * A verdict turns only on the pods that the rule names, and on the first few of the others within and above their
 * requests. The function returned gives those for a change to some pods, so that a trial value costs the same on any node.
 */
export function decidingPods(workload: Workload, contenders: Contenders): (changed: readonly string[]) => Pod[] {
  const byName = new Map(workload.pods.map((pod) => [pod.name, pod]));
  const named = new Set(Object.values(workload.expect ?? {}).flatMap((ids: string[]) => ids.map(podNameOf)));
  const isSlow = workload.pressure === "slow";
  const rankings = isSlow ? evictionRankings(workload, contenders) : killRankings(workload, contenders);
  const depth = isSlow ? MOST_EVICTIONS_AWAITED + 1 : 1;
  const unnamed = rankings.map((ranking) => [...new Set(ranking)].filter((name) => !named.has(name)));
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

function killRankings(workload: Workload, { containers, groups, statedGroups }: Contenders): string[][] {
  const sideOf = requestSides(workload.pods, containers);
  return [...new Set(containers.map(sideOf))].flatMap((side) => {
    const ids = new Set(containers.filter((one) => sideOf(one) === side).map(({ id }) => id));
    return [groups, statedGroups].map((all) =>
      rankGroups(
        all.filter(({ container }) => ids.has(container)),
        oomTotalBytes(workload),
        REFERENCE_KERNEL,
      ).map(({ id }) => podNameOf(id)),
    );
  });
}

function evictionRankings({ pods }: Workload, { containers }: Contenders): string[][] {
  const standings = listStandings(pods, containers);
  return [true, false].flatMap((isAbove) => {
    const side = standings.filter((one) => isAboveRequest(one) === isAbove);
    return [side, side.map((one) => measuredAt(1, one)), side.map((one) => measuredAt(-1, one))].map(evictionOrder);
  });
}
