import { posix } from "node:path";
import { waitFor } from "../host/wait.ts";
import { SPARED_BYTES } from "../plan/capabilities.ts";
import type { Plan } from "../plan/plan.ts";
import type { NodeFacts } from "../record/evidence.ts";
import { MachineError } from "../util/errors.ts";
import { formatBytes } from "../util/quantity.ts";
import type { KubernetesConnection, NodeConnection } from "./node-connection.ts";
import type { TrialContext } from "./trial-context.ts";

const REMOVAL_SECONDS = 300;

/** Prepares a node that lives in a container, on somebody else's kernel. Returns what is to know of that kernel. */
export async function settleSharedNode(
  connection: Pick<KubernetesConnection, "node" | "api" | "helper" | "podsCgroup" | "signal">,
): Promise<Partial<NodeFacts>> {
  const { node, api, helper, podsCgroup, signal } = connection;
  if (!node.container) return {};
  // Protecting them is not enough: one that starts during the squeeze would outrank the workload.
  await waitFor(
    "the cluster's own Deployments to go",
    { seconds: REMOVAL_SECONDS, signal },
    async () => (await api.deleteDeployments()) === 0,
  );
  // Near the pods' limit the kernel would page their programs out and in again for minutes.
  const inPods = (await helper.listProcesses()).filter(({ cgroup }) => cgroup.startsWith(podsCgroup));
  for (const { pid } of inPods) await helper.pinProgram(pid);
  return { containerId: node.container.id, swapBytes: await helper.readMemoryFigure("SwapTotal") };
}

/** Others may have taken the engine's memory since it was probed. */
export async function requireRoomOnSharedKernel(
  { node, helper }: NodeConnection,
  { footprintBytes }: Plan,
): Promise<void> {
  if (!node.container) return;
  const availableBytes = await helper.readMemoryFigure("MemAvailable");
  if (availableBytes < footprintBytes + SPARED_BYTES) {
    throw new MachineError(
      `the engine has only ${formatBytes(availableBytes)} available, too little to load the workload`,
    );
  }
}

/** The kernel adds the swap that a cgroup may use to its total. A pod of one container has that container's limit. */
export async function forbidSwap({ connection: { helper, facts }, processes }: TrialContext): Promise<void> {
  if (!facts.swapBytes) return;
  const cgroups = new Set(processes.flatMap(({ cgroup }) => [cgroup, posix.dirname(cgroup)]));
  await Promise.all([...cgroups].map((cgroup) => helper.writeCgroupFile(cgroup, "memory.swap.max", 0)));
}
