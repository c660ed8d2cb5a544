import { createReadStream } from "node:fs";
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { isRunFolder } from "../record/run-folder.ts";
import { InputError, messageOf } from "../util/errors.ts";

const OPENING_BYTES = 1024;

/**
 * Refuses a folder in which a report would replace some other file. `openings` has how each report starts, by its name.
 * In a run folder those names are oomlab's own, unless one is a link to somewhere else.
 */
export async function requireOnlyOwnReports(
  directory: string,
  openings: Record<string, RegExp>,
  isRunFolder = false,
): Promise<void> {
  if (directory === "") throw new InputError("--out: give a folder");
  for (const [name, opening] of Object.entries(openings)) {
    const path = join(directory, name);
    const entry = await lstat(path).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw new InputError(`--out: cannot use ${directory}: ${messageOf(error)}`);
    });
    if (!entry || (isRunFolder && entry.isFile())) continue;
    if (!opening.test(await text(createReadStream(path, { end: OPENING_BYTES })).catch(() => "")))
      throw new InputError(`${path} is not a report of oomlab's, so it stays. Choose another folder with --out`);
  }
}

/** For reports that may go into a new run folder, and never into an earlier run's. */
export async function requireRoomForReports(directory: string, openings: Record<string, RegExp>): Promise<void> {
  if (isRunFolder(directory))
    throw new InputError(`--out: ${directory} is a run folder, whose reports must be of its own trials`);
  return requireOnlyOwnReports(directory, openings);
}
