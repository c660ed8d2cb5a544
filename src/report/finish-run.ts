import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { writeBaseline } from "../record/baseline-file.ts";
import { isRunFolder, makeDefaultFolder, RunFolder } from "../record/run-folder.ts";
import {
  type Baseline,
  type BaselineComparison,
  type BaselineOptions,
  compareWithBaseline,
  openBaseline,
} from "../run/against-baseline.ts";
import { judgeFolders } from "../run/judge-folders.ts";
import type { RunOutcome } from "../run/run.ts";
import { InputError } from "../util/errors.ts";
import type { BaselineChange } from "../verdict/baseline.ts";
import type { RunResult } from "../verdict/result.ts";
import { requireOnlyOwnReports } from "./own-reports.ts";
import { OPENINGS, writeReports } from "./write-reports.ts";

export interface FinishedRun {
  /** What `--json` prints. */
  result: RunResult & Partial<Pick<BaselineComparison, "changes" | "lostVerdicts">>;
  /** What an update changed in the baseline. Absent if it was not updated. */
  baselineEdits?: BaselineChange[];
  /** What ended the run early. Its reports then cover the trials so far. */
  interruption?: unknown;
}

/** Writes the reports, and compares a complete run with the baseline or updates the baseline. */
export async function finishRun(
  { result, reportInput, interruption }: RunOutcome,
  baseline?: Baseline,
): Promise<FinishedRun> {
  const { update, ...comparison } =
    baseline && !interruption ? compareWithBaseline(result, baseline) : { update: undefined };
  const unwritten = await writeReports(result.directory, { ...reportInput, ...comparison }).catch(
    (error: unknown) => error,
  );
  // A full disk fails both the run and the reports. The error of the run says more.
  if (interruption ?? unwritten) return { result, interruption: interruption ?? unwritten };
  if (baseline && update) await writeBaseline(baseline.path, update.verdicts);
  return { result: { ...result, ...comparison }, baselineEdits: update?.edits };
}

/** Judges stored runs again, and reports on them together. */
export async function reportRuns(
  directories: readonly string[],
  options: BaselineOptions & { out?: string },
): Promise<FinishedRun> {
  if (directories.length === 0) throw new InputError("give at least one run folder");
  const baseline = await openBaseline(options);
  const folders = await Promise.all(directories.map((directory) => RunFolder.open(directory)));
  const only = directories.length === 1 ? directories[0] : undefined;
  const out = options.out ?? only ?? (await makeDefaultFolder());
  if (isRunFolder(out) && (only === undefined || resolve(out) !== resolve(only)))
    throw new InputError(`--out: ${out} is a run folder, whose reports must be of its own trials`);
  await requireOnlyOwnReports(out, OPENINGS, isRunFolder(out));
  const judged = await judgeFolders(folders, out);
  await mkdir(out, { recursive: true });
  const finished = await finishRun(judged, baseline);
  if (finished.interruption) throw finished.interruption;
  return finished;
}
