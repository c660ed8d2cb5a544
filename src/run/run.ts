import { randomInt } from "node:crypto";
import type { Cluster } from "../cluster/cluster.ts";
import { MachineError } from "../errors.ts";
import { shareTrials } from "../model/matrix.ts";
import type { Context } from "../progress.ts";
import { type JudgedRun, judgeFolders } from "../report/judge-folder.ts";
import { RunFolder } from "../report/run-folder.ts";
import type { RunHeader } from "../report/run-format.ts";
import { writeReports } from "../report/write-reports.ts";
import type { Replan } from "../trial/trial.ts";
import { removeLeftovers } from "./leftovers.ts";
import { runOnNodes } from "./run-on-node.ts";
import { fitToHost, groupByNode, type Schedule } from "./schedule.ts";

export interface RunRequest extends Pick<RunHeader, "seed" | "shard" | "formulas"> {
  cluster: Cluster;
  schedule: Schedule;
  trials: number;
  out?: string;
  /** To keep beside the evidence, by name. */
  files?: Record<string, string>;
}

export interface RunOutcome extends JudgedRun {
  /** What ended the run early. The result then covers the trials so far. */
  interruption?: unknown;
}

export async function runCells(request: RunRequest, context: Context): Promise<RunOutcome> {
  const { cluster, schedule, trials, out, files = {}, seed = randomInt(2 ** 31), shard, formulas } = request;
  const cells = shareTrials(fitToHost(cluster, schedule.cells, await cluster.availableBytes(context)));
  const folder = await RunFolder.create(out, {
    cells,
    wantedTrials: trials,
    seed,
    shard,
    formulas,
    setup: cluster.setup,
  });
  const interruption = await runMissingTrials(folder, cluster, schedule.replan, context);
  // A folder with no evidence is only in the way of the next attempt.
  if (interruption && !folder.hasTrials()) {
    await folder.discard();
    throw interruption;
  }
  for (const [name, content] of Object.entries(files)) await folder.write(name, content);
  return conclude(folder, interruption);
}

/** Goes on with the stored plans, and repeats no trial that is already there. */
export async function resumeRun(
  folder: RunFolder,
  cluster: Cluster,
  replan: Replan,
  context: Context,
): Promise<RunOutcome> {
  const { cells } = folder.header;
  const fitted = fitToHost(cluster, cells, await cluster.availableBytes(context));
  const tooLarge = fitted.find((cell, index) => cell !== cells[index]);
  if (tooLarge && "skipped" in tooLarge) throw new MachineError(`${tooLarge.workload}: ${tooLarge.skipped}`);
  return conclude(folder, await runMissingTrials(folder, cluster, replan, context));
}

/** Returns what stopped it, if anything did. */
async function runMissingTrials(
  folder: RunFolder,
  cluster: Cluster,
  replan: Replan,
  context: Context,
): Promise<unknown> {
  try {
    await removeLeftovers();
    for (const plans of groupByNode(folder.header.cells))
      await runOnNodes(cluster, plans, { ...context, folder, replan });
    return undefined;
  } catch (error) {
    return error;
  }
}

async function conclude(folder: RunFolder, interruption: unknown): Promise<RunOutcome> {
  const judged = await judgeFolders([folder], folder.directory);
  // On a full disk, the first cause is the one to tell.
  const unwritten = await writeReports(folder.directory, judged.reportInput).catch((error: unknown) => error);
  return { ...judged, interruption: interruption ?? unwritten };
}
