import wrapAnsi from "wrap-ansi";
import type { HuntResult } from "../../analysis/hunt/hunt-result.ts";
import { visible } from "../../util/text.ts";
import { formatTable, type Paint, type Style } from "../text.ts";

export interface Layout {
  paint: Paint;
  isFull: boolean;
  /** The formulas are few enough for more tables than the first. */
  hasBreakdowns: boolean;
}

const WIDTH = 120;
const INDENT = "  ";
const MOST_FORMULAS_BROKEN_DOWN = 5;
const MOST_ROWS = 30;

export function layoutFor({ fullNodes, tuning }: HuntResult, paint: Paint, isFull: boolean): Layout {
  const isShort = !tuning && fullNodes.total.formulas.length <= MOST_FORMULAS_BROKEN_DOWN;
  return { paint, isFull, hasBreakdowns: isFull || isShort };
}

export function paragraph(text: string, paint: Paint, ...styles: Style[]): string[] {
  return wrapAnsi(visible(text), WIDTH, { hard: true })
    .split("\n")
    .map((line) => paint(line, ...styles));
}

/** The first column has names. A title may have two lines. Columns that do not fit go into another table below. */
export function table(titles: readonly string[], rows: readonly string[][], layout: Layout): string[] {
  const { paint, isFull } = layout;
  const shown = isFull ? rows : rows.slice(0, MOST_ROWS);
  const titleRows = [-2, -1].map((line) => titles.map((title) => title.split("\n").at(line) ?? ""));
  const heading = titleRows.filter((row) => row.some(Boolean));
  const columns = titles.map((_, index) => ({ title: "", alignRight: index > 0 }));
  const linesOf = (count: number): string[] =>
    formatTable(
      columns,
      [...heading, ...shown].map((row) => row.slice(0, count)),
    )
      .slice(1)
      .map((line) => INDENT + line);
  let count = titles.length;
  while (count > 2 && linesOf(count).some((line) => line.length > WIDTH)) count -= 1;
  const restOf = (row: readonly string[]): string[] => [...row.slice(0, 1), ...row.slice(count)];
  return [
    ...linesOf(count).map((line, index) => (index < heading.length ? paint(line, "dim") : line)),
    ...(rows.length > shown.length ? [paint(`${INDENT}and ${rows.length - shown.length} more`, "dim")] : []),
    ...(count < titles.length ? table(restOf(titles), rows.map(restOf), layout) : []),
  ];
}
