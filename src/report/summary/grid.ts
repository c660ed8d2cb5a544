import { type CellKey, caseId, describeSetting } from "../../plan/cell-key.ts";
import { describeSoftware } from "../../plan/node-config.ts";
import { scoreSourceKindOf } from "../../plan/score-source.ts";
import { groupBy } from "../../util/group-by.ts";
import type { CellResult } from "../../verdict/result.ts";
/** A score source on one kernel and Kubernetes. */
export interface GridColumn {
  formula: string;
  /** Empty for the defaults. */
  software: string;
  /** It names the software only where the report has several. */
  title: string;
}

/** One case. */
export interface GridRow {
  workload: string;
  /** The node's size, the cluster and any slow pressure, in words. */
  setting: string;
  cells: CellResult[];
}

export interface Grid {
  columns: GridColumn[];
  rows: GridRow[];
}

export function isEviction(cell: CellKey): boolean {
  return scoreSourceKindOf(cell) === "none";
}

export function arrangeGrid(results: readonly CellResult[]): Grid {
  const rows = [...groupBy(results, caseId).values()].map((cells) => ({
    workload: cells[0].workload,
    setting: describeSetting(cells[0]),
    cells,
  }));
  const bySoftware = groupBy(results, describeSoftware);
  const columns = [...bySoftware].flatMap(([software, cells]) => {
    // An eviction stands for every formula, so it has a column of its own only where there is no other.
    const own = cells.every(isEviction) ? cells : cells.filter((cell) => !isEviction(cell));
    return [...new Set(own.map(({ formula }) => formula))].map((formula) => ({
      formula,
      software,
      title: bySoftware.size > 1 ? `${formula} (${software || "default node"})` : formula,
    }));
  });
  return { columns, rows };
}

/** Of two, the one that was run: another folder may have skipped it. */
export function cellAt({ cells }: GridRow, { formula, software }: Omit<GridColumn, "title">): CellResult | undefined {
  const fitting = cells.filter(
    (cell) => describeSoftware(cell) === software && (cell.formula === formula || isEviction(cell)),
  );
  return fitting.find(({ plan }) => plan) ?? fitting[0];
}
