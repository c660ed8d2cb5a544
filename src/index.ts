import type { AuditOptions as AuditSettings } from "./analysis/audit/audit.ts";
import type { AuditResult } from "./analysis/audit/audit-result.ts";
import type { ExplainResult } from "./analysis/explain/explain-log.ts";
import type { ExplainLogOptions, LogOptions } from "./analysis/explain/open-log.ts";
import type { HuntOptions as HuntSettings } from "./analysis/hunt/hunt-options.ts";
import type { HuntResult } from "./analysis/hunt/hunt-result.ts";
import type { LeakResult, LeakOptions as LeakSettings } from "./analysis/leak/leak.ts";
import type { ReproductionResult } from "./analysis/reproduce/reproduce-log.ts";
import type { SweepResult } from "./analysis/sweep/sweep-result.ts";
import { chooseFormulas } from "./kubernetes/formulas/index.ts";
import { chooseKubernetesVersions } from "./kubernetes/kubelet-version.ts";
import { type Prediction, predict as predictUnder } from "./plan/prediction/prediction.ts";
import type { FinishedRun } from "./report/finish-run.ts";
import type { BaselineOptions } from "./run/against-baseline.ts";
import type { RunOutcome } from "./run/run.ts";
import { InputError } from "./util/errors.ts";
import { type Context, type Progress, silentProgress } from "./util/progress.ts";
import type { RunResult } from "./verdict/result.ts";
import type { Workload } from "./workload/workload.ts";
import { onVersions } from "./workload/workload.ts";

export { InputError, MachineError } from "./util/errors.ts";
export type { CellResult, TrialResult, Verdict } from "./verdict/result.ts";
export { loadWorkload } from "./workload/load-workload.ts";
export type {
  AuditResult,
  ExplainResult,
  HuntResult,
  LeakResult,
  Prediction,
  Progress,
  ReproductionResult,
  RunResult,
  SweepResult,
  Workload,
};

// Each function loads its own code, so that a program that only predicts starts quickly.

export interface PredictOptions {
  /** Names or NAME=EXPRESSION. The default is the command's. */
  formulas?: string[];
}

export interface RunOptions extends PredictOptions {
  /** A shipped name or a file. The default is the command's. */
  cluster?: string;
  /** Valid trials for each formula. Default 1. */
  trials?: number;
  /** The most nodes at once. Default: what cores and memory allow. */
  jobs?: number;
  /** The run folder. Default: a new one under `runs/`. */
  out?: string;
  signal?: AbortSignal;
  /** Gets the steps and the warnings. */
  progress?: Progress;
}

export interface VersionOptions {
  /** `6.1`, `6.12`, `latest` or the path of a build. Each is run. */
  kernels?: string[];
  /** Minor versions, such as `1.31`. Each is run. */
  kubernetes?: string[];
}

export type ExplainOptions = ExplainLogOptions & Pick<RunOptions, "formulas" | "progress">;
export type ReproduceOptions = LogOptions & RunOptions;
export type AuditOptions = Omit<AuditSettings, "formula"> & Omit<RunOptions, "trials">;
export type ReportOptions = BaselineOptions & Pick<RunOptions, "out">;
export type HuntOptions = Omit<HuntSettings, "formula"> & Omit<RunOptions, "trials">;
export type LeakOptions = LeakSettings & Pick<RunOptions, "signal" | "progress">;

export interface SweepOptions extends Omit<RunOptions, "trials"> {
  /** One or two, such as `node.memory=4Gi..1Ti`. */
  vary: string[];
  steps?: number;
  kubernetes?: string;
  confirm?: boolean;
}

/** What the model expects. Nothing is run. */
export function predict(
  workload: Workload,
  { formulas = [], kubernetes }: PredictOptions & { kubernetes?: string } = {},
): Prediction {
  return predictUnder(onVersion(workload, kubernetes), chooseFormulas(formulas));
}

/** Runs real trials. A violated expectation is a result, and only a run that cannot finish throws. */
export async function run(workload: Workload, options: RunOptions & VersionOptions = {}): Promise<RunResult> {
  const context = contextOf(options);
  const [{ prepareRun }, { runCells }] = await Promise.all([import("./run/start-run.ts"), import("./run/run.ts")]);
  const request = await prepareRun(
    onVersions(workload, chooseKubernetesVersions(options.kubernetes)),
    { ...options, formula: options.formulas, kernel: options.kernels },
    context,
  );
  return withReports(await runCells(request, context));
}

