import { ANY_FORMULA, type CellKey } from "../../model/plan.ts";
import { formatBytes } from "../../model/quantity.ts";
import type { CellResult } from "../../verdict/result.ts";

export interface Row {
  workload: string;
  /** The node's size, the cluster and any slow pressure, in words. */
  setting: string;
  /** By formula. */
  cells: Map<string, CellResult>;
}

export interface Grid {
  /** An eviction cell stands for every formula, so `any` is a column only where there is no other. */
  formulas: string[];
  rows: Row[];
}

export function arrangeGrid(results: readonly CellResult[]): Grid {
  const rows = new Map<string, Row>();
  for (const cell of results) {
    const row = rows.get(rowKey(cell)) ?? { workload: cell.workload, setting: describeSetting(cell), cells: new Map() };
    row.cells.set(cell.formula, cell);
    rows.set(rowKey(cell), row);
  }
  const formulas = [...new Set(results.map(({ formula }) => formula))].filter((name) => name !== ANY_FORMULA);
  return { formulas: formulas.length > 0 ? formulas : [ANY_FORMULA], rows: [...rows.values()] };
}

export function rowKey({ workload, nodeMemoryBytes, cluster, pressure }: CellKey): string {
  return JSON.stringify([workload, nodeMemoryBytes, cluster, pressure]);
}

export function describeSetting({
  nodeMemoryBytes,
  cluster,
  pressure,
}: Pick<CellKey, "nodeMemoryBytes" | "pressure"> & { cluster?: string }): string {
  return `${formatBytes(nodeMemoryBytes)}${cluster ? ` on ${cluster}` : ""}${pressure === "slow" ? ", slow pressure" : ""}`;
}

export function nameCell(cell: Omit<CellKey, "cluster"> & { cluster?: string }): string {
  return `${cell.workload} under ${cell.formula === ANY_FORMULA ? "any formula" : cell.formula} (${describeSetting(cell)})`;
}
