import wrapAnsi from "wrap-ansi";
import type { HuntResult } from "../../analysis/hunt/hunt-result.ts";
import { visible } from "../../util/text.ts";
import { fitTable } from "../document/to-terminal.ts";
import type { Paint, Style } from "../text.ts";

export interface Layout {
  paint: Paint;
  isFull: boolean;
  /** Whether there are few enough formulas to print the tables that follow the first one. */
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

/** The first column has names. A title may have two lines. */
export function table(titles: readonly string[], rows: readonly string[][], { paint, isFull }: Layout): string[] {
  const shown = (isFull ? rows : rows.slice(0, MOST_ROWS)).map((cells) => ({ cells }));
  const columns = titles.map((title, index) => ({ title, alignRight: index > 0 }));
  return [
    ...fitTable({ columns, rows: shown }, WIDTH - INDENT.length, paint),
    ...(rows.length > shown.length ? [paint(`and ${rows.length - shown.length} more, which --full lists`, "dim")] : []),
  ].map((line) => INDENT + line);
}
