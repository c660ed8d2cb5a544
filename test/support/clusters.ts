import { stringify } from "yaml";
import { audit } from "../../src/index.ts";
import { parseBytes } from "../../src/util/quantity.ts";
import { temporaryFile } from "./cli.ts";
import { container } from "./workloads.ts";

export function nodeObject(name, memory = "1Ti", more = {}) {
  return { apiVersion: "v1", kind: "Node", metadata: { name }, status: { capacity: { memory }, ...more } };
}

/** A running pod of the Deployment that its name starts with. `used` is by container: a size, a size and a count, or figures by name. */
export function runningPod(name, containers, used, { namespace = "jobs", labels, annotations, owner, ...spec } = {}) {
  const ownerReferences = [owner ?? { kind: "ReplicaSet", name: `${name.replace(/-\d+$/, "")}-5c7b9d6f48` }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, uid: `${namespace}-${name}`, labels, annotations, ownerReferences },
    spec: { nodeName: "big", containers, ...spec },
    status: { phase: "Running" },
    used,
  };
}

export const scheduler = (more = {}, used = ["800Mi", 1]) =>
  runningPod("scheduler-0", [container("app", "1Gi", "1Gi")], { app: used }, more);

export const worker = (index = 0, { limit, used = ["4Gi", 16], ...more } = {}) =>
  runningPod(`worker-${index}`, [container("app", "1Gi", limit)], { app: used }, more);

export function deployment(name, containers, { namespace = "jobs", replicas = 1, ...spec } = {}) {
  const template = { spec: { containers, ...spec } };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name, namespace }, spec: { replicas, template } };
}

const METRICS = {
  rss: "container_memory_rss",
  mappedFile: "container_memory_mapped_file",
  workingSet: "container_memory_working_set_bytes",
  swap: "container_memory_swap",
  processes: "container_processes",
};

/** The options that name a dump of these objects, and a file of their usage. */
export function clusterFiles(objects) {
  const samples = objects
    .flatMap(({ metadata: { name, namespace }, used = {} }) =>
      Object.entries(used).flatMap(([containerName, figures]) => {
        const [size, processes] = [figures].flat();
        const bytes = typeof size === "string" ? parseBytes(size) : undefined;
        const all =
          typeof size === "object" ? size : { rss: bytes, mappedFile: bytes && 0, workingSet: bytes, processes };
        const labels = `{namespace="${namespace}",pod="${name}",container="${containerName}"}`;
        return Object.entries(all).map(
          ([figure, value]) => value !== undefined && `${METRICS[figure]}${labels} ${value}`,
        );
      }),
    )
    .filter(Boolean);
  const items = objects.map(({ used: _, ...object }) => object);
  return {
    manifests: [temporaryFile("cluster.json", JSON.stringify({ kind: "List", items }))],
    usage: samples.length > 0 ? [temporaryFile("usage.prom", `${samples.join("\n")}\n`)] : [],
  };
}

export function renderedFile(...objects) {
  return temporaryFile("rendered.yaml", objects.map((object) => stringify(object)).join("---\n"));
}

/** On one node of 1Ti, unless the objects have a Node. `manifests` and `usage` are added to the cluster's own. */
export function auditOf(objects, { manifests = [], usage = [], ...options } = {}) {
  const files = clusterFiles(objects.some(({ kind }) => kind === "Node") ? objects : [nodeObject("big"), ...objects]);
  return audit({ manifests: [...files.manifests, ...manifests], usage: [...files.usage, ...usage], ...options });
}

export const pairsOf = ({ findings }) => findings.map(({ container: id, runaway }) => `${id} < ${runaway}`);
