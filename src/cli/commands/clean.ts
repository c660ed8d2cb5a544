import { existsSync } from "node:fs";
import { cacheDirectory } from "../../host/paths.ts";
import { removeTree } from "../../host/scratch.ts";
import { visible } from "../../report/text.ts";
import { removeLeftovers } from "../../run/leftovers.ts";

export async function clean(options: { cache?: boolean }): Promise<void> {
  const removed = await removeLeftovers();
  if (options.cache && existsSync(cacheDirectory())) {
    await removeTree(cacheDirectory());
    removed.push(cacheDirectory());
  }
  process.stdout.write(removed.map((name) => `Removed ${visible(name)}\n`).join("") || "Nothing was left behind.\n");
}
