import { type BaselineKey, baselineId, baselineKeyOf, withDefaultNode } from "../plan/cell-key.ts";
import { describeSoftware, OWN_KUBERNETES } from "../plan/node-config.ts";
import type { KnownVerdict } from "../record/baseline-file.ts";
import type { CellResult, Verdict } from "./result.ts";
/** A cell whose verdict is not the baseline's. */
export interface BaselineChange extends BaselineKey {
  /** Null for a cell that the baseline does not have. */
  was: Verdict | null;
  is: Verdict;
}

export interface LostVerdict extends BaselineChange {
  /** No cluster of the run's type could run the cell, so it does not fail the run. */
  isUnsupported: boolean;
}

function finderIn(baseline: readonly KnownVerdict[]): (key: BaselineKey) => KnownVerdict | undefined {
  const byId = new Map(baseline.map((entry) => [baselineId(entry), entry]));
  return (key) => {
    // Another release of the kernel or of Kubernetes is expected to give the default's verdicts.
    const kubernetesVersion = key.kubernetesVersion === OWN_KUBERNETES ? OWN_KUBERNETES : undefined;
    const onDefaults = byId.get(baselineId({ ...key, kernelVersion: undefined, kubernetesVersion }));
    const general = byId.get(baselineId(withDefaultNode(key)));
    return byId.get(baselineId(key)) ?? onDefaults ?? (general?.anyNodeConfig && general);
  };
}

/** Each cell with the verdict that the baseline has for it. */
function compare<Cell extends BaselineKey & { verdict: Verdict }>(
  baseline: readonly KnownVerdict[],
  cells: readonly Cell[],
): [BaselineChange, Cell][] {
  const find = finderIn(baseline);
  return cells.map((cell) => [{ ...baselineKeyOf(cell), was: find(cell)?.verdict ?? null, is: cell.verdict }, cell]);
}

function isDecided(verdict: Verdict | null): verdict is "held" | "violated" {
  return verdict === "held" || verdict === "violated";
}

/** A verdict that flipped, or an inversion that nobody has yet accepted. Undecided cells are neither. */
export function findChanges(baseline: readonly KnownVerdict[], results: readonly CellResult[]): BaselineChange[] {
  return compare(baseline, results)
    .map(([change]) => change)
    .filter(({ was, is }) => (is === "violated" ? was !== "violated" : is === "held" && was === "violated"));
}

/** The cells that have a verdict in the baseline and none now, on any cluster. */
export function findLostVerdicts(baseline: readonly KnownVerdict[], results: readonly CellResult[]): LostVerdict[] {
  const decided = new Set(results.filter(({ verdict }) => isDecided(verdict)).map(baselineId));
  return compare(baseline, results)
    .filter(([change]) => isDecided(change.was) && !decided.has(baselineId(change)))
    .map(([change, { isUnsupported = false }]) => ({ ...change, isUnsupported }));
}

/** One baseline serves every cluster, so what this run lacks or could not decide keeps its entry. */
export function updateBaseline(baseline: readonly KnownVerdict[], results: readonly CellResult[]): KnownVerdict[] {
  const find = finderIn(baseline);
  const entries = new Map(baseline.map((entry) => [baselineId(entry), entry]));
  for (const result of results) {
    const { verdict } = result;
    const known = find(result);
    if (verdict === "skipped" || (verdict === "inconclusive" && (known ?? entries.get(baselineId(result))))) continue;
    // A run on other software says nothing about the default's, so the general entry then stays.
    if (known && describeSoftware(result) === "") entries.delete(baselineId(known));
    entries.set(baselineId(result), { ...baselineKeyOf(result), verdict });
  }
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry);
}

export function listEdits(before: readonly KnownVerdict[], after: readonly KnownVerdict[]): BaselineChange[] {
  return compare(before, after)
    .map(([change]) => change)
    .filter(({ was, is }) => was !== is);
}

/** A baseline names no cluster, so the verdict tells apart the cells of a report that has several. */
export function isChangeOf(cell: CellResult, change: BaselineChange): boolean {
  return baselineId(change) === baselineId(cell) && change.is === cell.verdict;
}
