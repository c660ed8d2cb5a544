import { InputError } from "../errors.ts";
import { countingErrorBytes, type Kernel } from "./badness.ts";
import { overrunsLimit, type ProcessGroup, type ScoredContainer } from "./contenders.ts";
import { endsContainer, findBreakingVictims, isNamedBy } from "./expectation.ts";
import { highest, roundDown, sum } from "./numbers.ts";
import type { PlannedDeath } from "./plan.ts";
import { MiB } from "./quantity.ts";
import { findLead, rankGroups } from "./ranking.ts";
import type { Workload } from "./workload.ts";

/** The processes as one kernel will see them. */
export interface Arena {
  kernel: Kernel;
  totalBytes: number;
  containers: ScoredContainer[];
  groups: ProcessGroup[];
  /** The same without what the test itself changes: the room under a limit, and aliasing. */
  statedGroups: ProcessGroup[];
}

/** The kernel's choices that the workload's rule speaks of. */
export function planDeaths(workload: Workload, arena: Arena): PlannedDeath[] {
  const deaths = workload.domain === "container" ? deathsAtLimits(workload, arena) : deathsInSqueeze(workload, arena);
  const expectedCount = workload.expect?.order?.length ?? 0;
  if (deaths.length < expectedCount) {
    throw new InputError(
      `${workload.name}: expect.order has ${expectedCount} victims, but there can be no more than ${deaths.length} in that order`,
    );
  }
  return deaths;
}

function deathsInSqueeze(
  workload: Workload,
  { kernel, totalBytes, containers, groups, statedGroups }: Arena,
): PlannedDeath[] {
  const errorBytes = countingErrorBytes(kernel);
  const deaths: PlannedDeath[] = [];
  let alive = groups;
  for (const [position, expected] of (workload.expect?.order ?? [undefined]).entries()) {
    const byId = new Map(alive.map((group) => [group.id, group]));
    const ranked = rankGroups(alive, totalBytes, kernel);
    const victim = ranked
      .map(({ id }) => byId.get(id))
      .find((group) => group && (expected === undefined || isNamedBy([expected], group)));
    if (!victim) break;

    const lead = findLead(ranked, errorBytes);
    // What the test itself changes must not be what decides.
    const statedLead = findLead(
      rankGroups(
        statedGroups.filter(({ id }) => byId.has(id)),
        totalBytes,
        kernel,
      ),
      errorBytes,
    );
    deaths.push({
      leaders: [...new Set([...lead.leaders, ...statedLead.leaders])],
      marginBytes: lead.marginBytes,
      breaking: findBreakingVictims(workload, containers, alive, position),
    });
    alive = endsContainer(victim, alive, workload.groupKill)
      ? alive.filter(({ container }) => container !== victim.container)
      : alive
          .map((group) => (group === victim ? { ...group, count: group.count - 1 } : group))
          .filter(({ count }) => count > 0);
  }
  return deaths;
}

/** What a cgroup may be charged for beside its processes' pages. */
const UNCERTAIN_SHARE_OF_LIMIT = 0.02;
const UNCERTAIN_BYTES = 4 * MiB;

/** The kill comes in mid-burst, so whoever could be largest at that moment leads. */
function deathsAtLimits(workload: Workload, { kernel, containers, groups }: Arena): PlannedDeath[] {
  return containers.filter(overrunsLimit).map(({ id, limitBytes }, position) => {
    const bytes = roundDown(limitBytes ?? 0, kernel.pageBytes);
    const own = groups.filter(({ container }) => container === id);
    const roomBytes = bytes - sum(own.map(({ count, steadyBytes }) => count * steadyBytes));
    const sureRoomBytes = roomBytes - bytes * UNCERTAIN_SHARE_OF_LIMIT - UNCERTAIN_BYTES;
    const allGrowthBytes = sum(own.map((group) => group.count * (group.bytes - group.steadyBytes)));
    const rankAt = (growthOf: (group: ProcessGroup) => number): ReturnType<typeof rankGroups> =>
      rankGroups(
        own.map((group) => ({
          ...group,
          bytes: Math.min(group.bytes, group.steadyBytes + Math.max(0, growthOf(group))),
        })),
        bytes,
        kernel,
      );
    // The others can take no more than their own growth, and the rest falls to this group.
    const least = rankAt(
      ({ count, bytes: burst, steadyBytes }) => (sureRoomBytes - allGrowthBytes) / count + burst - steadyBytes,
    );
    const floor = highest(least.map(({ pointsBytes }) => pointsBytes)) - countingErrorBytes(kernel);
    const leaders = rankAt(() => roomBytes)
      .filter(({ pointsBytes }) => pointsBytes >= floor)
      .map((entry) => entry.id);
    return {
      leaders,
      marginBytes: null,
      breaking: findBreakingVictims(workload, containers, own, position),
      limit: { container: id, bytes },
    };
  });
}
