import { styleText } from "node:util";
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

/** Shows control and direction characters in users' text, which a terminal would otherwise obey. */
export function visible(text: string): string {
  return text.replace(
    /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (character) => `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

export function painterFor(stream: NodeJS.WriteStream): Paint {
  const coloured = stream.isTTY && stream.hasColors();
  return (text, ...styles) => (coloured ? styleText(styles, visible(text), { validateStream: false }) : visible(text));
}

export interface Column {
  title: string;
  alignRight?: boolean;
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

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

export function groupDigits(value: number): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
}
