import type { Say } from "../../input/diagnostics.ts";
import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { fromFormula } from "../../plan/score-source.ts";
import { type ClusterOptions, chooseVmByDefault } from "../../provider/choose-provider.ts";
import { type RunOutcome, runCells } from "../../run/run.ts";
import { joinRunPlans, planRun } from "../../run/run-plan.ts";
import type { Context } from "../../util/progress.ts";
import type { CellResult, RunResult } from "../../verdict/result.ts";
import { type LogOptions, openLog } from "../explain/open-log.ts";
import { asWhatIf, makeReproduction, type Obstacle, type Reproduction } from "./reproduction.ts";
export interface ReproduceOptions extends LogOptions, ClusterOptions {
  /** Formulas under which the kill is run again. */
  formula?: string[];
  trials?: number;
  out?: string;
  jobs?: number;
}

export interface ReproductionResult {
  /** Null is "cannot tell". */
  reproduced: boolean | null;
  reason: string;
  notes: string[];
  directory: string | null;
  /** The reproduction's result comes first, followed by one result for each formula. */
  results: CellResult[];
}

/** Takes the first kill, or the one that `event` names. */
export async function reproductionOfLog(path: string, options: LogOptions, say: Say): Promise<Reproduction | Obstacle> {
  const { events, noKill, incidentOf } = await openLog(path, options, say);
  if (events.length > 1) say(`The log has ${events.length} kills. This is the first. Choose another with --event N.`);
  return events[0] ? makeReproduction(incidentOf(events[0])) : { cannotTell: noKill.replace(/\.$/, "") };
}

export function withoutAnswer({ cannotTell }: Obstacle): ReproductionResult {
  return { reproduced: null, reason: cannotTell, notes: [], directory: null, results: [] };
}

export async function runReproduction(
  reproduction: Reproduction,
  options: ReproduceOptions,
  context: Context,
): Promise<RunOutcome> {
  const { formula, trials = 1, out, jobs } = options;
  const whatIfs = formula ? chooseFormulas(formula).map(fromFormula) : [];
  const provider = await chooseVmByDefault(options, context);
  const [capabilities] = await provider.survey(context);
  const runPlan = joinRunPlans(
    planRun([reproduction.workload], [fromFormula(legacy)], capabilities),
    planRun([asWhatIf(reproduction)], whatIfs, capabilities),
  );
  return runCells({ provider, runPlan, trials, out, jobs, files: { "workload.yaml": reproduction.text } }, context);
}

export function judgeReproduction({ victimId, notes }: Reproduction, result: RunResult): ReproductionResult {
  const { verdict, reason = "", trials = [] } = result.results[0] ?? {};
  const victims = new Set(trials.flatMap(({ valid, victim }) => (valid ? [victim?.group] : [])));
  const killed = `a real kernel killed ${[...victims].join(" and ")}`;
  if (verdict === "held")
    return { ...result, notes, reproduced: true, reason: `${killed}, which represents the logged victim` };
  if (verdict === "violated")
    return { ...result, notes, reproduced: false, reason: `${killed}, but the logged victim is ${victimId}` };
  return { ...result, notes, reproduced: null, reason };
}
