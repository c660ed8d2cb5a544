import { questionOf } from "../model/matrix.ts";
import type { CellKey } from "../model/plan.ts";
import type { BaselineChange } from "../report/report-input.ts";
import type { CellResult, Verdict } from "./result.ts";

export interface KnownVerdict extends Omit<CellKey, "cluster"> {
  verdict: Exclude<Verdict, "skipped">;
}

/** A verdict that flipped, or an inversion that nobody has yet accepted. Undecided cells are neither. */
export function findChanges(baseline: readonly KnownVerdict[], results: readonly CellResult[]): BaselineChange[] {
  const known = new Map(baseline.map((entry) => [questionOf(entry), entry.verdict]));
  return results.flatMap((result) => {
    const { workload, formula, nodeMemoryBytes, pressure, verdict } = result;
    const was = known.get(questionOf(result)) ?? null;
    const hasChanged = verdict === "violated" ? was !== "violated" : verdict === "held" && was === "violated";
    return hasChanged ? [{ workload, formula, nodeMemoryBytes, pressure, was, is: verdict }] : [];
  });
}

/** Cells that this run does not have, or skipped, keep their entries. Of two clusters, one that decided a cell wins. */
export function updateBaseline(baseline: readonly KnownVerdict[], results: readonly CellResult[]): KnownVerdict[] {
  const entries = new Map(baseline.map((entry) => [questionOf(entry), entry]));
  const isDecided = ({ verdict }: CellResult): number => Number(verdict !== "inconclusive");
  const decidedLast = results.toSorted((a, b) => isDecided(a) - isDecided(b));
  for (const { workload, formula, nodeMemoryBytes, pressure, verdict } of decidedLast) {
    const key = { workload, formula, nodeMemoryBytes, pressure };
    if (verdict !== "skipped") entries.set(questionOf(key), { ...key, verdict });
  }
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry);
}
