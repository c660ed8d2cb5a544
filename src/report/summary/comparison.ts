import { legacy } from "../../model/formulas/legacy.ts";
import { ANY_FORMULA } from "../../model/plan.ts";
import type { CellResult, Verdict } from "../../verdict/result.ts";
import { plural } from "../text.ts";
import { describeSetting, type Grid } from "./grid.ts";

/** One formula's cells, sorted by how they compare with `legacy`'s in the same row. */
export interface Comparison {
  formula: string;
  mends: CellResult[];
  breaks: CellResult[];
  bothViolated: CellResult[];
  bothHeld: CellResult[];
  /** Rows in which either cell is inconclusive, skipped or absent. */
  leftOut: number;
}

export const COMPARISON_TERMS =
  "A formula mends a case that is violated under legacy and held under the formula, and breaks one that goes the other way. " +
  "A case is a row of the grid, and counts only where both cells are held or violated. " +
  "The workloads are a chosen set, not a sample: the counts do not say how often any of this happens on real nodes.";

export const NOTHING_TO_COMPARE = "Nothing to compare: that takes legacy and another formula in the same report.";

export function compareWithLegacy({ formulas, rows }: Grid): Comparison[] {
  if (!formulas.includes(legacy.name)) return [];
  const cases = rows.filter(({ cells }) => !cells.has(ANY_FORMULA));
  return formulas
    .filter((formula) => formula !== legacy.name)
    .map((formula) => {
      const going = (from: Verdict, to: Verdict): CellResult[] =>
        cases.flatMap(({ cells }) => {
          const cell = cells.get(formula);
          return cells.get(legacy.name)?.verdict === from && cell?.verdict === to ? [cell] : [];
        });
      const decided = {
        mends: going("violated", "held"),
        breaks: going("held", "violated"),
        bothViolated: going("violated", "violated"),
        bothHeld: going("held", "held"),
      };
      return { formula, ...decided, leftOut: cases.length - Object.values(decided).flat().length };
    });
}

/** What follows the formula's name. */
export function describeComparison({ mends, breaks, bothViolated, bothHeld, leftOut }: Comparison): string {
  const decided = mends.length + breaks.length + bothViolated.length + bothHeld.length;
  if (decided === 0) return "cannot be compared: no case is decided under both it and legacy.";
  return (
    `mends ${mends.length} and breaks ${breaks.length} of ${plural(decided, "case")}; ` +
    `${bothViolated.length} violated under both, ${bothHeld.length} held under both` +
    `${leftOut > 0 ? `; ${leftOut} more not counted` : ""}.`
  );
}

/** The lists worth naming, without the empty ones. */
export function listDifferences({ mends, breaks, bothViolated }: Comparison): [label: string, cells: CellResult[]][] {
  const lists: [string, CellResult[]][] = [
    ["Mends", mends],
    ["Breaks", breaks],
    ["Violated under both", bothViolated],
  ];
  return lists.filter(([, cells]) => cells.length > 0);
}

/** A case that was not run at its true size must not be quoted as if it were. */
export function describeCase(cell: CellResult): string {
  return `${describeSetting(cell)}${cell.method === "true-size" ? "" : `, ${cell.method}`}`;
}
