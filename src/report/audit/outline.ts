// How the audit's reports cut a long list, and say what they left out.

import { type Item, join, quote, type Text } from "../document/document.ts";
import { groupDigits } from "../text.ts";

/** Chooses how many entries of a list to show. */
export type Most = (onScreen: number, inFile: number) => number;

export const SCREEN: Most = (onScreen) => onScreen;
export const FILE: Most = (_, inFile) => inFile;
export const FULL: Most = () => Number.POSITIVE_INFINITY;

export function count(amount: number, noun: string): string {
  return `${groupDigits(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** As in "2 at risk, 9 passed". Amounts of 0 are left out. */
export function tally(amounts: Record<string, number>): string {
  return Object.entries(amounts)
    .flatMap(([label, amount]) => (amount > 0 ? `${groupDigits(amount)} ${label}` : []))
    .join(", ");
}

/** The distinct names, as in "a, b and 3 more". */
export function listNames(names: readonly string[], most: Most, onScreen = 1): Text {
  const [distinct, shown] = [[...new Set(names)], most(onScreen, Math.max(onScreen, 4))];
  const rest = distinct.length > shown && ` and ${groupDigits(distinct.length - shown)} more`;
  return [join(distinct.slice(0, shown).map(quote), ", "), rest];
}

/** An item for each of the first entries, and one that counts the rest. */
export function firstOf<One>(all: readonly One[], most: number, noun: string, toItem: (one: One) => Item): Item[] {
  return [...all.slice(0, most).map(toItem), ...leftOut(all.length - most, noun)];
}

export function leftOut(amount: number, noun: string): Item[] {
  return amount > 0 ? [{ text: `… and ${count(amount, `more ${noun}`)}, which --full lists.`, tone: "muted" }] : [];
}

/** Entries that pass the test come first. The order is otherwise kept. */
export function putFirst<One>(all: readonly One[], test: (one: One) => unknown): One[] {
  return [...all.filter(test), ...all.filter((one) => !test(one))];
}
