import { randomInt } from "node:crypto";
import { shareTrials } from "../plan/matrix.ts";
import type { Provider } from "../provider/provider.ts";
import { RunFolder } from "../record/run-folder.ts";
import type { RunHeader } from "../record/run-format.ts";
import { lockRunFolder } from "../record/run-lock.ts";
import type { Replan } from "../trial/trial.ts";
import { MachineError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { plural } from "../util/text.ts";
import { type JudgedRun, judgeFolders } from "./judge-folders.ts";
import { removeLeftovers } from "./leftovers.ts";
import type { HostLimits } from "./next-node.ts";
import { type NodeSource, runMissingTrials } from "./run-loop.ts";
import { fitToHost, type RunPlan } from "./run-plan.ts";
import { startTrialNode } from "./start-node.ts";

export interface RunRequest extends Partial<Pick<RunHeader, "seed" | "shard">> {
  provider: Provider;
  runPlan: RunPlan;
  trials: number;
  out?: string;
  /** The most nodes at once. */
  jobs?: number;
  /** To keep beside the evidence, by name. */
  files?: Record<string, string>;
}

export interface RunOutcome extends JudgedRun {
  /** What ended the run early. The result then covers the trials so far. */
  interruption?: unknown;
}

export async function runCells(request: RunRequest, context: Context): Promise<RunOutcome> {
  const { provider, runPlan, trials, out, files = {}, seed = randomInt(2 ** 31), shard } = request;
  const limits = await findHostLimits(request, context);
  const folder = await RunFolder.create(out, {
    wantedTrials: trials,
    seed,
    shard,
    formulas: runPlan.expressions,
    descriptions: runPlan.descriptions,
    clusterFingerprint: provider.fingerprint,
    cells: shareTrials(fitToHost(provider, runPlan.cells, limits.bytes)),
  });
  await using lock = await lockRunFolder(folder.directory);
  const interruption = await runUntilStopped(folder, provider, runPlan.replan, limits, context);
  // A folder with no evidence is only in the way of the next attempt.
  if (interruption && !folder.hasTrials()) {
    await lock.disposeAsync();
    await folder.discard();
    throw interruption;
  }
  for (const [name, content] of Object.entries(files)) await folder.write(name, content);
  return await conclude(folder, interruption);
}

/** Goes on with the stored plans, and repeats no trial that is already there. */
export async function resumeCells(
  folder: RunFolder,
  request: Pick<RunRequest, "provider" | "runPlan" | "jobs">,
  context: Context,
): Promise<RunOutcome> {
  const { provider, runPlan } = request;
  const limits = await findHostLimits(request, context);
  const { cells } = folder.header;
  const fitted = fitToHost(provider, cells, limits.bytes);
  const tooLarge = fitted.find((cell, index) => cell !== cells[index]);
  if (tooLarge && "skipped" in tooLarge) throw new MachineError(`${tooLarge.workload}: ${tooLarge.skipped}`);
  return conclude(folder, await runUntilStopped(folder, provider, runPlan.replan, limits, context));
}

export async function findHostLimits(
  { provider, jobs }: Pick<RunRequest, "provider" | "jobs">,
  context: Context,
): Promise<HostLimits> {
  const { mostNodes, name } = provider;
  if (jobs !== undefined && jobs > mostNodes)
    context.progress.say(`The ${name} cluster runs at most ${plural(mostNodes, "node")} at once on this machine`);
  return { nodes: Math.min(jobs ?? mostNodes, mostNodes), bytes: await provider.availableBytes(context) };
}

/** Returns what stopped it, if anything did. */
async function runUntilStopped(
  folder: RunFolder,
  provider: Provider,
  replan: Replan,
  limits: HostLimits,
  context: Context,
): Promise<unknown> {
  const source: NodeSource = {
    limits,
    estimate: provider.estimate,
    start: (plans, ofRun) => startTrialNode(provider, plans, replan, ofRun),
  };
  try {
    await using _provider = provider;
    await removeLeftovers();
    await runMissingTrials(folder, source, context);
    return undefined;
  } catch (error) {
    return error;
  }
}

async function conclude(folder: RunFolder, interruption: unknown): Promise<RunOutcome> {
  return { ...(await judgeFolders([folder], folder.directory)), interruption };
}
