import { countingErrorBytes, type Kernel } from "../kernel/badness.ts";
import { findPossibleVictims } from "../kernel/ranking.ts";
import { InputError } from "../util/errors.ts";
import type { Candidates, ProcessGroup } from "../workload/candidates.ts";
import { endsContainer, findInvertedContainers, findViolatingVictims, namedBy } from "../workload/expectation.ts";
import type { Workload } from "../workload/workload.ts";
import type { PlannedDeath } from "./plan.ts";
import { idOf, rankGroups } from "./rank-groups.ts";
/** The candidates as one kernel will see them. */
export interface CandidatesOnKernel extends Candidates {
  kernel: Kernel;
  totalBytes: number;
}

const MOST_SURVIVOR_SETS = 1000;

/** The kills that the rule speaks of. Processes that tie may go in either order, so each is planned for all who may be left. */
export function predictKillOrder(workload: Workload, candidates: CandidatesOnKernel): PlannedDeath[] {
  const { order, victim } = workload.expect ?? {};
  const inverted = findInvertedContainers(workload, candidates.containers);
  let survivorSets = [candidates.groups];
  return (order ?? [undefined]).map((expected, position) => {
    if (position > 0) survivorSets = afterNextKill(workload, candidates, survivorSets, order?.[position - 1]);
    if (!survivorSets.some((alive) => alive.some(isExpected(workload, expected)))) {
      throw new InputError(
        `${workload.name}: expect.order has ${order?.length} victims, but there can be no more than ${position} in that order`,
      );
    }
    const rule = {
      inverted,
      allowed: [position === 0 ? victim : undefined, expected === undefined ? undefined : [expected]],
    };
    const predictions = survivorSets.map((alive) => predictVictims(alive, candidates));
    return {
      predictedVictims: [...new Set(predictions.flatMap(({ ids }) => ids))],
      marginBytes: predictions[0]?.margin ?? null,
      violatingVictims: [...new Set(survivorSets.flatMap((alive) => findViolatingVictims(workload, alive, rule)))],
    };
  });
}

function isExpected(workload: Workload, expected: string | undefined): (group: ProcessGroup) => boolean {
  return expected === undefined ? () => true : namedBy(workload, [expected]);
}

/** The room under a limit and aliasing must not decide, so those who rank first at their stated sizes count too. */
function predictVictims(
  alive: readonly ProcessGroup[],
  { kernel, totalBytes, statedGroups }: CandidatesOnKernel,
): ReturnType<typeof findPossibleVictims> {
  const among = (groups: readonly ProcessGroup[]): ReturnType<typeof findPossibleVictims> =>
    findPossibleVictims(rankGroups(groups, totalBytes, kernel), idOf, countingErrorBytes(kernel));
  const { ids, margin } = among(alive);
  if (alive.length === statedGroups.length && alive.every((group, index) => group === statedGroups[index]))
    return { ids, margin };
  const aliveIds = new Set(alive.map(idOf));
  return { ids: [...ids, ...among(statedGroups.filter(({ id }) => aliveIds.has(id))).ids], margin };
}

/** Each distinct set of groups that the expected kill can leave, the likeliest first. */
function afterNextKill(
  workload: Workload,
  candidates: CandidatesOnKernel,
  survivorSets: readonly ProcessGroup[][],
  expected: string | undefined,
): ProcessGroup[][] {
  const { name, groupKill } = workload;
  const distinct = new Map<string, ProcessGroup[]>();
  for (const alive of survivorSets) {
    const named = alive.filter(isExpected(workload, expected));
    for (const id of new Set(predictVictims(named, candidates).ids)) {
      const left = without(id, alive, groupKill);
      distinct.set(JSON.stringify(left.map((group) => [group.id, group.count])), left);
      if (distinct.size > MOST_SURVIVOR_SETS) {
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
