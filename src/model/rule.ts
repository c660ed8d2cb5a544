// What a rule asks of the kills, and the verdict that follows.

import { z } from "zod";
import type { Kernel } from "../kernel/badness.ts";
import { isTooCloseToCall } from "../kernel/ranking.ts";
import { InputError } from "../util/errors.ts";
import { aliveAfterKill, endsContainer, findNextVictims, idOf, isOutside, type ProcessGroup } from "./kill.ts";

export const VERDICTS = ["held", "violated", "inconclusive"] as const;

export interface PredictedVerdict {
  verdict: (typeof VERDICTS)[number];
  reason: string;
}

const ids = z.array(z.string());

/**
 * One death that a trial waits for, assuming that the earlier deaths met the rule. The ids are those of process groups
 * or of evicted pods.
 */
export const plannedDeathSchema = z.object({
  /** All victims that the killer could pick, given its measuring error. The likeliest comes first. */
  predictedVictims: ids,
  /**
   * The lead of the predicted victims over the next candidate. Null if there is no other candidate, or if the sizes are
   * not fixed.
   */
  marginBytes: z.number().nullable(),
  /** The candidates whose death would break the rule. */
  violatingVictims: ids,
  /** The container that runs into its own limit. */
  limit: z.object({ container: z.string(), bytes: z.number() }).optional(),
});
export type PlannedDeath = z.infer<typeof plannedDeathSchema>;

export type GroupTest = (group: ProcessGroup) => boolean;

export interface KillRule {
  /** For messages. */
  name: string;
  groupKill: boolean;
  /** The containers whose death would be an inversion. */
  inverted: ReadonlySet<string>;
  mustSurvive: GroupTest;
  /** The only victims that are allowed. */
  mayBeVictim?: GroupTest;
  /** The first victims. */
  order?: { name: string; isExpected: GroupTest }[];
}

/** A node's processes at the moment of a sudden OOM. */
export interface FullNode {
  kernel: Kernel;
  totalBytes: number;
  /** The groups at the sizes that they can really reach, which are just under their limits. */
  groups: ProcessGroup[];
  statedGroups: ProcessGroup[];
}

const MOST_SURVIVOR_SETS = 1000;

/** The ids of the groups whose choice as the victim of one kill would break the rule. `position` counts kills from 0. */
export function findViolatingVictims(rule: KillRule, alive: readonly ProcessGroup[], position = 0): string[] {
  const withSurvivors = new Set(alive.filter(rule.mustSurvive).map(({ container }) => container));
  const violates = (group: ProcessGroup): boolean =>
    rule.inverted.has(group.container) ||
    rule.mustSurvive(group) ||
    (withSurvivors.has(group.container) && endsContainer(group, alive, rule.groupKill)) ||
    rule.mayBeVictim?.(group) === false ||
    rule.order?.[position]?.isExpected(group) === false;
  return alive.filter(violates).map(idOf);
}

/**
 * Predicts the kills that the rule is about. Processes that tie may die in either order, so each kill is planned for
 * every possible set of survivors.
 */
export function predictKillOrder(rule: KillRule, node: FullNode): PlannedDeath[] {
  const { name, order } = rule;
  let survivorSets = [node.groups];
  return (order ?? [undefined]).map((expected, position) => {
    const earlier = order?.[position - 1];
    if (earlier) survivorSets = afterExpectedKill(rule, node, survivorSets, earlier);
    if (expected && !survivorSets.some((alive) => alive.some(expected.isExpected)))
      throw new InputError(
        `${name}: expect.order has ${order?.length} victims, but there can be no more than ${position} in that order`,
      );
    const ruleNow = position === 0 ? rule : { ...rule, mayBeVictim: undefined };
    const predictions = survivorSets.map((alive) => predictVictims(alive, node));
    return {
      predictedVictims: [...new Set(predictions.flatMap(({ ids }) => ids))],
      marginBytes: predictions[0]?.margin ?? null,
      violatingVictims: [...new Set(survivorSets.flatMap((alive) => findViolatingVictims(ruleNow, alive, position)))],
    };
  });
}

