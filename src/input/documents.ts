import { inWholeLines } from "../util/decode.ts";
import { MiB } from "../util/quantity.ts";
import type { Say } from "./diagnostics.ts";
import type { Field, Trim } from "./field.ts";
import { JsonSyntaxError, streamJson } from "./json-stream.ts";
import type { Input } from "./text-file.ts";
import { parseYaml, tidyPaste } from "./yaml-file.ts";
import { streamYaml } from "./yaml-stream.ts";

/**
 * Ways for a caller to drop what it does not need: first from the text, which comes in whole lines, and then from the
 * parsed values.
 */
interface Reduction {
  filter?(lines: AsyncGenerator<string>): AsyncGenerator<string>;
  trim?: Trim;
  /** False leaves out the line and column of each value in YAML, which saves time and memory. */
  isLocated?: boolean;
}

/**
 * Up to this length, every mistake gets its line and column. The parser that records them is too slow for longer input.
 */
const LARGEST_LOCATED_LENGTH = MiB / 2;
const STARTS_AS_JSON = /^\s*(?:\[\s*)?\{\s*"/;

/** YAML or JSON, as kubectl takes and writes them. A large input is never held whole. */
export async function readDocuments(
  { name, chunks }: Input,
  say: Say,
  { trim = (value) => value, filter = (lines) => lines, isLocated = true }: Reduction = {},
): Promise<Field[]> {
  const rest = filter(tidied(chunks));
  let head = "";
  let isWhole = false;
  while (!isWhole && head.length <= LARGEST_LOCATED_LENGTH) {
    const { value = "", done = false } = await rest.next();
    head += value;
    isWhole = done;
  }
  async function* all(): AsyncGenerator<string> {
    yield head;
    yield* rest;
  }
  const parseWhole = (): Field[] => parseYaml(head, name, say).map((field) => field.withValue(trim(field.value)));
  if (!STARTS_AS_JSON.test(head)) return isWhole && isLocated ? parseWhole() : streamYaml(all(), name, trim);
  return streamJson(all(), name, trim).catch((error: unknown) => {
    // YAML may also start with a brace or a bracket, so input that is not JSON may still be YAML.
    if (isWhole && error instanceof JsonSyntaxError) return parseWhole();
    throw error;
  });
}

async function* tidied(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const lines of inWholeLines(chunks)) yield tidyPaste(lines);
}
