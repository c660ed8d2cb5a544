import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import type { BuildSite } from "./cache.ts";
import { findProgram, runProgram } from "./programs.ts";

export function findConda(): string | undefined {
  return ["micromamba", "mamba", "conda"].map(findProgram).find((path) => path !== undefined);
}

/** Takes programs out of conda-forge packages. They must need nothing else from their environment. */
export async function fetchFromConda(
  conda: string,
  packages: string[],
  programs: string[],
  site: BuildSite,
): Promise<void> {
  const prefix = join(site.work, "environment");
  await runProgram(
    [
      conda,
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      "--override-channels",
      "--channel",
      "conda-forge",
      ...packages,
    ],
    { signal: site.signal },
  );
  for (const program of programs) await copyFile(join(prefix, "bin", program), join(site.output, program));
}
