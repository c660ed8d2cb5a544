import { createReadStream, statSync } from "node:fs";
import { addAbortSignal, type Readable } from "node:stream";
import { decodeText } from "../util/decode.ts";
import { InputError, messageOf } from "../util/errors.ts";
import { formatBytes, MiB } from "../util/quantity.ts";

/** The size limit for a file that is held in memory whole. */
export const LARGEST_FILE_BYTES = 256 * MiB;
export const STANDARD_INPUT = "-";

/** A file or standard input. The name is for messages. */
export interface Input {
  name: string;
  chunks: AsyncIterable<string>;
}

export function readTextFile(path: string): Promise<string> {
  return readAll(decodeText(readBytes(path, path, LARGEST_FILE_BYTES)));
}

/** A file, or standard input for `-`. */
export function openInput(path: string, largestBytes: number = LARGEST_FILE_BYTES, signal?: AbortSignal): Input {
  const name = path === STANDARD_INPUT ? "standard input" : path;
  return {
    name,
    chunks: decodeText(readBytes(path === STANDARD_INPUT ? undefined : path, name, largestBytes, signal)),
  };
}

export async function readAll(chunks: AsyncIterable<string>): Promise<string> {
  let text = "";
  for await (const chunk of chunks) text += chunk;
  return text;
}

async function* readBytes(
  path: string | undefined,
  name: string,
  largestBytes: number,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  const requireWithinLimit = (bytes: number): void => {
    if (bytes > largestBytes) throw new Error(`it is larger than ${formatBytes(largestBytes)}`);
  };
  let length = 0;
  try {
    const found = path === undefined ? undefined : statSync(path);
    if (found?.isDirectory()) throw new Error("it is a folder");
    requireWithinLimit(found?.size ?? 0);
    const stream: Readable = path === undefined ? process.stdin : createReadStream(path);
    for await (const chunk of signal ? addAbortSignal(signal, stream) : stream) {
      length += chunk.length;
      requireWithinLimit(length);
      yield chunk;
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw new InputError(`${name}: cannot read it: ${messageOf(error)}`);
  }
}
