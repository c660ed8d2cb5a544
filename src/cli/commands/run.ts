import { type ClusterOptions, chooseCluster } from "../../cluster/choose-cluster.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import type { Formula } from "../../model/formulas/formula.ts";
import { chooseFormulas } from "../../model/formulas/index.ts";
import { highest, sum } from "../../model/numbers.ts";
import { type Cell, KUBELET_FORMULA } from "../../model/plan.ts";
import { kubeletFormula } from "../../model/planner.ts";
import type { Workload } from "../../model/workload.ts";
import { type DryRun, renderDryRun } from "../../report/dry-run.ts";
import { renderRun } from "../../report/terminal.ts";
import { groupByNode, makeSchedule } from "../../run/schedule.ts";
import { EXIT, exitCodeOf } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print, say } from "../output.ts";
import { loadWorkloads, type WorkloadOptions } from "../workload-options.ts";

export interface RunOptions extends WorkloadOptions, ClusterOptions, OutputOptions {
  formula?: string[];
  trials: number;
  dryRun?: boolean;
  out?: string;
}

export async function run(choices: string[], options: RunOptions): Promise<number> {
  const formulas = chooseRunFormulas(options.formula ?? []);
  const workloads = await loadWorkloads(choices, options, say);
  const context = interruptibleContext();
  const cluster = await chooseCluster(options, context, findNeedOfVm(workloads, formulas));
  const schedule = makeSchedule(workloads, formulas, await cluster.survey(context));
  if (options.dryRun) {
    print(estimate(cluster, schedule.cells, options.trials), renderDryRun, options);
    return EXIT.ok;
  }

  const { runCells } = await import("../../run/run.ts");
  const { result, interruption } = await runCells(
    { cluster, schedule, trials: options.trials, out: options.out },
    context,
  );
  print(result, renderRun, options);
  if (interruption) throw interruption;
  return exitCodeOf(result.results);
}

function chooseRunFormulas(choices: string[]): Formula[] {
  const ours = choices.filter((choice) => choice !== KUBELET_FORMULA);
  if (ours.length === choices.length) return chooseFormulas(ours);
  return [...(ours.length > 0 ? chooseFormulas(ours) : []), kubeletFormula];
}

function findNeedOfVm(workloads: Workload[], formulas: Formula[]): string | undefined {
  if (formulas.includes(kubeletFormula)) return "--formula kubelet";
  return workloads.every(({ pressure }) => pressure === "slow") ? "slow pressure" : undefined;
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
