import { questionOf } from "../model/matrix.ts";
import type { CellKey } from "../model/plan.ts";
import type { BaselineChange, LostVerdict } from "../report/report-input.ts";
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

/** One baseline serves every cluster, so what this run lacks or could not decide keeps its entry. */
export function updateBaseline(baseline: readonly KnownVerdict[], results: readonly CellResult[]): KnownVerdict[] {
  const entries = new Map(baseline.map((entry) => [questionOf(entry), entry]));
  for (const { workload, formula, nodeMemoryBytes, pressure, verdict } of results) {
    const key = { workload, formula, nodeMemoryBytes, pressure };
    if (verdict === "skipped" || (verdict === "inconclusive" && entries.has(questionOf(key)))) continue;
    entries.set(questionOf(key), { ...key, verdict });
  }
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry);
}

export function listEdits(before: readonly KnownVerdict[], after: readonly KnownVerdict[]): BaselineChange[] {
  const known = new Map(before.map((entry) => [questionOf(entry), entry.verdict]));
  return after
    .map(({ verdict, ...key }) => ({ ...key, was: known.get(questionOf(key)) ?? null, is: verdict }))
    .filter(({ was, is }) => was !== is);
}

/** The cells that have a verdict in the baseline and none now, on any cluster. */
export function findLostVerdicts(baseline: readonly KnownVerdict[], results: readonly CellResult[]): LostVerdict[] {
  const isDecided = ({ verdict }: { verdict: Verdict }): boolean => verdict === "held" || verdict === "violated";
  const known = new Map(baseline.filter(isDecided).map((entry) => [questionOf(entry), entry.verdict]));
  const decided = new Set(results.filter(isDecided).map(questionOf));
  return results.flatMap((result) => {
    const { workload, formula, nodeMemoryBytes, pressure, verdict, isUnsupported = false } = result;
    const was = known.get(questionOf(result));
    if (!was || decided.has(questionOf(result))) return [];
    return [{ workload, formula, nodeMemoryBytes, pressure, was, is: verdict, isUnsupported }];
  });
}
