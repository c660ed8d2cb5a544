import { once } from "node:events";
import { get, type RequestOptions } from "node:https";
import { json } from "node:stream/consumers";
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

/** By the pod's name in the cluster. */
export async function readKubeletWorkingSets({
  node,
  api,
  signal,
}: KubernetesConnection): Promise<Map<string, number | undefined>> {
  const port = (await api.readNode(node.name)).status?.daemonEndpoints?.kubeletEndpoint?.Port;
  // A guest's kubelet is on loopback, to which the API server will not proxy.
  const kubelet = node.container
    ? `${node.kubeConfig.getCurrentCluster()?.server}/api/v1/nodes/${node.name}/proxy`
    : `https://${node.name}:${port}`;
  const credentials: RequestOptions = {};
  await node.kubeConfig.applyToHTTPSOptions(credentials);
  const [response] = await once(
    get(`${kubelet}/stats/summary?only_cpu_and_memory=true`, { ...credentials, signal }),
    "response",
  );
  const { pods } = summarySchema.parse(await json(response));
  return new Map(pods?.map(({ podRef, memory }) => [podRef.name, memory?.workingSetBytes]));
}
