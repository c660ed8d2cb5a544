import { rename, rm, writeFile } from "node:fs/promises";

/** The file is either the old one or the whole new one, also on a full disk. */
export async function replaceFile(path: string, content: string): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await writeFile(partial, content);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
