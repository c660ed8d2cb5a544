// Writes the table in examples/real-cluster as a dump and a file of usage, which hunt and audit read.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../src/host/paths.ts";

const directory = process.argv[2] ?? "runs/real-cluster";
const [, ...rows] = readFileSync(packagePath("examples/real-cluster/pods.csv"), "utf8").trim().split("\n");
const nodes = new Map<string, object>();
const samples: string[] = [];
const pods = rows.map((row, index) => {
  const [node, memory, qos, request, limit, usage] = row.split(",");
  const [nodeName, name] = [`node-${node}`, `pod-${index + 1}`];
  nodes.set(nodeName, { kind: "Node", metadata: { name: nodeName }, status: { capacity: { memory } } });
  const values = { memory_rss: usage, memory_mapped_file: 0, memory_working_set_bytes: usage, processes: 1 };
  for (const [metric, value] of Object.entries(values))
    samples.push(`container_${metric}{namespace="default",pod="${name}",container="app"} ${value}\n`);
  // The amounts of CPU only keep the QoS class.
  const requests = { memory: request || undefined, cpu: qos === "BestEffort" ? undefined : "10m" };
  const limits = { memory: limit || undefined, cpu: qos === "Guaranteed" ? "10m" : undefined };
  return {
    kind: "Pod",
    metadata: { name },
    spec: { nodeName, containers: [{ name: "app", resources: { requests, limits } }] },
  };
});
mkdirSync(directory, { recursive: true });
writeFileSync(join(directory, "cluster.json"), JSON.stringify({ kind: "List", items: [...nodes.values(), ...pods] }));
writeFileSync(join(directory, "usage.prom"), samples.join(""));
console.log(`Wrote cluster.json and usage.prom to ${directory}`);
