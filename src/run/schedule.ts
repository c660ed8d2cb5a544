import type { Cluster, NodePlans } from "../cluster/cluster.ts";
import { InputError, MachineError } from "../errors.ts";
import type { Formula } from "../model/formulas/formula.ts";
import { type Cell, isPlanned, isWorthRunning } from "../model/plan.ts";
import { planWithScores, planWorkload } from "../model/planner.ts";
import { formatBytes } from "../model/quantity.ts";
import type { Testbed } from "../model/testbed.ts";
import type { Workload } from "../model/workload.ts";
import type { Replan } from "../trial/trial.ts";

export interface Schedule {
  cells: Cell[];
  replan: Replan;
}

export function makeSchedule(workloads: readonly Workload[], formulas: readonly Formula[], testbed: Testbed): Schedule {
  const names = workloads.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new InputError(`two workloads are named ${repeated}, so their results could not be told apart`);
  return {
    cells: workloads.flatMap((workload) => planWorkload(workload, formulas, testbed)),
    replan(plan, scores) {
      const workload = workloads.find(({ name }) => name === plan.workload);
      const cell = workload && planWithScores(workload, scores, testbed);
      if (cell && isPlanned(cell)) return cell;
      throw new Error(`${plan.workload} has no plan with the kubelet's scores`);
    },
  };
}

/** The plans that can share a node, in lists. */
export function groupByNode(cells: readonly Cell[]): NodePlans[] {
  const byNode = new Map<string, NodePlans>();
  for (const plan of cells.filter(isWorthRunning)) {
    const { memoryBytes, podsLimitBytes, groupKill, evictionThresholdBytes } = plan.node;
    const key = JSON.stringify([memoryBytes, podsLimitBytes, groupKill, evictionThresholdBytes]);
    const earlier = byNode.get(key);
    byNode.set(key, earlier ? [...earlier, plan] : [plan]);
  }
  return [...byNode.values()];
}

/** The user's own kernel must never be the one that runs out. */
export function requireHostMemory(cluster: Cluster, cells: readonly Cell[], availableBytes: number): void {
  for (const plan of cells.filter(isWorthRunning)) {
    const neededBytes = cluster.estimate([plan], 1).hostBytes;
    if (neededBytes <= availableBytes) continue;
    throw new MachineError(
      `${plan.workload} needs ${formatBytes(neededBytes)} of this machine's memory, and ${formatBytes(availableBytes)} is available`,
    );
  }
}
