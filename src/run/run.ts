import type { Cluster } from "../cluster/cluster.ts";
import type { Context } from "../progress.ts";
import { judgeFolder, storeResults } from "../report/judge-folder.ts";
import { RunFolder } from "../report/run-folder.ts";
import type { RunResult } from "../verdict/result.ts";
import { removeLeftovers } from "./leftovers.ts";
import { runOnNode } from "./run-on-node.ts";
import { groupByNode, requireHostMemory, type Schedule } from "./schedule.ts";

export interface RunRequest {
  cluster: Cluster;
  schedule: Schedule;
  trials: number;
  out?: string;
  /** To keep beside the evidence, by name. */
  files?: Record<string, string>;
}

export interface RunOutcome {
  result: RunResult;
  /** What ended the run early. The result then covers the trials so far. */
  interruption?: unknown;
}

export async function runCells(
  { cluster, schedule: { cells, replan }, trials, out, files = {} }: RunRequest,
  context: Context,
): Promise<RunOutcome> {
  requireHostMemory(cluster, cells, await cluster.availableBytes(context));
  const folder = await RunFolder.create(out, cells, trials);
  let interruption: unknown;
  try {
    await removeLeftovers();
    for (const plans of groupByNode(cells)) await runOnNode(cluster, plans, { ...context, folder, replan });
  } catch (error) {
    interruption = error;
  }
  const result = await judgeFolder(folder);
  // A folder with no evidence is only in the way of the next attempt.
  if (interruption && result.results.every((cell) => cell.trials.length === 0)) {
    await folder.discard();
    throw interruption;
  }
  for (const [name, content] of Object.entries(files)) await folder.write(name, content);
  await storeResults(folder, result);
  return { result, interruption };
}
