import { existsSync } from "node:fs";
import { lstat, mkdir, mkdtemp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Cleanup } from "./cleanup.ts";

const SCRATCH_NAME = /^oomlab-scratch-(\d+)-[A-Za-z0-9]{6}$/;

/**
 * Creates a folder that only this user can enter. Its name has this process's id, so that a killed run's folder can be
 * found.
 */
export async function makeScratch(parent: string, cleanup: Cleanup): Promise<string> {
  await mkdir(parent, { recursive: true });
  const directory = await mkdtemp(join(parent, `oomlab-scratch-${process.pid}-`));
  cleanup.defer(() => removeTree(directory));
  return directory;
}

/** Removes this user's scratch folders whose process is gone, and returns their paths. */
export async function removeAbandonedScratch(parent: string): Promise<string[]> {
  const removed: string[] = [];
  for (const name of existsSync(parent) ? await readdir(parent) : []) {
    const owner = SCRATCH_NAME.exec(name)?.[1];
    if (!owner || isRunning(Number(owner))) continue;
    const path = join(parent, name);
    const found = await lstat(path).catch(() => undefined);
    if (!found?.isDirectory() || found.uid !== process.getuid?.()) continue;
    await removeTree(path);
    removed.push(path);
  }
  return removed;
}

export function removeTree(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
