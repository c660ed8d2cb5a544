import { once } from "node:events";
import { Agent, get, type RequestOptions } from "node:https";
import { text } from "node:stream/consumers";
import { z } from "zod";
import type { KubernetesConnection } from "../node-connection.ts";

const summarySchema = z.object({
  pods: z
    .array(
      z.object({
        podRef: z.object({ name: z.string() }),
        memory: z.object({ workingSetBytes: z.number().optional() }).optional(),
      }),
    )
    .nullable(),
});

/** Returns a function that reads one of the kubelet's own endpoints. */
export async function openKubelet(
  { node, api }: KubernetesConnection,
  signal: AbortSignal,
): Promise<(path: string) => Promise<string>> {
  const port = (await api.readNode(node.name)).status?.daemonEndpoints?.kubeletEndpoint?.Port;
  // A guest's kubelet is on loopback, to which the API server will not proxy.
  const kubelet = node.container
    ? `${node.kubeConfig.getCurrentCluster()?.server}/api/v1/nodes/${node.name}/proxy`
    : `https://${node.name}:${port}`;
  const credentials: RequestOptions = {};
  await node.kubeConfig.applyToHTTPSOptions(credentials);
  // A new TLS handshake for each question would cost an emulated kubelet much of its CPU.
  const agent = new Agent({ keepAlive: true });
  return async (path) => text((await once(get(kubelet + path, { ...credentials, agent, signal }), "response"))[0]);
}

/** By the pod's name in the cluster. */
export async function readKubeletWorkingSets(
  connection: KubernetesConnection,
): Promise<Map<string, number | undefined>> {
  const ask = await openKubelet(connection, connection.signal);
  const { pods } = summarySchema.parse(JSON.parse(await ask("/stats/summary?only_cpu_and_memory=true")));
  return new Map(pods?.map(({ podRef, memory }) => [podRef.name, memory?.workingSetBytes]));
}
