import { chooseCluster } from "./cluster/choose-cluster.ts";
import { InputError } from "./errors.ts";
import { chooseFormulas } from "./model/formulas/index.ts";
import { type Prediction, predict as predictUnder } from "./model/prediction.ts";
import { underNeededPressures, type Workload } from "./model/workload.ts";
import { type Progress, silentProgress } from "./progress.ts";
import { runSchedule } from "./run/run-schedule.ts";
import { makeSchedule } from "./run/schedule.ts";
import type { RunResult } from "./verdict/result.ts";

export { InputError, MachineError } from "./errors.ts";
export type { CellResult, TrialResult, Verdict } from "./verdict/result.ts";
export { loadWorkload } from "./workload/load-workload.ts";
export type { Prediction, Progress, RunResult, Workload };

export interface PredictOptions {
  /** Names or NAME=EXPRESSION. Default: `legacy` and `proposed`. */
  formulas?: string[];
}

export interface RunOptions extends PredictOptions {
  /** A shipped name or a file. Default: `kind` where a fit Docker engine answers, else `vm`. */
  cluster?: string;
  /** Valid trials for each formula. Default 1. */
  trials?: number;
  /** The run folder. Default: a new one under `runs/`. */
  out?: string;
  signal?: AbortSignal;
  progress?: Progress;
}

/** What the model expects. Nothing is run. */
export function predict(workload: Workload, { formulas = [] }: PredictOptions = {}): Prediction {
  return predictUnder(workload, chooseFormulas(formulas));
}

/** Runs real trials. A violated expectation is a result, and only a run that cannot finish throws. */
export async function run(workload: Workload, options: RunOptions = {}): Promise<RunResult> {
  const { formulas = [], trials = 1, out, signal = new AbortController().signal, progress = silentProgress } = options;
  if (!Number.isInteger(trials) || trials < 1) throw new InputError("trials must be a whole number from 1");
  const chosen = chooseFormulas(formulas);
  const context = { signal, progress };
  const cluster = await chooseCluster({ cluster: options.cluster }, context);
  const schedule = makeSchedule(underNeededPressures(workload), chosen, await cluster.survey(context));
  const { result, interruption } = await runSchedule({ cluster, schedule, trials, out, formulas: chosen }, context);
  if (interruption) throw interruption;
  return result;
}
