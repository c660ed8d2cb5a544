import { join } from "node:path";
import type { HostPackage } from "../../host/apt.ts";
import type { Part } from "../../host/cache.ts";
import { packagePath } from "../../host/paths.ts";
import { runProgram } from "../../host/programs.ts";
import { STRESS_SOURCES } from "../stress-program.ts";

export const COMPILER_PACKAGES: HostPackage[] = [
  { name: "gcc", provides: "gcc" },
  { name: "libc6-dev", provides: "/usr/include/stdio.h" },
];

const FLAGS = ["-static", "-O2", "-s", "-Wall", "-Wextra"];
const TETHER_SOURCE = packagePath("src/cluster/vm/tether.c");

/** `stress` for the pods and `tether` for the host. */
export const cPrograms: Part = {
  name: "c-programs",
  activity: "Compile the stress program",
  settings: FLAGS,
  sources: [...STRESS_SOURCES, TETHER_SOURCE],
  async build({ output, signal }) {
    const units = STRESS_SOURCES.filter((path) => path.endsWith(".c"));
    await runProgram(["gcc", ...FLAGS, "-o", join(output, "stress"), ...units], { signal });
    await runProgram(["gcc", ...FLAGS, "-o", join(output, "tether"), TETHER_SOURCE], { signal });
  },
};
