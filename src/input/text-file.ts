import { createReadStream } from "node:fs";
import { InputError, messageOf } from "../errors.ts";
import { formatBytes, MiB } from "../model/quantity.ts";

export const LARGEST_FILE_BYTES = 64 * MiB;

export async function readTextFile(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  try {
    for await (const chunk of createReadStream(path)) {
      length += chunk.length;
      if (length > LARGEST_FILE_BYTES) throw new Error(`it is larger than ${formatBytes(LARGEST_FILE_BYTES)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InputError(`${path}: cannot read it: ${messageOf(error)}`);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new InputError(`${path}: this is not UTF-8 text. Save it as UTF-8`);
  }
}
