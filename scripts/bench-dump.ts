// Times `predict` on generated dumps, with the heap capped so that garbage cannot pass for need.
// It first times `audit` on process tables, and then on large files of metrics. The argument `tables` or `usage` stops it after those.

import { rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../src/host/cleanup.ts";
import { makeScratch } from "../src/host/scratch.ts";
import { writeDump } from "./bench/dump.ts";
import { writeTables } from "./bench/process-tables.ts";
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

for (const nodeCount of [50, 500]) {
  for (const form of ["ps", "collect"] as const) {
    await writeTables(path, `${path}.usage`, nodeCount, form);
    const { summary } = timeCommand(["audit", `--manifests=${path}`, `--usage=${path}.usage`]);
    console.log(`${nodeCount} tables from ${form}, ${Math.round(statSync(`${path}.usage`).size / 1e6)} MB: ${summary}`);
  }
}
const isAfterTables = !process.argv.includes("tables");

const spec = { nodeName: "n1", priority: 1, containers: [{ name: "app" }] };
writeFileSync(path, JSON.stringify({ kind: "Pod", metadata: { name: "web-0", namespace: "shop" }, spec }));
for (const format of isAfterTables ? (["range query", "text"] as const) : []) {
  for (const megabytes of [100, 250]) {
    await writeUsage(`${path}.usage`, format, megabytes * 1e6);
    const { summary } = timeCommand(["audit", `--manifests=${path}`, `--usage=${path}.usage`, "--node-memory=256Gi"]);
    console.log(`Prometheus ${format}, ${megabytes} MB: ${summary}`);
  }
}

for (const [podCount, heapMib] of !isAfterTables || process.argv.includes("usage") ? [] : HEAP_MIB_BY_POD_COUNT) {
  for (const format of ["yaml", "json"] as const) {
    await writeDump(path, podCount, format);
    time(`${podCount} pods as ${format}`, heapMib);
  }
  truncateSync(path, statSync(path).size - 100);
  time(`${podCount} pods as json, cut short`, heapMib);
  rmSync(path);
}
