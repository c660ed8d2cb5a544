import { InputError } from "../errors.ts";
import { countingErrorBytes, type Kernel } from "./badness.ts";
import { overrunsLimit, type ProcessGroup, type ScoredContainer } from "./contenders.ts";
import { endsContainer, findBreakingVictims, isNamedBy } from "./expectation.ts";
import { highest, roundDown, sum } from "./numbers.ts";
import type { PlannedDeath } from "./plan.ts";
import { MiB } from "./quantity.ts";
import { findLead, type Lead, rankGroups } from "./ranking.ts";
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

const MOST_FUTURES = 1000;

/** Processes that tie may go in either order, so each death is planned for all who may be left by then. */
function deathsInSqueeze(workload: Workload, arena: Arena): PlannedDeath[] {
  const deaths: PlannedDeath[] = [];
  let futures = [arena.groups];
  for (const [position, expected] of (workload.expect?.order ?? [undefined]).entries()) {
    if (position > 0) futures = afterNextKill(workload, arena, futures, workload.expect?.order?.[position - 1]);
    if (!futures.some((alive) => alive.some((group) => isExpected(expected, group)))) break;
    const leads = futures.map((alive) => findSureLead(alive, arena));
    deaths.push({
      leaders: [...new Set(leads.flatMap(({ leaders }) => leaders))],
      marginBytes: leads[0]?.marginBytes ?? null,
      breaking: [
        ...new Set(futures.flatMap((alive) => findBreakingVictims(workload, arena.containers, alive, position))),
      ],
    });
  }
  return deaths;
}

function isExpected(expected: string | undefined, group: ProcessGroup): boolean {
  return expected === undefined || isNamedBy([expected], group);
}

/** What the test itself changes must not be what decides, so those who lead at their stated sizes count too. */
function findSureLead(alive: readonly ProcessGroup[], { kernel, totalBytes, statedGroups }: Arena): Lead {
  const leadOf = (groups: readonly ProcessGroup[]): Lead =>
    findLead(rankGroups(groups, totalBytes, kernel), countingErrorBytes(kernel));
  const ids = new Set(alive.map(({ id }) => id));
  const { leaders, marginBytes } = leadOf(alive);
  return { leaders: [...leaders, ...leadOf(statedGroups.filter(({ id }) => ids.has(id))).leaders], marginBytes };
}

/** Each distinct set of groups that the expected kill can leave, the likeliest first. */
function afterNextKill(
  { name, groupKill }: Workload,
  arena: Arena,
  futures: readonly ProcessGroup[][],
  expected: string | undefined,
): ProcessGroup[][] {
  const distinct = new Map<string, ProcessGroup[]>();
  for (const alive of futures) {
    const candidates = alive.filter((group) => isExpected(expected, group));
    for (const id of new Set(findSureLead(candidates, arena).leaders)) {
      const left = without(id, alive, groupKill);
      distinct.set(JSON.stringify(left.map((group) => [group.id, group.count])), left);
      if (distinct.size > MOST_FUTURES) {
        throw new InputError(
          `${name}: expect.order: too many processes of ${expected} tie. Give equal ones one name and a count`,
        );
      }
    }
  }
  return [...distinct.values()];
}

function without(victimId: string, alive: readonly ProcessGroup[], groupKill: boolean): ProcessGroup[] {
  const victim = alive.find(({ id }) => id === victimId);
  if (victim && endsContainer(victim, alive, groupKill))
    return alive.filter(({ container }) => container !== victim.container);
  return alive
    .map((group) => (group === victim ? { ...group, count: group.count - 1 } : group))
    .filter(({ count }) => count > 0);
}

/** What a cgroup may be charged for beside its processes' pages. */
const UNCERTAIN_SHARE_OF_LIMIT = 0.02;
const UNCERTAIN_BYTES = 4 * MiB;

/** The kill comes in mid-burst, so whoever could be largest at that moment leads. */
function deathsAtLimits(workload: Workload, { kernel, containers, groups }: Arena): PlannedDeath[] {
  return inBurstOrder(workload, containers.filter(overrunsLimit), groups).map(({ id, limitBytes }, position) => {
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

/** A trial bursts the containers one at a time, so `expect.order` can only say which process dies in each. */
function inBurstOrder(
  { name, expect }: Workload,
  overrunning: readonly ScoredContainer[],
  groups: readonly ProcessGroup[],
): ScoredContainer[] {
  const order = expect?.order ?? [];
  const refusal = (fault: string): InputError =>
    new InputError(`${name}: expect.order: with domain: container, ${fault}`);
  const listed = order.map((id) => {
    const container = overrunning.find((one) => id === one.id || id.startsWith(`${one.id}/`));
    if (!container) throw refusal(`${id} cannot die, since its container does not burst past its limit`);
    return container;
  });
  if (new Set(listed).size < listed.length) throw refusal("only the first victim in each container is judged");
  const isPaced = groups.some((group) => group.burstBytesPerSecond && listed.some(({ id }) => id === group.container));
  if (listed.length > 1 && (isPaced || listed.every(({ id }) => order.includes(id)))) {
    throw refusal(
      "the containers burst one at a time, so which dies first is not tested. Use victim, or name the process that dies in each and give no burstRate",
    );
  }
  return [...new Set([...listed, ...overrunning])];
}
