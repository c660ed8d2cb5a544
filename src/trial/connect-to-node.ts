import { setMaxListeners } from "node:events";
import { PassThrough } from "node:stream";
import { Exec } from "@kubernetes/client-node";
import { waitFor, within } from "../host/wait.ts";
import { podsCgroupOf } from "../kernel/cgroup-path.ts";
import type { TestNode } from "../provider/provider.ts";
import type { NodeFacts } from "../record/evidence.ts";
import { MachineError, messageOf } from "../util/errors.ts";
import { parseBytes } from "../util/quantity.ts";
import { Helper } from "./helper.ts";
import type { NodeConnection } from "./node-connection.ts";
import { NAMESPACE, PodApi } from "./pod-api.ts";
import { HELPER_NAME, helperManifest, LABEL } from "./pod-manifests.ts";
import { requireStarting } from "./pod-status.ts";
import { settleSharedNode } from "./shared-node.ts";

const HELPER_START_SECONDS = 180;

export async function connectToNode(node: TestNode): Promise<NodeConnection> {
  const api = new PodApi(node.kubeConfig, node.signal);
  const deadline = { seconds: HELPER_START_SECONDS, signal: node.signal };
  await api.createNamespace();
  // The API server makes the system priority classes a moment after it starts to answer.
  await waitFor("the helper pod to be accepted", deadline, () =>
    api.createPod(helperManifest(node)).catch((error: unknown) => {
      if (!messageOf(error).includes("no PriorityClass")) throw error;
      return undefined;
    }),
  );
  await waitFor("the helper pod to run", deadline, async () => {
    const pods = await api.listPods(`${LABEL}=${HELPER_NAME}`);
    pods.forEach(requireStarting);
    return pods[0]?.status?.phase === "Running";
  });

  const [requests, answers, complaints] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const command = ["/stress", "serve"];
  const connecting = new Exec(node.kubeConfig).exec(
    NAMESPACE,
    HELPER_NAME,
    HELPER_NAME,
    command,
    answers,
    complaints,
    requests,
    false,
  );
  const socket = await within("a connection to the helper", deadline, connecting).catch((error: Error) => {
    node.signal.throwIfAborted();
    throw new MachineError(`cannot reach the helper pod: ${error.message}`);
  });
  const helperEnded = new AbortController();
  socket.on("close", () =>
    helperEnded.abort(new MachineError(`the helper ended ${complaints.read() ?? ""}`.trimEnd())),
  );
  const signal = AbortSignal.any([node.signal, helperEnded.signal]);
  // Every request in flight listens, and a trial sends one for each process.
  setMaxListeners(0, signal, node.signal);
  const helper = new Helper(requests, answers, signal);
  const podsCgroup = podsCgroupOf((await helper.readFile("/proc/self/cgroup")).replace(/^0::/, ""));
  if (!podsCgroup) throw new MachineError("the helper pod cannot see the cgroup that holds the node's pods");
  const parts = { node, api, helper, podsCgroup, signal };
  const facts = { ...(await readFacts(api, node)), ...(await settleSharedNode(parts)) };
  return { ...parts, facts, [Symbol.dispose]: () => socket.terminate() };
}

async function readFacts(api: PodApi, node: TestNode): Promise<NodeFacts> {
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
