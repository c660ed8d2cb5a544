import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Context } from "../util/progress.ts";
import { Cleanup } from "./cleanup.ts";
import { cacheDirectory } from "./paths.ts";
import { makeScratch, removeTree } from "./scratch.ts";

export interface BuildSite {
  /** The folder that becomes the cached part. */
  output: string;
  /** A scratch folder, which is removed after the build. */
  work: string;
  signal: AbortSignal;
}

/** Something that is built once and kept in the user's cache folder. */
export interface Part {
  name: string;
  /** The step's name while it is built. */
  activity: string;
  /** If any of these settings changes, the part is built again. */
  settings: unknown;
  sources: string[];
  build(site: BuildSite): Promise<void>;
}

export function fingerprint(settings: unknown, sources: readonly string[]): string {
  const hash = createHash("sha256").update(JSON.stringify(settings));
  for (const source of sources) hash.update(readFileSync(source));
  return hash.digest("hex").slice(0, 12);
}

export function partDirectory({ name, settings, sources }: Part): string {
  return join(cacheDirectory(), `${name}-${fingerprint(settings, sources)}`);
}

const CONTENTS_FILE = ".contents";

/** Names, sizes and times show a lost or rewritten file without reading hundreds of megabytes. */
function listContents(directory: string): string {
  return readdirSync(directory)
    .filter((name) => name !== CONTENTS_FILE)
    .sort()
    .map((name) => {
      const found = lstatSync(join(directory, name));
      return found.isFile() ? `${name} ${found.size} ${Math.floor(found.mtimeMs / 1000)}\n` : `${name}\n`;
    })
    .join("");
}

/** A damaged part counts as not built. */
export function isBuilt(part: Part): boolean {
  const directory = partDirectory(part);
  const record = join(directory, CONTENTS_FILE);
  return existsSync(record) && readFileSync(record, "utf8") === listContents(directory);
}

/**
 * Returns the part's folder. One rename puts the folder in place, so an interrupted or concurrent build is never
 * visible.
 */
export async function ensureBuilt(part: Part, { progress, signal }: Context): Promise<string> {
  const directory = partDirectory(part);
  if (isBuilt(part)) return directory;
  const isDamaged = existsSync(directory);
  await using cleanup = new Cleanup();
  const scratch = await makeScratch(cacheDirectory(), cleanup);
  const [output, work] = [join(scratch, "output"), join(scratch, "work")];
  await Promise.all([mkdir(output), mkdir(work)]);
  await progress.step(part.activity, () => part.build({ output, work, signal }));
  await writeFile(join(output, CONTENTS_FILE), listContents(output));
  if (isDamaged && !isBuilt(part)) await removeTree(directory);
  await rename(output, directory).catch((error: unknown) => {
    if (!isBuilt(part)) throw error;
  });
  return directory;
}

export function removePart(part: Part): Promise<void> {
  return removeTree(partDirectory(part));
}
