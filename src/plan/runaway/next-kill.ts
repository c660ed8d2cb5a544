import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import type { ProcessGroup } from "../../workload/candidates.ts";
import type { Plan } from "../plan.ts";
import { growthOfEach, processGrowthOf } from "./growth.ts";

/**
 * The size of each group's processes at a runaway's next kill, or undefined if there is to be none. `killed` has a
 * group for each process that is dead, so a trial and its judge go by who really died.
 */
export function sizesAtNextKill(
  plan: Plan,
  killed: readonly ProcessGroup[],
  killCount: number,
): ((group: ProcessGroup) => number) | undefined {
  if (plan.trigger.kind !== "runaway") return undefined;
  const { replicas, freeBytes, mostKills = Infinity } = plan.trigger;
  const byId = new Map(replicas.map((replica) => [replica.id, replica]));
  if (
    killCount >= mostKills ||
    killed.some(({ id, container }) => byId.has(container) || plan.mustSurvive.includes(id))
  )
    return undefined;
  const growthBytes = growthOfEach(replicas, freeBytes + freedBytesOf(plan, killed));
  return ({ container, steadyBytes }) => {
    const replica = byId.get(container);
    return steadyBytes + (replica ? processGrowthOf(replica, growthBytes) : 0);
  };
}

/** By the stated usage, which has no page tables in it. */
function freedBytesOf({ containers, groups }: Plan, killed: readonly ProcessGroup[]): number {
  const [dead, all] = [killed, groups].map((some) => groupBy(some, ({ container }) => container));
  return sum(
    containers.map(({ id, usageBytes }) => {
      const deadBytes = sum((dead?.get(id) ?? []).map(({ steadyBytes }) => steadyBytes));
      const allBytes = sum((all?.get(id) ?? []).map(({ count, steadyBytes }) => count * steadyBytes));
      return Math.round(usageBytes * (deadBytes / allBytes));
    }),
  );
}
