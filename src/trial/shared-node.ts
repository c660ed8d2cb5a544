import { MachineError } from "../errors.ts";
import { waitFor } from "../host/wait.ts";
import type { NodeFacts } from "../model/evidence.ts";
import type { Plan } from "../model/plan.ts";
import { formatBytes, KiB } from "../model/quantity.ts";
import { SPARED_BYTES } from "../model/testbed.ts";
import type { Helper } from "./helper.ts";
import type { Session } from "./session.ts";

const REMOVAL_SECONDS = 300;

/** Prepares a node that lives in a container, on somebody else's kernel. Returns what is to know of that kernel. */
export async function settleSharedNode(
  session: Omit<Session, "facts" | typeof Symbol.dispose>,
): Promise<Partial<NodeFacts>> {
  const { node, api, helper, podsCgroup, signal } = session;
  if (!("containerId" in node.housing)) return {};
  // Protecting them is not enough: one that starts in mid-squeeze would outscore the workload.
  await waitFor(
    "the cluster's own Deployments to go",
    { seconds: REMOVAL_SECONDS, signal },
    async () => (await api.deleteDeployments()) === 0,
  );
  // Near the pods' limit the kernel would page their programs out and in again for minutes.
  const inPods = (await helper.listProcesses()).filter(({ cgroup }) => cgroup.startsWith(podsCgroup));
  for (const { pid } of inPods) await helper.pinProgram(pid);
  return { containerId: node.housing.containerId, swapBytes: await readMemoryFigure(helper, "SwapTotal") };
}

/** Others may have taken the engine's memory since it was probed. */
export async function requireRoomOnSharedKernel({ node, helper }: Session, { footprintBytes }: Plan): Promise<void> {
  if (!("containerId" in node.housing)) return;
  const availableBytes = await readMemoryFigure(helper, "MemAvailable");
  if (availableBytes < footprintBytes + SPARED_BYTES) {
    throw new MachineError(
      `the engine has only ${formatBytes(availableBytes)} available, too little to load the workload`,
    );
  }
}

async function readMemoryFigure(helper: Helper, name: string): Promise<number> {
  return Number(new RegExp(`^${name}: +(\\d+)`, "m").exec(await helper.readFile("/proc/meminfo"))?.[1] ?? 0) * KiB;
}
