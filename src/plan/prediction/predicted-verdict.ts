import { findTieWithProcessOne, judgeDeaths, type PredictedVerdict } from "../../model/rule.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { findSurvivors } from "../../workload/expectation.ts";
import type { Workload } from "../../workload/workload.ts";
import { findNothingToTest, type Plan } from "../plan.ts";
import { triggerOf } from "../triggers/choose-trigger.ts";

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
  const undecided = findNothingToTest(planned) ?? findTieWithProcessOne(planned, workload.groupKill);
  return undecided
    ? { verdict: "inconclusive", reason: undecided }
    : judgeDeaths(planned.deaths, triggerOf(workload).fate);
}
