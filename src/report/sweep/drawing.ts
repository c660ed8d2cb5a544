import { shareAlong, valueAlong } from "../../analysis/sweep/steps.ts";
import {
  type FormulaSweep,
  isDecided,
  type Outcome,
  type Range,
  type SweptAxis,
} from "../../analysis/sweep/sweep-result.ts";
import { highest } from "../../util/numbers.ts";
import type { Verdict } from "../../verdict/result.ts";
import { join, words } from "../document/document.ts";
import { type Paint, VERDICT_STYLES } from "../text.ts";
import { describeAxis, formatValue, OUTCOMES } from "./wording.ts";

const MARKS: Record<Outcome, string> = { held: ".", violated: "#", inconclusive: "?", impossible: "/" };
const MOST_COLUMNS = 100;
const MOST_ROWS = 25;
const ROWS_PER_LABEL = 4;
const TICK_SPACING = 12;

export const MARKS_LEGEND = join(
  OUTCOMES.map((outcome) => words`${{ text: MARKS[outcome], tone: toneOf(outcome) }} ${outcome}`),
  "  ",
);

export function toneOf(outcome: Outcome): Verdict {
  return outcome === "impossible" ? "skipped" : outcome;
}

export function drawLine(axis: SweptAxis, ranges: readonly Range[], width: number, paint: Paint): string[] {
  const columns = countColumns(axis, width);
  const columnOf = (value: number): number => Math.min(columns - 1, Math.floor(shareOfCell(axis, value) * columns));
  const cells = new Array<Outcome>(columns);
  // Later ranges overwrite earlier ones. Those with a verdict come last, the narrowest at the very end, so that they show.
  const turnOf = ({ from, to, verdict }: Range): number =>
    isDecided(verdict) ? 1 + 1 / (1 + columnOf(to) - columnOf(from)) : 0;
  const spread = axis.unit === "processes" ? 0.5 : 0;
  for (const range of ranges.toSorted((a, b) => turnOf(a) - turnOf(b)))
    cells.fill(range.verdict, columnOf(range.from - spread), columnOf(range.to + 0.99 * spread) + 1);
  const count = axis.to - axis.from + 1;
  const valueIn = (column: number): number =>
    spread && count <= columns
      ? axis.from + Math.floor((column * count) / columns)
      : Math.round(valueAlong(axis, column / (columns - 1)));
  return [paintCells(cells, paint), ...drawTicks(axis, columns, valueIn, paint)];
}

/** Each character is the point of the map that is nearest to it. */
export function drawMap(
  across: SweptAxis,
  up: SweptAxis,
  { verdicts }: FormulaSweep,
  width: number,
  paint: Paint,
): string[] {
  const rows = spreadIndexes(up.values.length, Math.min(up.values.length, MOST_ROWS)).reverse();
  const labels = rows.map((row, index) =>
    index % ROWS_PER_LABEL === 0 || row === 0 ? formatValue(up, up.values[row] ?? 0) : "",
  );
  const labelWidth = highest(labels.map(({ length }) => length));
  const columns = spreadIndexes(across.values.length, countColumns(across, width - labelWidth - 2));
  const ticks = drawTicks(across, columns.length, (column) => across.values[columns[column] ?? 0] ?? 0, paint);
  return [
    paint(describeAxis(up), "dim"),
    ...rows.map((row, index) => {
      const cells = columns.flatMap((column) => verdicts[row]?.[column] ?? []);
      return `${paint(`${labels[index]?.padStart(labelWidth)} |`, "dim")}${paintCells(cells, paint)}`;
    }),
    ...ticks.map((line) => " ".repeat(labelWidth + 2) + line),
  ];
}

/** Where a value lies along its axis, from 0 to 1. Each process count has a cell, and lies in the middle of it. */
export function shareOfCell(axis: SweptAxis, value: number): number {
  return axis.unit === "processes" ? (value - axis.from + 0.5) / (axis.to - axis.from + 1) : shareAlong(axis, value);
}

/** Where there are few counts, each gets the same number of columns. */
function countColumns({ unit, from, to }: SweptAxis, width: number): number {
  const most = Math.min(width, MOST_COLUMNS);
  const count = to - from + 1;
  return unit === "processes" && count <= most ? count * Math.floor(most / count) : most;
}

function spreadIndexes(length: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) =>
    count >= length ? Math.floor((index * length) / count) : Math.round((index * (length - 1)) / (count - 1)),
  );
}

function paintCells(cells: readonly Outcome[], paint: Paint): string {
  const starts = cells.flatMap((outcome, index) => (outcome === cells[index - 1] ? [] : [{ outcome, index }]));
  return starts
    .map(({ outcome, index }, order) =>
      paint(MARKS[outcome].repeat((starts[order + 1]?.index ?? cells.length) - index), VERDICT_STYLES[toneOf(outcome)]),
    )
    .join("");
}

function drawTicks(axis: SweptAxis, columns: number, valueIn: (column: number) => number, paint: Paint): string[] {
  const label = (column: number): string => formatValue(axis, valueIn(column));
  const last = label(columns - 1);
  let [rule, labels, previous] = ["", "", ""];
  for (let column = 0; column + label(column).length < columns - last.length; column += 1) {
    const isDue = column === 0 || column >= rule.length - 1 + TICK_SPACING;
    const text = label(column);
    if (isDue && text !== previous && text !== last) {
      rule = `${rule.padEnd(column, "-")}+`;
      labels = labels.padEnd(column) + text;
    }
    previous = text;
  }
  const lines = [`${rule.padEnd(columns - 1, "-")}+`, labels.padEnd(columns - last.length) + last, describeAxis(axis)];
  return lines.map((line) => paint(line, "dim"));
}
