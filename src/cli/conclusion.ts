import { existsSync, lstatSync } from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../errors.ts";
import { readBaseline, writeBaseline } from "../report/baseline-file.ts";
import type { JudgedRun } from "../report/judge-folder.ts";
import { nameCell } from "../report/summary/grid.ts";
import { describeChange } from "../report/summary/overview.ts";
import { renderRun } from "../report/terminal.ts";
import { writeReports } from "../report/write-reports.ts";
import { findChanges, findLostVerdicts, type KnownVerdict, listEdits, updateBaseline } from "../verdict/baseline.ts";
import { EXIT, exitCodeAgainstBaseline, exitCodeOf } from "./exit-code.ts";
import { type OutputOptions, print, say } from "./output.ts";

export interface BaselineOptions {
  baseline?: string;
  updateBaseline?: boolean;
}

export interface Baseline {
  path: string;
  verdicts: KnownVerdict[];
  isToBeUpdated: boolean;
}

/** Read before any trial, so that a mistake in it costs no night. */
export async function openBaseline({
  baseline: path,
  updateBaseline: isToBeUpdated = false,
}: BaselineOptions): Promise<Baseline | undefined> {
  if (path === undefined) {
    if (isToBeUpdated) throw new InputError("--update-baseline needs --baseline FILE");
    return undefined;
  }
  const isNew = isToBeUpdated && !lstatSync(path, { throwIfNoEntry: false }) && existsSync(dirname(path));
  return { path, verdicts: isNew ? [] : await readBaseline(path), isToBeUpdated };
}

/** Prints the run, holds it against the baseline or updates that, and returns the exit code. */
export async function conclude(
  { result, reportInput }: JudgedRun,
  baseline: Baseline | undefined,
  options: OutputOptions,
): Promise<number> {
  const { results, missingShards, directory } = result;
  if (!baseline) {
    print(result, renderRun, options);
    const code = exitCodeOf(results);
    return code === EXIT.ok && missingShards.length > 0 ? EXIT.inconclusive : code;
  }

  const isComplete = exitCodeAgainstBaseline(result, [], []) === EXIT.ok;
  const isUpdated = baseline.isToBeUpdated && isComplete;
  const verdicts = isUpdated ? updateBaseline(baseline.verdicts, results) : baseline.verdicts;
  const changes = findChanges(verdicts, results);
  const lostVerdicts = findLostVerdicts(verdicts, results);
  if (isUpdated) await writeBaseline(baseline.path, verdicts);
  await writeReports(directory, { ...reportInput, changes, lostVerdicts });
  const edits = listEdits(baseline.verdicts, verdicts).map((edit) => `  ${nameCell(edit)} ${describeChange(edit)}`);
  // Once it is updated, that nothing differs from it is no news.
  print(
    { ...result, changes, lostVerdicts },
    isUpdated ? (_, paint) => renderRun({ ...result, lostVerdicts }, paint) : renderRun,
    options,
  );
  if (!baseline.isToBeUpdated) return exitCodeAgainstBaseline(result, changes, lostVerdicts);
  if (isUpdated)
    for (const line of [`Wrote ${baseline.path}${edits.length > 0 ? ":" : ", with no change."}`, ...edits]) say(line);
  else say(`Left ${baseline.path} as it was: the run is incomplete, or disagrees with the model.`);
  return exitCodeAgainstBaseline(result, [], lostVerdicts);
}
