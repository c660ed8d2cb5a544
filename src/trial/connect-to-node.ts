import type { TestNode } from "../provider/provider.ts";
import { connectToKernel } from "./kernel/connect.ts";
import type { NodeConnection } from "./node-connection.ts";

export async function connectToNode(node: TestNode): Promise<NodeConnection> {
  // The Kubernetes client is slow to load.
  return "kubeConfig" in node
    ? (await import("./kubernetes/connect.ts")).connectToKubernetes(node)
    : connectToKernel(node);
}
