import type { Cluster } from "../cluster/cluster.ts";
import { InputError, MachineError } from "../errors.ts";
import type { Formula } from "../model/formulas/formula.ts";
import { type Cell, isPlanned, type Plan } from "../model/plan.ts";
import { planWorkload } from "../model/planner.ts";
import { formatBytes } from "../model/quantity.ts";
import type { Testbed } from "../model/testbed.ts";
import type { Workload } from "../model/workload.ts";

export function planCells(workloads: readonly Workload[], formulas: readonly Formula[], testbed: Testbed): Cell[] {
  const names = workloads.map(({ name }) => name);
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  if (repeated) throw new InputError(`two workloads are named ${repeated}, so their results could not be told apart`);
  return workloads.flatMap((workload) => planWorkload(workload, formulas, testbed));
}

/** The plans that can share a node, in lists. */
export function groupByNode(cells: readonly Cell[]): Plan[][] {
  const plans = cells.filter(isPlanned);
  const totals = new Set(plans.map(({ domain }) => domain.totalBytes));
  return [...totals].map((totalBytes) => plans.filter(({ domain }) => domain.totalBytes === totalBytes));
}

/** The user's own kernel must never be the one that runs out. */
export function requireHostMemory(cluster: Cluster, cells: readonly Cell[], availableBytes: number): void {
  for (const plan of cells.filter(isPlanned)) {
    const neededBytes = cluster.estimate([plan], 1).hostBytes;
    if (neededBytes <= availableBytes) continue;
    throw new MachineError(
      `${plan.workload} needs ${formatBytes(neededBytes)} of this machine's memory, and ${formatBytes(availableBytes)} is available`,
    );
  }
}
