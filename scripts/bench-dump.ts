// Times `predict` on generated dumps, with the heap capped so that garbage cannot pass for need.

import { spawnSync } from "node:child_process";
import { rmSync, statSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../src/host/cleanup.ts";
import { packagePath } from "../src/host/paths.ts";
import { makeScratch } from "../src/host/scratch.ts";
import { writeDump } from "./bench/dump.ts";

const HEAP_MIB_BY_POD_COUNT = new Map([
  [5000, 400],
  [50_000, 1200],
]);
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

await using cleanup = new Cleanup();
const path = join(await makeScratch(tmpdir(), cleanup), "dump");
spawnSync(packagePath("node_modules/.bin/tsc"), { cwd: packagePath(), stdio: "inherit" });

function time(label: string, heapMib: number): void {
  const words = ["predict", `--manifests=${path}`, "--node=node-7", "--node-memory=256Gi"];
  const options = [`--max-old-space-size=${heapMib}`, `--import=${PRINT_PEAK}`];
  const startedAt = performance.now();
  const { status, stderr } = spawnSync(process.execPath, [...options, packagePath("dist/cli/main.js"), ...words], {
    encoding: "utf8",
  });
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  const peakMib = Math.round(Number(/^peak (\d+)/m.exec(stderr)?.[1]) / 1024);
  console.log(`${label}, ${Math.round(statSync(path).size / 1e6)} MB: ${seconds} s, ${peakMib} MiB, exit ${status}`);
}

for (const [podCount, heapMib] of HEAP_MIB_BY_POD_COUNT) {
  for (const format of ["yaml", "json"] as const) {
    await writeDump(path, podCount, format);
    time(`${podCount} pods as ${format}`, heapMib);
  }
  truncateSync(path, statSync(path).size - 100);
  time(`${podCount} pods as json, cut short`, heapMib);
  rmSync(path);
}
