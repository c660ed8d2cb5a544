// Times `predict` on generated dumps, with the heap capped so that garbage cannot pass for need.
// It first times `audit` on large files of usage. With the argument `usage`, it stops there.

import { rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../src/host/cleanup.ts";
import { makeScratch } from "../src/host/scratch.ts";
import { writeDump } from "./bench/dump.ts";
import { compile, timeCommand } from "./bench/time-command.ts";
import { writeUsage } from "./bench/usage.ts";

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

const spec = { nodeName: "n1", priority: 1, containers: [{ name: "app" }] };
writeFileSync(path, JSON.stringify({ kind: "Pod", metadata: { name: "web-0", namespace: "shop" }, spec }));
for (const format of ["range query", "text"] as const) {
  for (const megabytes of [100, 250]) {
    await writeUsage(`${path}.usage`, format, megabytes * 1e6);
    const { summary } = timeCommand(["audit", `--manifests=${path}`, `--usage=${path}.usage`, "--node-memory=256Gi"]);
    console.log(`Prometheus ${format}, ${megabytes} MB: ${summary}`);
  }
}

for (const [podCount, heapMib] of process.argv.includes("usage") ? [] : HEAP_MIB_BY_POD_COUNT) {
  for (const format of ["yaml", "json"] as const) {
    await writeDump(path, podCount, format);
    time(`${podCount} pods as ${format}`, heapMib);
  }
  truncateSync(path, statSync(path).size - 100);
  time(`${podCount} pods as json, cut short`, heapMib);
  rmSync(path);
}
