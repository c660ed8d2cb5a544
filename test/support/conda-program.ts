import { join } from "node:path";
import { ensureBuilt } from "../../src/host/cache.ts";
import { fetchFromConda, findConda } from "../../src/host/conda.ts";
import { findProgram } from "../../src/host/programs.ts";
import { quietContext } from "./live-node.ts";

/** The path of a program from a conda-forge package, which is fetched into the cache, or with no conda from PATH. */
export async function findCondaProgram(program, packageSpec) {
  const conda = findConda();
  if (!conda) {
    const installed = findProgram(program);
    if (!installed) throw new Error(`this test needs micromamba, mamba or conda, or else ${program} on PATH`);
    return installed;
  }
  const part = {
    name: program,
    activity: `Fetch ${packageSpec} from conda-forge`,
    settings: [packageSpec],
    sources: [],
    build: (site) => fetchFromConda(conda, [packageSpec], [program], site),
  };
  return join(await ensureBuilt(part, quietContext), program);
}
