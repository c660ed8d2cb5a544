import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { describeSetting } from "../../plan/cell-key.ts";
import { plural } from "../../util/text.ts";
import type { CellResult, Verdict } from "../../verdict/result.ts";
import { cellAt, type Grid, isEviction } from "./grid.ts";

/** One formula's cells, sorted by how they compare with `legacy`'s in the same row. */
export interface Comparison {
  formula: string;
  fixes: CellResult[];
  breaks: CellResult[];
  bothViolated: CellResult[];
  bothHeld: CellResult[];
  /** Rows in which either cell is inconclusive, skipped or absent. */
  leftOut: number;
}

export const COMPARISON_TERMS =
  "A formula fixes a case that is violated under legacy and held under the formula, and breaks one that goes the other way. " +
  "A case is a row of the grid, and counts only where both cells are held or violated. " +
  "The workloads are a chosen set, not a sample: the counts do not say how often any of this happens on real nodes.";

export const NOTHING_TO_COMPARE =
  "Nothing to compare. To compare formulas, run legacy and at least one other, as with --formula all.";

/** Each column against `legacy` on the same kernel and Kubernetes. */
export function compareWithLegacy({ columns, rows }: Grid): Comparison[] {
  const cases = rows.filter(({ cells }) => !cells.some(isEviction));
  const withLegacy = columns.filter(({ formula }) => formula === legacy.name).map(({ software }) => software);
  return columns
    .filter(({ formula, software }) => formula !== legacy.name && withLegacy.includes(software))
    .map((column) => {
      const going = (from: Verdict, to: Verdict): CellResult[] =>
        cases.flatMap((row) => {
          const cell = cellAt(row, column);
          return cellAt(row, { ...column, formula: legacy.name })?.verdict === from && cell?.verdict === to
            ? [cell]
            : [];
        });
      const decided = {
        fixes: going("violated", "held"),
        breaks: going("held", "violated"),
        bothViolated: going("violated", "violated"),
        bothHeld: going("held", "held"),
      };
      return { formula: column.title, ...decided, leftOut: cases.length - Object.values(decided).flat().length };
    });
}

/** What follows the formula's name. */
export function describeComparison({ fixes, breaks, bothViolated, bothHeld, leftOut }: Comparison): string {
  const decided = fixes.length + breaks.length + bothViolated.length + bothHeld.length;
  if (decided === 0) return "cannot be compared: no case is held or violated under both this formula and legacy.";
  return (
    `fixes ${fixes.length} and breaks ${breaks.length} of ${plural(decided, "case")}; ` +
    `${bothViolated.length} violated under both, ${bothHeld.length} held under both` +
    `${leftOut > 0 ? `; ${leftOut} more not counted` : ""}.`
  );
}

/** The lists worth naming, without the empty ones. */
export function listDifferences({ fixes, breaks, bothViolated }: Comparison): [label: string, cells: CellResult[]][] {
  const lists: [string, CellResult[]][] = [
    ["Fixes", fixes],
    ["Breaks", breaks],
    ["Violated under both", bothViolated],
  ];
  return lists.filter(([, cells]) => cells.length > 0);
}

/** A case that was not run at its true size must not be quoted as if it were. */
export function describeCase(cell: CellResult): string {
  return `${describeSetting(cell)}${cell.method === "true-size" ? "" : `, ${cell.method}`}`;
}
