import { writeFile } from "node:fs/promises";
import { InputError, messageOf } from "../util/errors.ts";

/** For `--write`, which never replaces a file. */
export async function writeNewWorkload(path: string, text: string): Promise<void> {
  await writeFile(path, text, { flag: "wx" }).catch((error: unknown) => {
    throw new InputError(`--write: ${messageOf(error)}`);
  });
}
