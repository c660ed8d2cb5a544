import { join } from "node:path";
import type { HostPackage } from "../../host/apt.ts";
import { packagePath } from "../../host/paths.ts";
import { runProgram } from "../../host/programs.ts";
import { STRESS_SOURCES } from "../stress-program.ts";
import type { Recipe } from "./recipes.ts";

export const COMPILER_PACKAGES: HostPackage[] = [
  { name: "gcc", provides: "gcc" },
  { name: "libc6-dev", provides: "/usr/include/stdio.h" },
];

const FLAGS = ["-O2", "-s", "-Wall", "-Wextra"];
const DIE_WITH_PARENT_SOURCE = packagePath("src/provider/guest/die-with-parent.c");
const LOW_MEMORY_SOURCE = packagePath("src/provider/guest/low-memory.c");

export const LOW_MEMORY_LIBRARY = "low-memory.so";

/** `stress` for the pods, and `die-with-parent` and QEMU's library for the host. */
export const cPrograms: Recipe = {
  needs: COMPILER_PACKAGES,
  name: "c-programs",
  activity: "Compile the stress program",
  settings: FLAGS,
  sources: [...STRESS_SOURCES, DIE_WITH_PARENT_SOURCE, LOW_MEMORY_SOURCE],
  async build({ output, signal }) {
    const compile = (name: string, words: string[]): Promise<unknown> =>
      runProgram(["gcc", ...FLAGS, "-o", join(output, name), ...words], { signal });
    await compile("stress", ["-static", ...STRESS_SOURCES.filter((path) => path.endsWith(".c"))]);
    await compile("die-with-parent", ["-static", DIE_WITH_PARENT_SOURCE]);
    await compile(LOW_MEMORY_LIBRARY, ["-shared", "-fPIC", "-pthread", LOW_MEMORY_SOURCE]);
  },
};
