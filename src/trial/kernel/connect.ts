import { setMaxListeners } from "node:events";
import type { KernelNode } from "../../provider/provider.ts";
import { Helper } from "../helper.ts";
import type { NodeConnection } from "../node-connection.ts";
import { ReportLimit } from "../report-limit.ts";
import { Reserver } from "../reserver.ts";

/** `provider/kernel/kernel.sh` makes both. */
const PODS_CGROUP = "/kubepods";
const HELPER_CGROUP = `${PODS_CGROUP}/helper`;

export async function connectToKernel(node: KernelNode): Promise<NodeConnection> {
  const { signal, platform } = node;
  // Every request in flight listens, and a trial sends one for each process.
  setMaxListeners(0, signal);
  const helper = new Helper(node.helper);
  const [capacityBytes, kernel, bootId] = await Promise.all([
    helper.readMemoryFigure("MemTotal"),
    helper.readFile("/proc/sys/kernel/osrelease"),
    helper.readFile("/proc/sys/kernel/random/boot_id"),
  ]);
  return {
    node,
    facts: { capacityBytes, kernel, kubelet: null, runtime: null, platform, bootId },
    helper,
    reserver: new Reserver(async () => node.reserver),
    reportLimit: new ReportLimit(),
    podsCgroup: PODS_CGROUP,
    helperCgroup: HELPER_CGROUP,
    signal,
    [Symbol.dispose]: () => {},
  };
}
