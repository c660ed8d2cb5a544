import { groupDigits, type Style } from "../../text.ts";

export interface Line {
  text: string;
  indent?: string;
  styles?: Style[];
  /** Not to be wrapped: a table's row, or something to paste. */
  isVerbatim?: boolean;
}

/** How many of a list to show: that many on one screen, and all with `--full`. */
export type Most = (onOneScreen: number) => number;

export function titled(text: string, lines: readonly Line[], ...styles: Style[]): Line[] {
  return lines.length > 0 ? [{ text, styles: ["bold", ...styles] }, ...lines] : [];
}

export function detail(text: string, ...styles: Style[]): Line {
  return { text, styles, indent: "  " };
}

export function cut(lines: Line[], most: number): Line[] {
  if (lines.length <= most) return lines;
  return [...lines.slice(0, most), detail(`… and ${groupDigits(lines.length - most)} more, which --full lists`)];
}
