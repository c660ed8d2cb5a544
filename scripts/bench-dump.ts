// Times `predict` on generated dumps, with the heap capped so that garbage cannot pass for need.

import { rmSync, statSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../src/host/cleanup.ts";
import { makeScratch } from "../src/host/scratch.ts";
import { writeDump } from "./bench/dump.ts";
import { compile, timeCommand } from "./bench/time-command.ts";

const HEAP_MIB_BY_POD_COUNT = new Map([
  [5000, 400],
  [50_000, 1200],
]);

await using cleanup = new Cleanup();
const path = join(await makeScratch(tmpdir(), cleanup), "dump");
compile();

function time(label: string, heapMib: number): void {
  const words = ["predict", `--manifests=${path}`, "--node=node-7", "--node-memory=256Gi"];
  const { summary } = timeCommand(words, [`--max-old-space-size=${heapMib}`]);
  console.log(`${label}, ${Math.round(statSync(path).size / 1e6)} MB: ${summary}`);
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