/**
 * The victim must not depend on aliasing or on the memory kept free under a limit. So the groups that rank first at
 * their stated sizes count as victims too.
 */
function predictVictims(
  alive: readonly ProcessGroup[],
  { kernel, totalBytes, statedGroups }: FullNode,
): ReturnType<typeof findNextVictims> {
  const { ids, margin } = findNextVictims(alive, totalBytes, kernel);
  if (alive.length === statedGroups.length && alive.every((group, index) => group === statedGroups[index]))
    return { ids, margin };
  const aliveIds = new Set(alive.map(idOf));
  const stated = statedGroups.filter(({ id }) => aliveIds.has(id));
  return { ids: [...ids, ...findNextVictims(stated, totalBytes, kernel).ids], margin };
}

/** Each distinct set of groups that the expected kill can leave, the likeliest first. */
function afterExpectedKill(
  { name, groupKill }: KillRule,
  node: FullNode,
  survivorSets: readonly ProcessGroup[][],
  expected: { name: string; isExpected: GroupTest },
): ProcessGroup[][] {
  const distinct = new Map<string, ProcessGroup[]>();
  for (const alive of survivorSets) {
    for (const id of new Set(predictVictims(alive.filter(expected.isExpected), node).ids)) {
      const left = aliveAfterKill(id, alive, groupKill);
      distinct.set(JSON.stringify(left.map((group) => [group.id, group.count])), left);
      if (distinct.size > MOST_SURVIVOR_SETS)
        throw new InputError(
          `${name}: expect.order: too many processes of ${expected.name} tie. List equal processes under one name, with a count`,
        );
    }
  }
  return [...distinct.values()];
}

/** `fate` is the verb in "web would die". */
export function judgeDeaths(deaths: readonly PlannedDeath[], fate: string): PredictedVerdict {
  // An earlier death that is too close to call does not matter here. Either it breaks the rule, or it leads to this
  // death, which does.
  const broken = deaths.find(({ predictedVictims, violatingVictims }) =>
    predictedVictims.every((id) => violatingVictims.includes(id)),
  );
  if (broken) return { verdict: "violated", reason: `${broken.predictedVictims[0]} would ${fate}` };
  if (deaths.some(({ predictedVictims, violatingVictims }) => isTooCloseToCall(predictedVictims, violatingVictims)))
    return { verdict: "inconclusive", reason: "too close to call" };
  return {
    verdict: "held",
    reason: `${deaths.map(({ predictedVictims }) => predictedVictims[0]).join(", then ")} would ${fate}`,
  };
}

/**
 * With no group kill, only the death of process 1 ends its container. If process 1 has equals, the kernel may pick any
 * of them. Returns a reason if that choice would change the verdict.
 */
export function findTieWithProcessOne(
  { deaths, groups, mustSurvive }: { deaths: PlannedDeath[]; groups: ProcessGroup[]; mustSurvive: string[] },
  groupKill: boolean,
): string | undefined {
  if (groupKill) return undefined;
  const containerOf = new Map(groups.map(({ id, container }) => [id, container]));
  const firstGroups = new Map(groups.toReversed().map((group) => [group.container, group]));
  for (const [position, { predictedVictims, violatingVictims }] of deaths.entries()) {
    if (predictedVictims.some((id) => violatingVictims.includes(id))) return undefined;
    const stillNeeded = [...mustSurvive, ...deaths.slice(position + 1).flatMap((later) => later.predictedVictims)];
    const tied = predictedVictims.find((id) => {
      const container = containerOf.get(id) ?? id;
      const first = firstGroups.get(container);
      const hasTie = first?.id === id && first.count > 1 && !isOutside(container);
      return hasTie && stillNeeded.some((other) => containerOf.get(other) === container);
    });
    if (tied)
      return `the processes of ${tied} are equal in size, so the kernel may pick any of them. Only killing process 1 stops the whole container, and that choice would change the verdict`;
  }
  return undefined;
}
