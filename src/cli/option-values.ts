import { InvalidArgumentError } from "@commander-js/extra-typings";
import type { Shard } from "../plan/matrix.ts";
import { messageOf } from "../util/errors.ts";
import { parseBytes } from "../util/quantity.ts";

const LARGEST_COUNT = 10_000;

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Refuses a second value for an option. Commander would silently replace the first value. */
export function once<Value>(parse: (text: string) => Value): (text: string, earlier?: Value) => Value {
  return (text, earlier) => {
    const value = parse(text);
    if (earlier !== undefined && earlier !== value)
      throw new InvalidArgumentError("It is given twice, and takes one value.");
    return value;
  };
}

export function bytesValue(text: string): number {
  try {
    return parseBytes(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function countValue(text: string): number {
  const count = /^\d+$/.test(text) ? Number(text) : 0;
  if (count < 1 || count > LARGEST_COUNT)
    throw new InvalidArgumentError(`It must be a whole number from 1 to ${LARGEST_COUNT}.`);
  return count;
}

export function gatesValue(text: string, earlier: Record<string, boolean> = {}): Record<string, boolean> {
  const gates = text.split(",").map((setting) => {
    const [, gate, value] = /^\s*([A-Z]\w*)=(true|false)\s*$/.exec(setting) ?? [];
    if (!gate) throw new InvalidArgumentError("Write it like PodLevelResources=false,Other=true.");
    return [gate, value === "true"];
  });
  return { ...earlier, ...Object.fromEntries(gates) };
}

export function sizesValue(text: string, earlier: number[] = []): number[] {
  return [...earlier, bytesValue(text)];
}

export function shardValue(text: string): Shard {
  const [, index = "", count = ""] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  if (!(Number(index) >= 1 && Number(index) <= Number(count)))
    throw new InvalidArgumentError("Write it as I/N, from 1/N to N/N.");
  return { index: Number(index), count: countValue(count) };
}

export function seedValue(text: string): number {
  if (!/^\d{1,10}$/.test(text)) throw new InvalidArgumentError("It must be a whole number of up to ten digits.");
  return Number(text);
}

/** Returns NaN unless the text is all digits. The command then refuses `1e3` or `0x10`, and names the allowed range. */
export function digitsValue(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : Number.NaN;
}
