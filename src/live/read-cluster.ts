import { fieldAt } from "../input/field.ts";
import type { ManifestObject } from "../manifests/manifest-objects.ts";
import { nameSchema } from "../manifests/pod-schema.ts";
import type { UsageFile } from "../manifests/usage/usage-file.ts";
import { InputError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { plural } from "../util/text.ts";
import { type ApiServer, connectToApiServer, listObjects } from "./api-server.ts";
import { readClusterUsage } from "./cluster-usage.ts";
import { readCollectorLogs } from "./collector-logs.ts";

export interface LiveOptions {
  context?: string;
  kubeconfig?: string;
  /** Only this node. */
  node?: string;
}

const NODES = { kind: "Node", path: "/api/v1/nodes", subject: "nodes" };
const PODS = { kind: "Pod", path: "/api/v1/pods", subject: "pods" };

/** `source` is "context NAME". `objects` has the Nodes and the Pods. */
export async function readLiveCluster(
  options: LiveOptions & { withTables: boolean; withMetrics: boolean },
  context: Context,
): Promise<{ source: string; objects: ManifestObject[]; usage: UsageFile[] }> {
  const node = fieldAt("--node", options.node, ["the name"]).parse(nameSchema.optional());
  await using api = await connectToApiServer(options, context.signal);
  const objects = await readNodesAndPods(api, node, context);
  const pods = objects.filter(({ kind }) => kind === "Pod").map(({ field }) => field);
  const tables = await readCollectorLogs(api, options.withTables ? pods : [], context);
  const metrics = options.withMetrics ? await readClusterUsage(api, pods, tables.nodes, context) : [];
  return { source: api.source, objects, usage: [...tables.files, ...metrics] };
}

function readNodesAndPods(api: ApiServer, node: string | undefined, { progress }: Context): Promise<ManifestObject[]> {
  const { name } = api.client.server;
  return progress.step(`Read ${name}`, async (step) => {
    const nodes = await listObjects(api, { ...NODES, fieldSelector: node && `metadata.name=${node}` }, step);
    if (nodes.length === 0)
      throw new InputError(
        `${name}: ${node ? `it has no node ${node}` : "it has no nodes. Is this the right context?"}`,
      );
    const pods = await listObjects(api, { ...PODS, fieldSelector: node && `spec.nodeName=${node}` }, step);
    if (pods.length === 0)
      throw new InputError(`${name}: it has no pods${node ? ` on node ${node}` : ""}, so there is nothing to audit`);
    step.conclude(`${plural(nodes.length, "node")}, ${plural(pods.length, "pod")}`);
    return [...nodes.map((field) => ({ kind: "Node", field })), ...pods.map((field) => ({ kind: "Pod", field }))];
  });
}
