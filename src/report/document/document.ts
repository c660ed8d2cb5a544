// A report is laid out once, as blocks. The writers in this folder decide only how each kind of block looks.

import type { Verdict } from "../../verdict/result.ts";
import type { Markup } from "../html/markup.ts";
import type { Column, Paint } from "../text.ts";

export type Tone = Verdict | "strong" | "muted";

/** A plain string is the report's own wording. Whatever a user wrote must go through `quote`. */
export type Text = string | number | false | null | undefined | Span | readonly Text[];
export type Span = { quoted: string } | { text: Text; tone?: Tone; href?: string };

export interface Item {
  text: Text;
  tone?: Tone;
  /** A command or a path, which must not be wrapped. */
  isVerbatim?: boolean;
  children?: readonly Item[];
  /** On a page, the item becomes a box with this anchor, and `aside` is shown beside it. */
  box?: { id: string; aside(): Markup };
}

export interface Table {
  columns: readonly Column[];
  rows: readonly { cells: readonly Text[]; tone?: Tone; id?: string }[];
}

export interface Section {
  heading: Text;
  id?: string;
  /** A line under the heading. */
  note?: string;
  blocks: Blocks;
}

/** Each writer takes the form that it can show. A terminal with no `draw`, and Markdown, show the `fallback`. */
export interface Chart {
  chart: () => Markup;
  draw?: (width: number, paint: Paint) => string[];
  fallback?: Blocks;
}

export type Block = (
  | Section
  | Chart
  | { paragraph: Text; tone?: Tone }
  /** Something that the reader must not miss. */
  | { notice: Text; tone?: Tone; items?: readonly Item[] }
  | { list: readonly Item[] }
  | { table: Table }
  /** Folded away, except in a terminal. */
  | { summary: Text; blocks: Blocks }
  /** Side by side on a page. */
  | { cards: readonly Blocks[]; isWide?: boolean }
) & {
  /** Markdown must fit a GitHub comment, so it cuts the block at this many characters. */
  mostCharacters?: number;
};

export type Blocks = readonly (Block | false | undefined)[];

/** A template tag that keeps quotes and links apart from the words around them. */
export function words(parts: TemplateStringsArray, ...values: Text[]): Text {
  return parts.flatMap((part, index) => [part, values[index]]);
}

/** Marks a user's text, such as a name or a reason that contains names. */
export function quote(text: string): Span {
  return { quoted: text };
}

export function join(parts: readonly Text[], separator: string): Text {
  return parts.filter(Boolean).flatMap((part, index) => [index > 0 && separator, part]);
}

export function sentences(...parts: Text[]): Text {
  return join(parts, " ");
}

export interface TextWriter {
  own(text: string): string;
  quoted(text: string): string;
  span(written: string, span: { tone?: Tone; href?: string }): string;
}

export function writeText(text: Text, writer: TextWriter): string {
  if (text === false || text === null || text === undefined) return "";
  if (typeof text !== "object") return writer.own(String(text));
  if ("quoted" in text) return writer.quoted(text.quoted);
  if ("text" in text) return writer.span(writeText(text.text, writer), text);
  return text.map((part) => writeText(part, writer)).join("");
}

/** The words alone, with nothing escaped. */
export function plain(text: Text): string {
  return writeText(text, { own: String, quoted: String, span: String });
}

/** Each item with its depth, followed by its children. */
export function flatten(items: readonly Item[], depth = 0): [item: Item, depth: number][] {
  return items.flatMap((item) => [[item, depth], ...flatten(item.children ?? [], depth + 1)]);
}
