import { type ClusterOptions, chooseCluster } from "../../cluster/choose-cluster.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { canRunVm } from "../../cluster/vm/vm-cluster.ts";
import { fingerprint } from "../../host/cache.ts";
import { commandLine } from "../../host/paths.ts";
import type { Formula } from "../../model/formulas/formula.ts";
import { keyOf, type Shard, shareTrials, takeShard } from "../../model/matrix.ts";
import { highest, sum } from "../../model/numbers.ts";
import type { Cell } from "../../model/plan.ts";
import { kubeletFormula } from "../../model/planner.ts";
import type { Workload } from "../../model/workload.ts";
import { type DryRun, renderDryRun } from "../../report/dry-run.ts";
import { renderRun } from "../../report/terminal.ts";
import type { RunOutcome } from "../../run/run.ts";
import { runSchedule } from "../../run/run-schedule.ts";
import { groupByNode, makeSchedule } from "../../run/schedule.ts";
import { type BaselineOptions, conclude, openBaseline } from "../conclusion.ts";
import { EXIT } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { chooseRunFormulas, loadRows, type MatrixOptions } from "../matrix-options.ts";
import { type OutputOptions, print, say } from "../output.ts";

export interface RunOptions extends MatrixOptions, ClusterOptions, BaselineOptions, OutputOptions {
  trials?: number;
  dryRun?: boolean;
  out?: string;
  seed?: number;
  shard?: Shard;
  resume?: string | true;
}

export async function run(choices: string[], options: RunOptions): Promise<number> {
  const baseline = await openBaseline(options);
  const outcome = options.resume
    ? await (await import("./resume.ts")).resume(choices, options)
    : await start(choices, options);
  if (!outcome) return EXIT.ok;
  // A shard answers for its own cells.
  const own = { ...outcome, result: { ...outcome.result, missingShards: [] } };
  if (!outcome.interruption) return conclude(own, baseline, options);
  print(own.result, renderRun, options);
  say(`To go on: ${commandLine("--resume", outcome.result.directory)}`);
  throw outcome.interruption;
}

/** Returns nothing for a dry run. */
async function start(choices: string[], options: RunOptions): Promise<RunOutcome | undefined> {
  const { trials = 1, out, seed, shard } = options;
  const formulas = chooseRunFormulas(options.formula);
  const workloads = await loadRows(choices, options);
  const context = interruptibleContext();
  const cluster = await chooseCluster(options, context, findNeedOfVm(workloads, formulas, options));
  const isOverridden = options.nodeMemory !== undefined || options.all === true;
  const whole = makeSchedule(workloads, formulas, await cluster.survey(context), isOverridden);
  const cells = shard ? takeShard(whole.cells, shard) : whole.cells;
  if (options.dryRun) {
    print(estimate(cluster, shareTrials(cells), trials), renderDryRun, options);
    return undefined;
  }

  const part = shard && { ...shard, matrix: fingerprint(whole.cells.map(keyOf), []) };
  return runSchedule({ cluster, schedule: { ...whole, cells }, formulas, trials, out, seed, shard: part }, context);
}

function findNeedOfVm(workloads: Workload[], formulas: Formula[], { all }: RunOptions): string | undefined {
  if (formulas.includes(kubeletFormula)) return "--formula kubelet";
  const slow = workloads.filter(({ pressure }) => pressure === "slow");
  return slow.length === workloads.length || (slow.length > 0 && !all && canRunVm()) ? "slow pressure" : undefined;
}

function estimate(cluster: Cluster, cells: Cell[], trials: number): DryRun {
  const costs = groupByNode(cells).map((plans) => cluster.estimate(plans, trials));
  return {
    cells,
    nodes: costs.length,
    hostMemoryBytes: highest([0, ...costs.map(({ hostBytes }) => hostBytes)]),
    estimatedSeconds: Math.round(sum(costs.map(({ seconds }) => seconds))),
  };
}
