import { styleText } from "node:util";
import { visible } from "../util/text.ts";
import type { Verdict } from "../verdict/result.ts";

export type Style = "bold" | "dim" | "red" | "green" | "yellow";

export const VERDICT_STYLES: Record<Verdict, Style> = {
  held: "green",
  violated: "red",
  inconclusive: "yellow",
  skipped: "dim",
};

/** Makes text safe for a terminal, and colours it where that is wanted. */
export type Paint = (text: string, ...styles: Style[]) => string;

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && stream.hasColors();
  return (text, ...styles) => (coloured ? styleText(styles, visible(text), { validateStream: false }) : visible(text));
}

export interface Column {
  title: string;
  alignRight?: boolean;
  /** The title is a user's text. */
  isQuoted?: boolean;
  /** A narrow terminal drops these columns, from the left. */
  isOptional?: boolean;
  /** A narrow terminal may shorten its cells, to this share of the length that names get. */
  shortens?: number;
}

/** The title line, then one line for each row. */
export function formatTable(columns: readonly Column[], rows: readonly string[][]): string[] {
  const cells = [columns.map(({ title }) => title), ...rows.map((row) => row.map(visible))];
  const widths = columns.map((_, index) => cells.reduce((width, row) => Math.max(width, row[index]?.length ?? 0), 0));
  return cells.map((row) =>
    row
      .map((cell, index) => cell[columns[index]?.alignRight ? "padStart" : "padEnd"](widths[index] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export const groupDigits: (value: number) => string = new Intl.NumberFormat("en-US").format;

/** A longer table of containers or processes is cut to the rows that rank highest. */
export const MOST_ROWS_SHOWN = 12;
