// Times `audit` on made-up clusters whose pods are as large as a real dump's, and many of which are at risk.

import { createWriteStream, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { Cleanup } from "../src/host/cleanup.ts";
import { makeScratch } from "../src/host/scratch.ts";
import { GiB, MiB } from "../src/util/quantity.ts";
import { seededRandom } from "../src/util/random.ts";
import { podOf } from "./bench/dump.ts";
import { compile, timeCommand } from "./bench/time-command.ts";

const PODS_ON_A_NODE = 100;
const DAEMON_SETS = 5;
const REPLICAS = 10;

async function writeCluster(dump: string, usage: string, nodeCount: number): Promise<void> {
  const samples: string[] = [];
  const random = seededRandom(1);
  function* objects(): Generator<object> {
    for (let node = 0; node < nodeCount; node += 1) {
      const bytes = 256 * GiB * 2 ** (node % 3);
      const status = { capacity: { memory: bytes }, allocatable: { memory: bytes - 8 * GiB } };
      yield { kind: "Node", metadata: { name: `node-${node}` }, status };
      for (let place = 0; place < PODS_ON_A_NODE; place += 1) {
        const owner = place < DAEMON_SETS ? place : Math.floor((random() * nodeCount * PODS_ON_A_NODE) / REPLICAS);
        const ofOwner = seededRandom(owner);
        const pod = JSON.parse(JSON.stringify(podOf(`o${owner}-${node}-${place}`, `node-${node}`)));
        pod.metadata.ownerReferences[0].name = `o${owner}-7c5ddbdf54`;
        pod.spec.priority = ofOwner() < 0.3 ? 1000 : 0;
        for (const container of pod.spec.containers) {
          const request = Math.round(2 ** (5 + 6 * ofOwner())) * MiB;
          const limit = [undefined, request, 4 * request, 4 * request][Math.floor(4 * ofOwner())];
          container.resources = { requests: { cpu: "100m", memory: request }, limits: { memory: limit } };
          const labels = `{namespace="shop",pod="${pod.metadata.name}",container="${container.name}"}`;
          samples.push(...samplesOf(labels, Math.round(request * (0.4 + 0.6 * random())), ofOwner() < 0.2 ? 8 : 1));
        }
        yield pod;
      }
    }
  }
  function* parts(): Generator<string> {
    let separator = '{"kind": "List", "items": [\n';
    for (const object of objects()) {
      yield separator + JSON.stringify(object, null, 4);
      separator = ",\n";
    }
    yield "]}\n";
  }
  await pipeline(parts, createWriteStream(dump));
  writeFileSync(usage, samples.join(""));
}

function samplesOf(labels: string, bytes: number, processes: number): string[] {
  const values = { memory_rss: bytes, memory_mapped_file: 0, memory_working_set_bytes: bytes, processes };
  return Object.entries(values).map(([name, value]) => `container_${name}${labels} ${value}\n`);
}

/** One node on which every protected container is at risk. A fifth of the others are runaways, and the rest can burst. */
function writeCrowdedNode(dump: string, usage: string, podCount: number, containerCount: number): void {
  const samples: string[] = [];
  const podOn = (
    name: string,
    priority: number,
    count: number,
    limit: string | undefined,
    processes: number,
  ): object => {
    const containers = Array.from({ length: count }, (_, index) => {
      samples.push(
        ...samplesOf(
          `{namespace="shop",pod="${name}",container="c${index}"}`,
          (100 + (samples.length % 97)) * MiB,
          processes,
        ),
      );
      return { name: `c${index}`, resources: { requests: { memory: "200Mi" }, limits: { memory: limit } } };
    });
    return { kind: "Pod", metadata: { name, namespace: "shop" }, spec: { nodeName: "node", priority, containers } };
  };
  const items = [
    {
      kind: "Node",
      metadata: { name: "node" },
      status: { capacity: { memory: podCount * containerCount * 30 * GiB, cpu: 8 } },
    },
    ...Array.from({ length: podCount }, (_, index) => podOn(`app-${index}`, 1000, containerCount, "400Mi", 1)),
    ...Array.from({ length: Math.ceil(podCount / 4) }, (_, index) =>
      podOn(`job-${index}`, 0, 1, index % 5 ? "200Gi" : undefined, 8),
    ),
  ];
  writeFileSync(dump, JSON.stringify({ kind: "List", items }));
  writeFileSync(usage, samples.join(""));
}

await using cleanup = new Cleanup();
const directory = await makeScratch(tmpdir(), cleanup);
const [dump, usage] = [join(directory, "dump.json"), join(directory, "usage.prom")];
compile();
function time(title: string): void {
  const words = ["audit", "--manifests", dump, "--usage", usage, "--out", join(directory, "reports")];
  const { summary, stdout, stderr } = timeCommand(words);
  console.log(`${title}, ${Math.round(statSync(dump).size / 1e6)} MB: ${summary}. ${stdout.split("\n")[0]}`);
  console.log(stderr.match(/^done .*/gm)?.join("\n"));
}
// Each argument is a number of nodes, or "crowded".
for (const choice of process.argv.length > 2 ? process.argv.slice(2) : ["50", "500", "crowded"]) {
  if (choice !== "crowded") {
    await writeCluster(dump, usage, Number(choice));
    time(`${choice} nodes`);
    continue;
  }
  for (const [podCount, containerCount] of [
    [200, 1],
    [2000, 1],
    [1, 100],
    [1, 1000],
    [1, 10_000],
  ] as const) {
    writeCrowdedNode(dump, usage, podCount, containerCount);
    time(`One node with ${podCount} × ${containerCount} containers at risk`);
  }
}
