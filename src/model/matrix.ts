import { isDeepStrictEqual } from "node:util";
import { type Cell, type CellKey, isPlanned, isWorthRunning, KUBELET_FORMULA, type Plan } from "./plan.ts";

/** From 1. */
export interface Shard {
  index: number;
  count: number;
}

/** Verdicts carry over between clusters, so this leaves the cluster out. */
export function questionOf({ workload, formula, nodeMemoryBytes, pressure }: Omit<CellKey, "cluster">): string {
  return JSON.stringify([workload, nodeMemoryBytes, pressure, formula]);
}

export function keyOf(cell: CellKey): string {
  return `${questionOf(cell)} ${cell.cluster}`;
}

/**
 * An even share of the cells. It depends on their keys alone, so machines that plan differently still agree.
 * Cells of one node size stay together, so that each shard boots few nodes.
 */
export function takeShard(cells: readonly Cell[], { index, count }: Shard): Cell[] {
  const bySize = cells.toSorted((a, b) => a.nodeMemoryBytes - b.nodeMemoryBytes);
  const boundary = (shard: number): number => Math.floor((shard * cells.length) / count);
  const own = new Set(bySize.slice(boundary(index - 1), boundary(index)));
  return cells.filter((cell) => own.has(cell));
}

/** Marks each plan that is an earlier one's under another formula's name. */
export function shareTrials(cells: readonly Cell[]): Cell[] {
  const plans = cells.filter(isWorthRunning).filter(({ formula }) => formula !== KUBELET_FORMULA);
  return cells.map((cell) => {
    if (!isPlanned(cell) || !plans.includes(cell)) return cell;
    const first = plans.find(
      (plan) =>
        plan.workload === cell.workload && isDeepStrictEqual({ ...plan, formula: "" }, { ...cell, formula: "" }),
    );
    return first && first !== cell ? { ...cell, sharesWith: first.formula } : cell;
  });
}

/** Whether two plans put the same question to the same node, so that only their scores may differ. */
export function isSameCase(a: Plan, b: Plan): boolean {
  const caseOf = ({ rule, premises, node, domain, containers, groups }: Plan): unknown => [
    rule,
    a.premises && b.premises ? premises : null,
    node,
    domain,
    containers.map((container) => ({ ...container, oomScoreAdj: null })),
    groups.map(({ id, count, bytes, oomScoreAdj, hasFixedScore }) => ({
      id,
      count,
      fixedScore: hasFixedScore ? oomScoreAdj : null,
      // A stand-in's factor depends on the other formulas of its run.
      bytes: a.factor === b.factor ? bytes : null,
    })),
  ];
  return isDeepStrictEqual(caseOf(a), caseOf(b));
}

/** The cell under which a plan's trials are run and stored. */
export function trialOwnerOf(plan: Plan, cells: readonly Cell[]): Cell {
  const key = keyOf({ ...plan, formula: plan.sharesWith ?? plan.formula });
  return cells.find((cell) => keyOf(cell) === key) ?? plan;
}
