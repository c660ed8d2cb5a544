import { fingerprint } from "../host/cache.ts";
import { cellId } from "../plan/cell-key.ts";
import { type Shard, shareTrials, takeShard } from "../plan/matrix.ts";
import type { Cell } from "../plan/plan.ts";
import { chooseScoreSources, type ScoreSource } from "../plan/score-source.ts";
import { type ClusterOptions, chooseProvider } from "../provider/choose-provider.ts";
import { highest, sum } from "../util/numbers.ts";
import type { Context } from "../util/progress.ts";
import { underNeededPressures, type Workload } from "../workload/workload.ts";
import type { RunRequest } from "./run.ts";
import { groupByNode, planRun } from "./run-plan.ts";
export interface StartOptions extends ClusterOptions {
  formula?: string[];
  trials?: number;
  out?: string;
  seed?: number;
  shard?: Shard;
  all?: boolean;
  nodeMemory?: number[];
}

export interface DryRun {
  cells: Cell[];
  nodes: number;
  hostMemoryBytes: number;
  estimatedSeconds: number;
}

/** Chooses the provider and plans the run. It starts no node. */
export async function prepareRun(
  workloads: readonly Workload[],
  options: StartOptions,
  context: Context,
): Promise<RunRequest> {
  const { trials = 1, out, seed, shard, all = false, nodeMemory } = options;
  const sources = chooseScoreSources(options.formula);
  const provider = await chooseProvider(options, context, findNeedOfTrueSize(workloads, sources, all));
  const whole = planRun(workloads, sources, await provider.survey(context), all || nodeMemory !== undefined);
  if (!shard) return { provider, runPlan: whole, trials, out, seed };
  const runPlan = { ...whole, cells: takeShard(whole.cells, shard) };
  return {
    provider,
    runPlan,
    trials,
    out,
    seed,
    shard: { ...shard, matrix: fingerprint(whole.cells.map(cellId), []) },
  };
}

function findNeedOfTrueSize(
  workloads: readonly Workload[],
  sources: readonly ScoreSource[],
  isCatalogue: boolean,
): string | undefined {
  if (sources.some(({ kind }) => kind === "kubelet")) return "--formula kubelet";
  const areSlow = workloads.flatMap(underNeededPressures).map(({ pressure }) => pressure === "slow");
  return !areSlow.includes(false) || (areSlow.includes(true) && !isCatalogue) ? "slow pressure" : undefined;
}

export function estimateRun({ provider, runPlan, trials }: RunRequest): DryRun {
  const cells = shareTrials(runPlan.cells);
  const costs = groupByNode(cells).map((plans) => provider.estimate(plans, trials));
  return {
    cells,
    nodes: costs.length,
    hostMemoryBytes: highest([0, ...costs.map(({ hostBytes }) => hostBytes)]),
    estimatedSeconds: Math.round(sum(costs.map(({ seconds }) => seconds))),
  };
}
