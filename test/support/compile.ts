import { execFileSync } from "node:child_process";
import { packagePath } from "../../src/host/paths.ts";

/** The command is started dozens of times, and compiling its sources anew is most of each start. */
export default function setUp(project) {
  execFileSync(packagePath("node_modules/.bin/tsc"), ["--noCheck"], { cwd: packagePath(), stdio: "inherit" });
  project.provide("entryPoint", "dist/cli/main.js");
}
