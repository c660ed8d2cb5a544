import { setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import { Exec, type V1Pod } from "@kubernetes/client-node";
import { waitFor, within } from "../../host/wait.ts";
import { podsCgroupOf } from "../../kernel/cgroup-path.ts";
import type { KubernetesNode, ProgramStreams } from "../../provider/provider.ts";
import type { NodeFacts } from "../../record/evidence.ts";
import { MachineError, messageOf } from "../../util/errors.ts";
import { parseBytes } from "../../util/quantity.ts";
import { Helper, SYSTEM_CGROUP } from "../helper.ts";
import type { KubernetesConnection, NodeConnection } from "../node-connection.ts";
import { ReportLimit } from "../report-limit.ts";
import { Reserver } from "../reserver.ts";
import { settleSharedNode } from "../shared-node.ts";
import { NAMESPACE, PodApi } from "./pod-api.ts";
import { HELPER_NAME, helperManifest, LABEL } from "./pod-manifests.ts";
import { requireStarting } from "./pod-status.ts";

const HELPER_START_SECONDS = 180;
const CONNECT_SECONDS = 90;

export async function connectToKubernetes(node: KubernetesNode): Promise<KubernetesConnection> {
  const api = new PodApi(node.kubeConfig, node.signal);
  await api.createNamespace();
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const { helper, helperCgroup, signal } = node.paging
    ? { helper: new Helper(node.paging.helper), helperCgroup: SYSTEM_CGROUP, signal: node.signal }
    : await startHelperPod(node, api).then(() => startHelper(node, closing.signal));
  // Every request in flight listens, and a trial sends one for each process.
  setMaxListeners(0, signal, node.signal);
  const podsCgroup = node.paging ? "/kubepods" : podsCgroupOf(helperCgroup);
  if (!podsCgroup) throw new MachineError("the helper pod cannot see the cgroup that holds the node's pods");
  const parts = { node, api, helper, reserver: reserverFor(node, closing.signal), podsCgroup, helperCgroup, signal };
  const facts = { ...(await readFacts(api, node)), ...(await settleSharedNode(parts)) };
  return { ...parts, facts, reportLimit: new ReportLimit(), [Symbol.dispose]: () => closing.abort() };
}

async function startHelperPod(node: KubernetesNode, api: PodApi): Promise<void> {
  const deadline = { seconds: HELPER_START_SECONDS, signal: node.signal };
  const listHelper = (): Promise<V1Pod[]> => api.listPods(`${LABEL}=${HELPER_NAME}`);
  // The API server makes the system priority classes a moment after it starts to answer.
  await waitFor(
    "the helper pod to be accepted",
    deadline,
    async () =>
      // It is still there on a node that had another configuration.
      (await listHelper())[0] ??
      api.createPod(helperManifest(node)).catch((error: unknown) => {
        if (!messageOf(error).includes("no PriorityClass")) throw error;
        return undefined;
      }),
  );
  await waitFor("the helper pod to run", deadline, async () => {
    const pods = await listHelper();
    pods.forEach(requireStarting);
    return pods[0]?.status?.phase === "Running";
  });
}

function reserverFor(node: KubernetesNode, closing: AbortSignal): Reserver | undefined {
  if (node.paging) return undefined;
  if (!node.container) return new Reserver(() => execInHelperPod(node, "reserve", closing));
  const { reserver } = node.container;
  return reserver && new Reserver(async () => ({ ...reserver, signal: node.signal }));
}

/** A kubelet that has just been restarted reports its node before it knows its pods. Until then, an exec opens and closes. */
async function startHelper(
  node: KubernetesNode,
  closing: AbortSignal,
): Promise<Pick<NodeConnection, "helper" | "helperCgroup" | "signal">> {
  let cause = "";
  return waitFor("the helper to answer", { seconds: CONNECT_SECONDS, signal: node.signal }, async () => {
    try {
      const streams = await execInHelperPod(node, "serve", closing);
      const helper = new Helper(streams);
      const helperCgroup = (await helper.readFile("/proc/self/cgroup")).replace(/^0::/, "");
      return { helper, helperCgroup, signal: streams.signal };
    } catch (error) {
      cause = messageOf(error);
      return undefined;
    }
  }).catch((error: unknown) => {
    node.signal.throwIfAborted();
    throw new MachineError(`cannot reach the helper pod: ${cause || messageOf(error)}`);
  });
}

async function execInHelperPod(node: KubernetesNode, mode: string, closing: AbortSignal): Promise<ProgramStreams> {
  const [input, output, complaints] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const command = ["/stress", mode];
  const opening = new Exec(node.kubeConfig).exec(
    NAMESPACE,
    HELPER_NAME,
    HELPER_NAME,
    command,
    output,
    complaints,
    input,
    false,
  );
  const socket = await within(
    "a connection to the helper pod",
    { seconds: CONNECT_SECONDS, signal: node.signal },
    opening,
  ).catch((error: Error) => {
    throw new MachineError(error.message);
  });
  const ended = new AbortController();
  socket.on("close", () => ended.abort(new MachineError(`the helper ended ${complaints.read() ?? ""}`.trimEnd())));
  closing.addEventListener("abort", () => socket.terminate());
  return { input, output, signal: AbortSignal.any([node.signal, ended.signal]) };
}

async function readFacts(api: PodApi, node: KubernetesNode): Promise<NodeFacts> {
  const { capacity, nodeInfo } = (await api.readNode(node.name)).status ?? {};
  if (!capacity?.memory || !nodeInfo) throw new MachineError("the node reports no capacity");
  return {
    capacityBytes: parseBytes(capacity.memory),
    kernel: nodeInfo.kernelVersion,
    kubelet: nodeInfo.kubeletVersion,
    runtime: nodeInfo.containerRuntimeVersion,
    platform: node.platform,
    bootId: nodeInfo.bootID,
  };
}
