import { REFERENCE_KERNEL } from "./badness.ts";
import type { Contenders } from "./contenders.ts";
import { planDeaths } from "./deaths.ts";
import { listStandings } from "./eviction.ts";
import { planEvictions } from "./eviction-rule.ts";
import { findSurvivors } from "./expectation.ts";
import { findNothingToTest, type Plan, type PlannedDeath } from "./plan.ts";
import { isTooCloseToCall } from "./ranking.ts";
import { isOutside, oomTotalBytes, type Workload } from "./workload.ts";

export const VERDICTS = ["held", "violated", "inconclusive"] as const;

export interface PredictedVerdict {
  verdict: (typeof VERDICTS)[number];
  reason: string;
}

/** At true size, by the killer that the workload's pressure lets act. */
export function predictDeaths(workload: Workload, contenders: Contenders): PlannedDeath[] {
  const { containers } = contenders;
  return workload.pressure === "slow"
    ? planEvictions(workload, containers, listStandings(workload.pods, containers))
    : planDeaths(workload, { ...contenders, totalBytes: oomTotalBytes(workload), kernel: REFERENCE_KERNEL });
}

/** It takes every assumed value as true. */
export function predictVerdict(workload: Workload, contenders: Contenders): PredictedVerdict {
  const { containers, groups } = contenders;
  const isSlow = workload.pressure === "slow";
  const deaths = predictDeaths(workload, contenders);
  const mustSurvive = findSurvivors(workload, groups).map(({ id }) => id);
  const undecided =
    findNothingToTest({ deaths, containers }) ??
    (isSlow ? undefined : findTieWithProcessOne({ deaths, groups, mustSurvive }, workload.groupKill));
  if (undecided) return { verdict: "inconclusive", reason: undecided };
  const fate = isSlow ? "be evicted" : "die";
  // An earlier death that is too close to call either breaks the rule or leads to this one.
  const broken = deaths.find(({ leaders, breaking }) => leaders.every((id) => breaking.includes(id)));
  if (broken) return { verdict: "violated", reason: `${broken.leaders[0]} would ${fate}` };
  if (deaths.some(({ leaders, breaking }) => isTooCloseToCall(leaders, breaking)))
    return { verdict: "inconclusive", reason: "too close to call" };
  return { verdict: "held", reason: `${deaths.map(({ leaders }) => leaders[0]).join(", then ")} would ${fate}` };
}

/** With no group kill, only process 1 takes its container along. Among equal processes, chance picks it or another. */
export function findTieWithProcessOne(
  { deaths, groups, mustSurvive }: Pick<Plan, "deaths" | "groups" | "mustSurvive">,
  groupKill: boolean,
): string | undefined {
  if (groupKill) return undefined;
  const containerOf = new Map(groups.map(({ id, container }) => [id, container]));
  const firstGroups = new Map(groups.toReversed().map((group) => [group.container, group]));
  for (const [position, { leaders, breaking }] of deaths.entries()) {
    if (leaders.some((id) => breaking.includes(id))) return undefined;
    const stillNeeded = [...mustSurvive, ...deaths.slice(position + 1).flatMap((later) => later.leaders)];
    const tied = leaders.find((id) => {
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
