import type { Formula } from "../model/formulas/formula.ts";
import { chooseFormulas } from "../model/formulas/index.ts";
import { KUBELET_FORMULA } from "../model/plan.ts";
import { kubeletFormula } from "../model/planner.ts";
import { underNeededPressures, type Workload } from "../model/workload.ts";
import { say } from "./output.ts";
import { loadWorkloads, type WorkloadOptions } from "./workload-options.ts";

export interface MatrixOptions extends Omit<WorkloadOptions, "nodeMemory"> {
  formula?: string[];
  nodeMemory?: number[];
}

export function chooseRunFormulas(choices: string[] = []): Formula[] {
  const ours = choices.filter((choice) => choice !== KUBELET_FORMULA);
  if (ours.length === choices.length) return chooseFormulas(ours);
  return [...(ours.length > 0 ? chooseFormulas(ours) : []), kubeletFormula];
}

/** Each workload at each size. */
export async function loadSizes(choices: string[], options: MatrixOptions): Promise<Workload[]> {
  const sizes = [...new Set(options.nodeMemory)];
  // Read at the largest, so that a size that is too small for a workload only skips it there.
  const workloads = await loadWorkloads(choices, { ...options, nodeMemory: sizes.toSorted((a, b) => b - a)[0] }, say);
  return sizes.length > 1
    ? workloads.flatMap((workload) => sizes.map((nodeMemoryBytes) => ({ ...workload, nodeMemoryBytes })))
    : workloads;
}

/** Each workload at each size, under each pressure that its expectations need. */
export async function loadRows(choices: string[], options: MatrixOptions): Promise<Workload[]> {
  return (await loadSizes(choices, options)).flatMap(underNeededPressures);
}
