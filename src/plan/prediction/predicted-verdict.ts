import { isTooCloseToCall } from "../../kernel/ranking.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { findSurvivors } from "../../workload/expectation.ts";
import { isOutside, type Workload } from "../../workload/workload.ts";
import type { VERDICTS } from "../flip.ts";
import { findNothingToTest, type Plan } from "../plan.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";

export interface PredictedVerdict {
  verdict: (typeof VERDICTS)[number];
  reason: string;
}

/** It takes every assumed value as true. */
export function predictVerdict(workload: Workload, candidates: Candidates): PredictedVerdict {
  const { containers, groups } = candidates;
  const deaths = triggerOf(workload).predictDeaths(workload, candidates);
  const mustSurvive = findSurvivors(workload, groups).map(({ id }) => id);
  return verdictOfDeaths(workload, { deaths, containers, groups, mustSurvive });
}

/** The same for the deaths that a plan expects on its test node. */
export function verdictOfDeaths(
  workload: Workload,
  planned: Pick<Plan, "deaths" | "containers" | "groups" | "mustSurvive">,
): PredictedVerdict {
  const { deaths } = planned;
  const { fate } = triggerOf(workload);
  const undecided = findNothingToTest(planned) ?? findTieWithProcessOne(planned, workload.groupKill);
  if (undecided) return { verdict: "inconclusive", reason: undecided };
  // An earlier death that is too close to call either breaks the rule or leads to this one.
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

/** With no group kill, only process 1 takes its container along. Among equal processes, chance picks it or another. */
export function findTieWithProcessOne(
  { deaths, groups, mustSurvive }: Pick<Plan, "deaths" | "groups" | "mustSurvive">,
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
      return `chance decides: one of the equal processes of ${tied} is process 1, whose death would end the container`;
  }
  return undefined;
}
