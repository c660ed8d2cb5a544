import { randomInt } from "node:crypto";
import { shareTrials } from "../plan/matrix.ts";
import type { NodePlans, Provider } from "../provider/provider.ts";
import { RunFolder } from "../record/run-folder.ts";
import type { RunHeader } from "../record/run-format.ts";
import type { Replan } from "../trial/trial.ts";
import { MachineError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { type JudgedRun, judgeFolders } from "./judge-folders.ts";
import { removeLeftovers } from "./leftovers.ts";
import { runMissingTrials } from "./run-loop.ts";
import { fitToHost, type RunPlan } from "./run-plan.ts";
import type { TrialNode } from "./trial-node.ts";

export interface RunRequest extends Partial<Pick<RunHeader, "seed" | "shard">> {
  provider: Provider;
  runPlan: RunPlan;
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
  const { provider, runPlan, trials, out, files = {}, seed = randomInt(2 ** 31), shard } = request;
  const folder = await RunFolder.create(out, {
    wantedTrials: trials,
    seed,
    shard,
    formulas: runPlan.expressions,
    clusterFingerprint: provider.fingerprint,
    cells: shareTrials(fitToHost(provider, runPlan.cells, await provider.availableBytes(context))),
  });
  const interruption = await runUntilStopped(folder, provider, runPlan.replan, context);
  // A folder with no evidence is only in the way of the next attempt.
  if (interruption && !folder.hasTrials()) {
    await folder.discard();
    throw interruption;
  }
  for (const [name, content] of Object.entries(files)) await folder.write(name, content);
  return conclude(folder, interruption);
}

/** Goes on with the stored plans, and repeats no trial that is already there. */
export async function resumeCells(
  folder: RunFolder,
  provider: Provider,
  replan: Replan,
  context: Context,
): Promise<RunOutcome> {
  const { cells } = folder.header;
  const fitted = fitToHost(provider, cells, await provider.availableBytes(context));
  const tooLarge = fitted.find((cell, index) => cell !== cells[index]);
  if (tooLarge && "skipped" in tooLarge) throw new MachineError(`${tooLarge.workload}: ${tooLarge.skipped}`);
  return conclude(folder, await runUntilStopped(folder, provider, replan, context));
}

/** Returns what stopped it, if anything did. */
async function runUntilStopped(
  folder: RunFolder,
  provider: Provider,
  replan: Replan,
  context: Context,
): Promise<unknown> {
  // The Kubernetes client is slow to load, and a dry run or a finished one has no use for it.
  const startNode = async (plans: NodePlans): Promise<TrialNode> =>
    (await import("./start-node.ts")).startTrialNode(provider, plans, replan, context);
  try {
    await using _provider = provider;
    await removeLeftovers();
    await runMissingTrials(folder, startNode, context);
    return undefined;
  } catch (error) {
    return error;
  }
}

async function conclude(folder: RunFolder, interruption: unknown): Promise<RunOutcome> {
  return { ...(await judgeFolders([folder], folder.directory)), interruption };
}
