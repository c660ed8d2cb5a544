import { listSome } from "../../../util/spelling.ts";
import { groupDigits } from "../../text.ts";

/** Marks users' text off from a report's own words, in a format that cannot escape a whole sentence. */
export type Quote = (text: string) => string;

export const asIs: Quote = (text) => text;

export function count(amount: number, noun: string): string {
  return `${groupDigits(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** The distinct names, as in "a, b and 3 more". */
export function listNames(names: readonly string[], most: number, quote = asIs): string {
  return listSome([...new Set(names)].map(quote), most);
}

/** Those that pass the test come first, and the order is otherwise kept. */
export function putFirst<Item>(items: readonly Item[], test: (item: Item) => unknown): Item[] {
  return [...items.filter(test), ...items.filter((item) => !test(item))];
}
