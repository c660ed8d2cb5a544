import { readdirSync } from "node:fs";
import { packagePath } from "../host/paths.ts";

/** No registry can have this name, so nothing is ever pulled in its place. */
export const STRESS_REPOSITORY = "oomlab.invalid/stress";

export const STRESS_SOURCES: readonly string[] = readdirSync(packagePath("src/provider/stress"))
  .sort()
  .map((name) => packagePath("src/provider/stress", name));

/** Every node of true size has a tmpfs with huge pages here, and `stress/memory.c` looks for it at the pod's path. */
export const HUGE_TMPFS = { nodePath: "/run/oomlab-huge", podPath: "/huge" };
