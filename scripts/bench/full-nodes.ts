import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { GiB, MiB } from "../../src/util/quantity.ts";

const SAMPLE = /^container_(memory_rss|processes)\{container="(.+?)",namespace=".+?",pod="(.+?)"\} (\d+)$/gm;

/** A 1Ti node whose pods have requests of 1Gi to 8Gi, and use from half of that to nearly twice as much. */
export async function writeFullNode(directory: string, podCount: number): Promise<string> {
  const pods = Array.from({ length: podCount }, (_, index) => {
    const requestBytes = (1 + (index % 8)) * GiB;
    return {
      name: `pod-${index}`,
      requestBytes,
      usageBytes: (requestBytes * (2 + (index % 6))) / 4 + 16 * index * MiB,
    };
  });
  return writeWorkload(join(directory, `${podCount}-pods.json`), {
    node: { memory: "1Ti" },
    pods: pods.map(({ name, requestBytes }) => ({
      metadata: { name },
      spec: { containers: [{ name: "app", resources: { requests: { memory: requestBytes } } }] },
    })),
    usage: Object.fromEntries(pods.map(({ name, usageBytes }) => [`${name}/app`, usageBytes])),
  });
}

/** One node of a folder with `cluster.json` and `cadvisor.prom`, with its process counts. */
export async function writeNodeOfDump(directory: string, dump: string, nodeName: string): Promise<string> {
  const manifests = join(dump, "cluster.json");
  const { items } = JSON.parse(await readFile(manifests, "utf8")) as {
    items: { metadata: { name: string }; spec?: { nodeName?: string } }[];
  };
  const onNode = new Set(items.filter(({ spec }) => spec?.nodeName === nodeName).map(({ metadata }) => metadata.name));
  const usage: Record<string, Record<string, number>> = {};
  for (const [, metric, container, pod = "", value] of (await readFile(join(dump, "cadvisor.prom"), "utf8")).matchAll(
    SAMPLE,
  )) {
    const id = `${pod}/${container}`;
    if (onNode.has(pod)) usage[id] = { ...usage[id], [metric === "processes" ? "processes" : "memory"]: Number(value) };
  }
  return writeWorkload(join(directory, `${nodeName}.json`), { manifests: [manifests], domain: "node", usage });
}

async function writeWorkload(path: string, fields: object): Promise<string> {
  await writeFile(path, JSON.stringify(fields));
  return path;
}
