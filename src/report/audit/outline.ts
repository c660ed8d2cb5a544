// An audit report is laid out once, as an outline. Each format only decides how an outline looks.

import type { Finding } from "../../analysis/audit/audit-result.ts";
import { listSome } from "../../util/spelling.ts";
import type { Verdict } from "../../verdict/result.ts";
import { type Column, groupDigits } from "../text.ts";

export interface Item {
  text: string;
  tone?: Verdict | "strong" | "muted";
  /** A command or a path, which must not be wrapped. */
  isVerbatim?: boolean;
  children?: Item[];
  /** Those of the container that the item explains. The page adds their patches and links. */
  findings?: readonly Finding[];
}

export interface Section {
  id: string;
  title: string;
  /** The items follow the table. */
  table?: { columns: Column[]; rows: { cells: string[]; tone?: Verdict }[] };
  items: Item[];
}

export interface Format {
  /** Marks users' text off from a report's own words, in a format that cannot escape a whole sentence. */
  quote: (text: string) => string;
  /** Chooses how many of a list to show. */
  most: (onScreen: number, inFile: number) => number;
}

export const SCREEN: Format = { quote: (text) => text, most: (onScreen) => onScreen };
export const FILE: Format = { ...SCREEN, most: (_, inFile) => inFile };
export const FULL: Format = { ...SCREEN, most: () => Number.POSITIVE_INFINITY };

export function count(amount: number, noun: string): string {
  return `${groupDigits(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** The distinct names, as in "a, b and 3 more". */
export function listNames(names: readonly string[], { quote, most }: Format, onScreen = 1): string {
  const shown = most(onScreen, Math.max(onScreen, 4));
  return listSome(
    [...new Set(names)].map((name, index) => (index < shown ? quote(name) : name)),
    shown,
  );
}

/** Items for the first of a list, and one that counts the rest. */
export function firstOf<One>(all: readonly One[], most: number, noun: string, toItem: (one: One) => Item): Item[] {
  return [...all.slice(0, most).map(toItem), ...leftOut(all.length - most, noun)];
}

export function leftOut(amount: number, noun: string): Item[] {
  return amount > 0 ? [{ text: `… and ${count(amount, `more ${noun}`)}, which --full lists.`, tone: "muted" }] : [];
}

export function sentences(...parts: (string | false)[]): string {
  return parts.filter(Boolean).join(" ");
}

/** Each item with its depth, and then its children. */
export function flatten(items: readonly Item[], depth = 0): [item: Item, depth: number][] {
  return items.flatMap((item) => [[item, depth], ...flatten(item.children ?? [], depth + 1)]);
}

/** Those that pass the test come first, and the order is otherwise kept. */
export function putFirst<One>(all: readonly One[], test: (one: One) => unknown): One[] {
  return [...all.filter(test), ...all.filter((one) => !test(one))];
}
