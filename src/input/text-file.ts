import { createReadStream } from "node:fs";
import type { Readable } from "node:stream";
import { InputError, messageOf } from "../util/errors.ts";
import { formatBytes, MiB } from "../util/quantity.ts";

const LARGEST_FILE_BYTES = 256 * MiB;
export const STANDARD_INPUT = "-";

export function readTextFile(path: string): Promise<string> {
  return readText(createReadStream(path), path);
}

/** A file, or standard input for `-`. The name is for messages. */
export async function readInput(path: string): Promise<{ name: string; text: string }> {
  if (path !== STANDARD_INPUT) return { name: path, text: await readTextFile(path) };
  const name = "standard input";
  return { name, text: await readText(process.stdin, name) };
}

async function readText(stream: Readable, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of stream) {
      length += chunk.length;
      if (length > LARGEST_FILE_BYTES) throw new Error(`it is larger than ${formatBytes(LARGEST_FILE_BYTES)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InputError(`${name}: cannot read it: ${messageOf(error)}`);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new InputError(`${name}: this is not UTF-8 text. Save it as UTF-8`);
  }
}
