import { existsSync } from "node:fs";
import { mkdir, open, rm, rmdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Cleanup } from "./cleanup.ts";

/** Never replaces a file. If the write fails, the partial file is removed. */
export async function writeNewFile(path: string, text: string): Promise<void> {
  const file = await open(path, "wx");
  try {
    await file.writeFile(text).finally(() => file.close());
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}

/** Never replaces a file. If any write fails, the files and folders that this call created are removed. */
export async function writeNewFiles(directory: string, files: Iterable<[name: string, text: string]>): Promise<void> {
  await using undo = new Cleanup();
  for (const folder of missingFolders(directory)) undo.defer(() => rmdir(folder).catch(() => {}));
  await mkdir(directory, { recursive: true });
  for (const [name, text] of files) {
    const path = join(directory, name);
    await writeNewFile(path, text);
    undo.defer(() => rm(path, { force: true }));
  }
  // Every write succeeded, so the removals are dropped.
  undo.move();
}

/** The outermost folder comes first. A path with `..` can reach an existing folder through a missing one, so it is left out. */
function missingFolders(path: string): string[] {
  if (existsSync(path) || dirname(path) === path) return [];
  return [...missingFolders(dirname(path)), ...(existsSync(join(path)) ? [] : [path])];
}
