import { isPlanned } from "../model/plan.ts";
import { judgeCell } from "../verdict/judge-cell.ts";
import { judgeTrial } from "../verdict/judge-trial.ts";
import type { CellResult, RunResult } from "../verdict/result.ts";
import { toJson } from "./json.ts";
import type { RunFolder } from "./run-folder.ts";

/** Judges from the record alone. */
export async function judgeFolder(folder: RunFolder): Promise<RunResult> {
  const results: CellResult[] = [];
  for (const cell of folder.header.cells) {
    const stored = await folder.readTrials(cell);
    const trials = isPlanned(cell)
      ? stored.map(({ evidence, kernelLogPath }) => judgeTrial(cell, evidence, kernelLogPath))
      : [];
    // Under `--formula kubelet` the scores, and so the real plan, are known only once a trial has read them.
    const plan = stored.find(({ evidence }) => evidence.plan)?.evidence.plan;
    results.push(judgeCell(plan ?? cell, trials, folder.header.wantedTrials));
  }
  return { directory: folder.directory, results };
}

/** People publish run folders, so the stored results do not say where the folder was. */
export function storeResults(folder: RunFolder, { results }: RunResult): Promise<void> {
  return folder.write("results.json", toJson({ formatVersion: folder.header.formatVersion, results }));
}
