import { existsSync } from "node:fs";
import { cacheDirectory } from "../../host/paths.ts";
import { removeTree } from "../../host/scratch.ts";
import { findEngine, UnfitEngineError } from "../../provider/kind/engine.ts";
import { restoreSysctlsWithAnyImage } from "../../provider/kind/engine-sysctls.ts";
import { removeAbandoned } from "../../provider/kind/ownership.ts";
import { removeStressImages } from "../../provider/kind/stress-image.ts";
import { removeLeftovers } from "../../run/leftovers.ts";
import { visible } from "../../util/text.ts";
import { interruptibleContext } from "../interruption.ts";

export async function clean(options: { cache?: boolean }): Promise<void> {
  const { progress, signal } = interruptibleContext();
  const removed = await removeLeftovers();
  const restored: string[] = [];
  if (options.cache && existsSync(cacheDirectory())) {
    await removeTree(cacheDirectory());
    removed.push(cacheDirectory());
  }
  try {
    const engine = await findEngine(signal);
    removed.push(...(await removeAbandoned(engine)));
    restored.push(...(await restoreSysctlsWithAnyImage(engine, { progress, signal })));
    if (options.cache) removed.push(...(await removeStressImages(engine, signal)));
  } catch (error) {
    if (!(error instanceof UnfitEngineError)) throw error;
    progress.say(`Did not look for kind nodes: ${error.state}`);
  }
  const lines = [...removed.map((name) => `Removed ${visible(name)}`), ...restored.map((name) => `Restored ${name}`)];
  process.stdout.write(`${lines.join("\n") || "Found nothing to remove."}\n`);
}
