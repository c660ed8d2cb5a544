import type { Capabilities } from "../plan/capabilities.ts";
import { cellId, cellKeyOf, variantId } from "../plan/cell-key.ts";
import { testNodeId } from "../plan/node-config.ts";
import { type Cell, isPlanned, isWorthRunning } from "../plan/plan.ts";
import { DoesNotFitError, planWithAdjs, planWorkload } from "../plan/planner.ts";
import { choiceOf, labelOf, type ScoreSource } from "../plan/score-source.ts";
import type { NodePlans, Provider } from "../provider/provider.ts";
import type { Replan } from "../trial/trial.ts";
import { InputError, MachineError } from "../util/errors.ts";
import { groupBy } from "../util/group-by.ts";
import { formatBytes } from "../util/quantity.ts";
import { underNeededPressures, type Workload } from "../workload/workload.ts";

/** All that a run will do. */
export interface RunPlan {
  cells: Cell[];
  replan: Replan;
  /** The user's own formulas, as NAME=EXPRESSION. */
  expressions: string[];
  /** By workload, for the reports. */
  descriptions?: Record<string, string>;
}

/** `skipsWhatDoesNotFit` is for a matrix, where one size need not suit every workload. If it suits none, that is still an error. */
export function planRun(
  workloads: readonly Workload[],
  sources: readonly ScoreSource[],
  capabilities: Capabilities,
  skipsWhatDoesNotFit = false,
): RunPlan {
  const cases = workloads.flatMap(underNeededPressures);
  const refusals: DoesNotFitError[] = [];
  const cellsOf = (workload: Workload): Cell[] => {
    try {
      return planWorkload(workload, sources, capabilities);
    } catch (error) {
      if (!(error instanceof DoesNotFitError) || !skipsWhatDoesNotFit) throw error;
      refusals.push(error);
      return error.cells;
    }
  };
  const planned = cases.map((workload) => ({ workload, cells: cellsOf(workload) }));
  const byCase = new Map<string, Workload>();
  for (const {
    workload,
    cells: [cell],
  } of planned) {
    if (cell && byCase.has(variantId(cell)))
      throw new InputError(`two workloads are named ${workload.name}, so their results could not be told apart`);
    if (cell) byCase.set(variantId(cell), workload);
  }
  if (refusals[0] && refusals.length === cases.length) throw refusals[0];
  return {
    cells: planned.flatMap(({ cells }) => cells),
    expressions: sources.filter((source) => choiceOf(source) !== labelOf(source)).map(choiceOf),
    descriptions: Object.fromEntries(
      workloads.flatMap(({ name, description }) => (description ? [[name, description]] : [])),
    ),
    replan(plan, adjs) {
      const workload = byCase.get(variantId(plan));
      const cell = workload && planWithAdjs(workload, adjs, capabilities);
      if (cell && isPlanned(cell)) return cell;
      throw new Error(`${plan.workload} has no plan with the kubelet's oom_score_adj values`);
    },
  };
}

/** The same on each of a cluster's kernels. */
export function planOnKernels(
  workloads: readonly Workload[],
  sources: readonly ScoreSource[],
  [first, ...others]: readonly [Capabilities, ...Capabilities[]],
  skipsWhatDoesNotFit: boolean,
): RunPlan {
  const planOn = (capabilities: Capabilities): RunPlan =>
    planRun(workloads, sources, capabilities, skipsWhatDoesNotFit);
  return joinRunPlans(planOn(first), ...others.map(planOn));
}

/** Several as one run. */
export function joinRunPlans(first: RunPlan, ...others: RunPlan[]): RunPlan {
  const all = [first, ...others];
  return {
    cells: all.flatMap(({ cells }) => cells),
    expressions: [...new Set(all.flatMap(({ expressions }) => expressions))],
    descriptions: Object.fromEntries(all.flatMap(({ descriptions = {} }) => Object.entries(descriptions))),
    replan: (plan, adjs) =>
      (all.find(({ cells }) => cells.some((cell) => cellId(cell) === cellId(plan))) ?? first).replan(plan, adjs),
  };
}

/** The plans that have trials of their own, in lists that can share a node. */
export function groupByNode(cells: readonly Cell[]): NodePlans[] {
  const plans = cells.filter(isWorthRunning).filter(({ sharesWith }) => sharesWith === undefined);
  return [...groupBy(plans, ({ node }) => testNodeId(node)).values()];
}

/** The user's own kernel must never be the one that runs out. Skips what would not fit, and refuses if nothing does. */
export function fitToHost(provider: Provider, cells: readonly Cell[], availableBytes: number): Cell[] {
  const fitted = cells.map((cell) => {
    const neededBytes = isWorthRunning(cell) ? provider.estimate([cell]).hostBytes : 0;
    if (neededBytes <= availableBytes) return cell;
    const skipped = `it needs ${formatBytes(neededBytes)} of this machine's memory, and ${formatBytes(availableBytes)} is available`;
    return { ...cellKeyOf(cell), skipped };
  });
  const refused = fitted.find((cell, index) => cell !== cells[index]);
  if (refused && !isPlanned(refused) && !fitted.some(isWorthRunning))
    throw new MachineError(`${refused.workload}: ${refused.skipped}`);
  return fitted;
}
