import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { cellId } from "./cell-key.ts";
import { describeSoftware, nodeConfigSchema } from "./node-config.ts";
import { type Cell, isPlanned, isWorthRunning, type Plan } from "./plan.ts";
import { scoreSourceKindOf } from "./score-source.ts";

/** The index is from 1. */
export const shardSchema = z.object({ index: z.int().positive(), count: z.int().positive().max(10_000) });
export type Shard = z.infer<typeof shardSchema>;

/**
 * One shard's even share of the cells. The share depends only on the cells' keys, so machines that plan differently
 * still agree. Cells of one version and node size stay together, so that each shard boots few nodes.
 */
export function takeShard(cells: readonly Cell[], { index, count }: Shard): Cell[] {
  const bySize = cells.toSorted(
    (a, b) => describeSoftware(a).localeCompare(describeSoftware(b), "en") || a.nodeMemoryBytes - b.nodeMemoryBytes,
  );
  const boundary = (shard: number): number => Math.floor((shard * cells.length) / count);
  const own = new Set(bySize.slice(boundary(index - 1), boundary(index)));
  return cells.filter((cell) => own.has(cell));
}

/** Marks each plan that differs from an earlier plan only in the formula's name, so that the two share their trials. */
export function shareTrials(cells: readonly Cell[]): Cell[] {
  const plans = cells.filter(isWorthRunning).filter((plan) => scoreSourceKindOf(plan) === "formula");
  return cells.map((cell) => {
    if (!isPlanned(cell) || !plans.includes(cell)) return cell;
    const first = plans.find(
      (plan) =>
        plan.workload === cell.workload && isDeepStrictEqual({ ...plan, formula: "" }, { ...cell, formula: "" }),
    );
    return first && first !== cell ? { ...cell, sharesWith: first.formula } : cell;
  });
}

/** Whether two plans test the same workload on the same node, so that only their oom_score_adj values may differ. */
export function isSameCase(a: Plan, b: Plan): boolean {
  const noSoftware = { kernelVersion: null, kubernetesVersion: null, featureGates: null };
  const caseOf = ({ rule, assumptions, node, domain, containers, groups, ...key }: Plan): unknown => [
    rule,
    assumptions,
    { ...nodeConfigSchema.parse(key), ...noSoftware },
    { ...node, ...noSoftware },
    domain,
    containers.map((container) => ({ ...container, oomScoreAdj: null })),
    groups.map(({ id, count, bytes, oomScoreAdj, hasFixedAdj }) => ({
      id,
      count,
      fixedAdj: hasFixedAdj ? oomScoreAdj : null,
      // A stand-in's factor depends on the other formulas of its run.
      bytes: a.factor === b.factor ? bytes : null,
    })),
  ];
  return isDeepStrictEqual(caseOf(a), caseOf(b));
}

/** The cell under which a plan's trials are run and stored. */
export function trialOwnerOf(plan: Plan, cells: readonly Cell[]): Cell {
  const key = cellId({ ...plan, formula: plan.sharesWith ?? plan.formula });
  return cells.find((cell) => cellId(cell) === key) ?? plan;
}
