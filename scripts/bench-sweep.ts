// Times maps of 100 by 100 under the default formulas, through the compiled command and with its start-up.
// Arguments are those of another sweep to time in their place.
import { execFileSync } from "node:child_process";
import { packagePath } from "../src/host/paths.ts";

const MAPS = [
  ["orchestrator-executor", "--vary", "job/executor.processes=1..100", "--vary", "node.memory=4Gi..4Ti"],
  ["collapse-999", "--vary", "small/app.usage=10Mi..8Gi", "--vary", "node.memory=2Gi..4Ti"],
  ["big-leak", "--vary", "leaky/app.request=1Gi..64Gi", "--vary", "leaky/app.usage=1Gi..512Gi"],
];
const REPEATS = 3;

execFileSync(packagePath("node_modules/.bin/tsc"), ["--noCheck"], { cwd: packagePath(), stdio: "inherit" });
const given = process.argv.slice(2);
for (const words of given.length > 0 ? [given] : MAPS) {
  let flipCount = 0;
  const seconds = Array.from({ length: REPEATS }, () => {
    const start = performance.now();
    const json = execFileSync(process.execPath, [packagePath("dist/cli/main.js"), "sweep", ...words, "--json"], {
      encoding: "utf8",
      maxBuffer: Number.POSITIVE_INFINITY,
    });
    const taken = (performance.now() - start) / 1000;
    flipCount = JSON.parse(json).flips.length;
    return taken;
  });
  console.log(`${words.join(" ")}: ${flipCount} flips in ${Math.max(...seconds).toFixed(2)} s at the slowest`);
}
