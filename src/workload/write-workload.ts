import { writeNewFile } from "../host/new-files.ts";
import { InputError, messageOf } from "../util/errors.ts";

/** For `--write`, which never replaces a file. */
export async function writeNewWorkload(path: string, text: string): Promise<void> {
  await writeNewFile(path, text).catch((error: unknown) => {
    throw new InputError(`--write: ${messageOf(error)}`);
  });
}
