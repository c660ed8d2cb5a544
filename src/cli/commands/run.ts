import { chooseCluster } from "../../cluster/choose-cluster.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { InputError } from "../../errors.ts";
import { listShipped } from "../../input/shipped.ts";
import { chooseFormulas } from "../../model/formulas/index.ts";
import { highest, sum } from "../../model/numbers.ts";
import type { Cell } from "../../model/plan.ts";
import type { Workload } from "../../model/workload.ts";
import { type DryRun, renderDryRun } from "../../report/dry-run.ts";
import { renderRun } from "../../report/terminal.ts";
import { groupByNode, planCells } from "../../run/schedule.ts";
import { loadWorkload } from "../../workload/load-workload.ts";
import { EXIT, exitCodeOf } from "../exit-code.ts";
import { interruptibleContext } from "../interruption.ts";
import { type OutputOptions, print } from "../output.ts";

export interface RunOptions extends OutputOptions {
  all?: boolean;
  formula?: string[];
  cluster?: string;
  nodeMemory?: number;
  trials: number;
  dryRun?: boolean;
  out?: string;
}

const DEFAULT_WORKLOAD = "orchestrator-executor";

export async function run(choices: string[], options: RunOptions): Promise<number> {
  const formulas = chooseFormulas(options.formula ?? []);
  const workloads = await loadWorkloads(choices, options);
  const context = interruptibleContext();
  const cluster = await chooseCluster(options.cluster, context);
  const cells = planCells(workloads, formulas, await cluster.survey(context));
  if (options.dryRun) {
    print(estimate(cluster, cells, options.trials), renderDryRun, options);
    return EXIT.ok;
  }

  const { runCells } = await import("../../run/run.ts");
  const { result, interruption } = await runCells(
    { cluster, cells, trials: options.trials, out: options.out },
    context,
  );
  print(result, renderRun, options);
  if (interruption) throw interruption;
  return exitCodeOf(result.results);
}

async function loadWorkloads(choices: string[], { all, nodeMemory }: RunOptions): Promise<Workload[]> {
  if (all && choices.length > 0) throw new InputError("give --all or workloads, not both");
  const fallback = all ? listShipped("workload").map(({ name }) => name) : [DEFAULT_WORKLOAD];
  const workloads = await Promise.all([...new Set(choices.length > 0 ? choices : fallback)].map(loadWorkload));
  if (nodeMemory === undefined) return workloads;
  return workloads.map((workload) => ({ ...workload, nodeMemoryBytes: nodeMemory, nodeMemorySource: "--node-memory" }));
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