/** What each kill in a kernel log shows. `log` is a path. */
export async function explain(log: string, options: ExplainOptions = {}): Promise<ExplainResult> {
  const { explainLog } = await import("./analysis/explain/explain-log.ts");
  return explainLog(log, { ...options, formula: options.formulas }, (message) => options.progress?.say(message));
}

/** Repeats a logged kill on a real node. `log` is a path. */
export async function reproduce(log: string, options: ReproduceOptions = {}): Promise<ReproductionResult> {
  const context = contextOf(options);
  const steps = await import("./analysis/reproduce/reproduce-log.ts");
  const reproduction = await steps.reproductionOfLog(log, options, (message) => context.progress.say(message));
  if ("cannotTell" in reproduction) return steps.withoutAnswer(reproduction);
  const outcome = await steps.runReproduction(reproduction, { ...options, formula: options.formulas }, context);
  return steps.judgeReproduction(reproduction, await withReports(outcome));
}

/** Which protected containers of a cluster would die before a runaway, and what to change. */
export async function audit(options: AuditOptions = {}): Promise<AuditResult> {
  const { auditWithReports } = await import("./report/audit/audit-with-reports.ts");
  const { result, interruption } = await auditWithReports(
    { ...options, formula: options.formulas },
    contextOf(options),
  );
  if (interruption) throw interruption;
  return result;
}

/** The POSIX script that prints a node's process table. Nothing is run. */
export async function collect(): Promise<{ script: string }> {
  return { script: (await import("./manifests/usage/collect-script.ts")).readCollectScript() };
}

/** Compares and tunes formulas in the model, and finds their smallest inversions. */
export async function hunt(options: HuntOptions = {}): Promise<HuntResult> {
  const { searchFormulas } = await import("./analysis/hunt/search-formulas.ts");
  const { concludeHunt } = await import("./analysis/hunt/hunt.ts");
  const context = contextOf(options);
  const searches = await searchFormulas({ ...options, formula: options.formulas }, (text) =>
    context.progress.say(text),
  );
  const { result, outcome } = await concludeHunt(searches, options, context);
  if (outcome) await withReports(outcome);
  return result;
}

/** Finds where each formula's verdict flips as one or two values vary. */
export async function sweep(workload: Workload, options: SweepOptions): Promise<SweepResult> {
  const context = contextOf(options);
  const { predictSweep } = await import("./analysis/sweep/sweep.ts");
  const { finishSweep, requireRoomForPage } = await import("./report/sweep/finish-sweep.ts");
  await requireRoomForPage(options.out);
  const predicted = predictSweep(onVersion(workload, options.kubernetes), { ...options, formula: options.formulas });
  const { result, interruption } = await finishSweep(predicted, options, context);
  if (interruption) throw interruption;
  return result;
}

/** Whether a node survives a memory leak, and the settings with which it does. */
export async function leak(options: LeakOptions): Promise<LeakResult> {
  return (await import("./analysis/leak/leak.ts")).testLeak(options, contextOf(options), withReports);
}

/** Judges stored runs again, merges them and writes the reports. */
export async function report(runs: string[], options: ReportOptions = {}): Promise<FinishedRun["result"]> {
  const { reportRuns } = await import("./report/finish-run.ts");
  return (await reportRuns(runs, options)).result;
}

function onVersion(workload: Workload, version: string | undefined): Workload {
  return onVersions(workload, chooseKubernetesVersions(version === undefined ? [] : [version]))[0] ?? workload;
}

function contextOf({
  trials = 1,
  jobs = 1,
  signal = new AbortController().signal,
  progress = silentProgress,
}: RunOptions): Context {
  if (!Number.isInteger(trials) || trials < 1) throw new InputError("trials must be a whole number from 1");
  if (!Number.isInteger(jobs) || jobs < 1) throw new InputError("jobs must be a whole number from 1");
  return { signal, progress };
}

async function withReports(outcome: RunOutcome): Promise<RunResult> {
  const { result, interruption } = await (await import("./report/finish-run.ts")).finishRun(outcome);
  if (interruption) throw interruption;
  return result;
}
