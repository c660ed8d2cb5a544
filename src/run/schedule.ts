import type { Cluster, NodePlans } from "../cluster/cluster.ts";
import { InputError, MachineError } from "../errors.ts";
import type { Formula } from "../model/formulas/formula.ts";
import { type Cell, type CellKey, isPlanned, isWorthRunning } from "../model/plan.ts";
import { MisfitError, planWithScores, planWorkload } from "../model/planner.ts";
import { formatBytes } from "../model/quantity.ts";
import type { Testbed } from "../model/testbed.ts";
import type { Workload } from "../model/workload.ts";
import type { Replan } from "../trial/trial.ts";

export interface Schedule {
  cells: Cell[];
  replan: Replan;
}

type Row = Pick<CellKey, "workload" | "nodeMemoryBytes" | "pressure">;

const rowOf = ({ workload, nodeMemoryBytes, pressure }: Row): string =>
  JSON.stringify([workload, nodeMemoryBytes, pressure]);

/** `skipsMisfits` is for a matrix, where one size need not suit every workload. If it suits none, that is still an error. */
export function makeSchedule(
  workloads: readonly Workload[],
  formulas: readonly Formula[],
  testbed: Testbed,
  skipsMisfits = false,
): Schedule {
  const byRow = new Map<string, Workload>();
  for (const workload of workloads) {
    const row = rowOf({ ...workload, workload: workload.name });
    if (byRow.has(row))
      throw new InputError(`two workloads are named ${workload.name}, so their results could not be told apart`);
    byRow.set(row, workload);
  }
  const misfits: MisfitError[] = [];
  const cells = workloads.flatMap((workload) => {
    try {
      return planWorkload(workload, formulas, testbed);
    } catch (error) {
      if (!(error instanceof MisfitError) || !skipsMisfits) throw error;
      misfits.push(error);
      return error.cells;
    }
  });
  if (misfits[0] && misfits.length === workloads.length) throw misfits[0];
  return {
    cells,
    replan(plan, scores) {
      const workload = byRow.get(rowOf(plan));
      const cell = workload && planWithScores(workload, scores, testbed);
      if (cell && isPlanned(cell)) return cell;
      throw new Error(`${plan.workload} has no plan with the kubelet's scores`);
    },
  };
}

/** The plans that have trials of their own, in lists that can share a node. */
export function groupByNode(cells: readonly Cell[]): NodePlans[] {
  const byNode = new Map<string, NodePlans>();
  for (const plan of cells.filter(isWorthRunning).filter(({ sharesWith }) => sharesWith === undefined)) {
    const { memoryBytes, podsLimitBytes, groupKill, evictionThresholdBytes } = plan.node;
    const key = JSON.stringify([memoryBytes, podsLimitBytes, groupKill, evictionThresholdBytes]);
    const earlier = byNode.get(key);
    byNode.set(key, earlier ? [...earlier, plan] : [plan]);
  }
  return [...byNode.values()];
}

/** The user's own kernel must never be the one that runs out. Skips what would not fit, and refuses if nothing does. */
export function fitToHost(cluster: Cluster, cells: readonly Cell[], availableBytes: number): Cell[] {
  const fitted = cells.map((cell) => {
    const neededBytes = isWorthRunning(cell) ? cluster.estimate([cell], 1).hostBytes : 0;
    if (neededBytes <= availableBytes) return cell;
    const { workload, formula, cluster: name, nodeMemoryBytes, pressure } = cell;
    const skipped = `it needs ${formatBytes(neededBytes)} of this machine's memory, and ${formatBytes(availableBytes)} is available`;
    return { workload, formula, cluster: name, nodeMemoryBytes, pressure, skipped };
  });
  const refused = fitted.find((cell, index) => cell !== cells[index]);
  if (refused && !isPlanned(refused) && !fitted.some(isWorthRunning))
    throw new MachineError(`${refused.workload}: ${refused.skipped}`);
  return fitted;
}
