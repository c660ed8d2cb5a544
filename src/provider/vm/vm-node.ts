import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { Cleanup } from "../../host/cleanup.ts";
import { findFreePort, LOOPBACK } from "../../host/ports.ts";
import { makeScratch } from "../../host/scratch.ts";
import { waitFor } from "../../host/wait.ts";
import type { TestNodeConfig } from "../../plan/node-config.ts";
import { MachineError, messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { MiB } from "../../util/quantity.ts";
import type { VmSettings } from "../cluster-file.ts";
import { bootNodeGuest, describePlatform, type GuestBase } from "../guest/guest.ts";
import { HOST_ADDRESS } from "../guest/qemu-command.ts";
import { kubeletSettingsFor } from "../kubelet-settings.ts";
import type { KubernetesNode } from "../provider.ts";
import { gateWords, startControlPlane } from "./control-plane.ts";
import { kubeconfigText, makeCredentials } from "./credentials.ts";
import { NODE_NAME, nodeLayer, STRESS_IMAGE } from "./node-layer.ts";
import { findRuntimeMismatch } from "./own-kubernetes.ts";
import { makePagedDisk } from "./paged-disk.ts";

export interface VmNodeOptions {
  base: GuestBase;
  settings: VmSettings;
  node: TestNodeConfig;
  /** The folders of the node image, and of the fetched Kubernetes with its etcd. */
  root: string;
  kubernetes: string;
  /** The folder with the kubelet and the API server under test. */
  programs: string;
}

const NODE_READY_SECONDS = 180;
/** The baseline of an AWS gp3 volume. */
const DISK_BYTES_PER_SECOND = 125 * MiB;

const MOST_START_ATTEMPTS = 3;
const PORT_IS_TAKEN = /address already in use|Could not set up host forwarding/;

/** Another program can take a free port before the node does, so that is tried again with others. */
export async function startVmNode(options: VmNodeOptions, context: Context): Promise<KubernetesNode> {
  for (let attempt = 1; ; attempt += 1) {
    try {
      return await startOnFreePorts(options, context);
    } catch (error) {
      if (attempt === MOST_START_ATTEMPTS || !PORT_IS_TAKEN.test(messageOf(error))) throw error;
    }
  }
}

async function startOnFreePorts(options: VmNodeOptions, context: Context): Promise<KubernetesNode> {
  const { base, settings, node, root, kubernetes, programs } = options;
  const { featureGates = {}, paging, nodeMemoryBytes: capacityBytes = base.memory.totalBytes } = node;
  await using cleanup = new Cleanup();
  const folders = { directory: await makeScratch(tmpdir(), cleanup), cPrograms: base.cPrograms };
  const credentials = await makeCredentials(NODE_NAME, [LOOPBACK, HOST_ADDRESS]);
  const [apiPort, kubeletPort] = await Promise.all([findFreePort(), findFreePort()]);
  const daemons = await startControlPlane(
    {
      folders,
      etcd: join(kubernetes, "etcd"),
      apiServer: join(programs, "kube-apiserver"),
      featureGates,
      credentials,
      port: apiPort,
    },
    cleanup,
  );
  const controlPlaneSignal = AbortSignal.any([context.signal, ...daemons.map((daemon) => daemon.signal)]);

  const layer = join(folders.directory, "node.tar");
  await writeFile(
    layer,
    await nodeLayer({
      kubeletPath: join(programs, "kubelet"),
      stressPath: join(base.cPrograms, "stress"),
      credentials,
      apiPort,
      kubeletPort,
      kubeletSettings: kubeletSettingsFor(node, capacityBytes, settings.kubelet),
      featureGates,
      capacityBytes,
      needsStatistics: (node.evictionThresholdBytes ?? node.thresholds) !== undefined,
      paging,
    }),
  );
  const diskFiles = { rootTar: join(root, "root.tar"), kubelet: join(programs, "kubelet"), ...folders };
  const contents = {
    layers: [diskFiles.rootTar, layer],
    guestPorts: [kubeletPort],
    hostPorts: [apiPort],
    ...(paging && { disk: await makePagedDisk(diskFiles, context.signal), channelCount: 1 }),
  };
  const guest = cleanup.use(
    await bootNodeGuest(base, contents, folders.directory, { ...context, signal: controlPlaneSignal }),
  );

  const signal = AbortSignal.any([controlPlaneSignal, guest.signal]);
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromString(kubeconfigText(`https://${LOOPBACK}:${apiPort}`, credentials.authority, credentials.admin));
  await context.progress.step("Start Kubernetes", async () => {
    try {
      await waitFor("the kubelet to register", { seconds: NODE_READY_SECONDS, signal }, () => isRegistered(kubeConfig));
    } catch (error) {
      context.signal.throwIfAborted();
      throw new MachineError(
        `the node did not start: ${findRuntimeMismatch(guest.consoleTail()) ?? messageOf(error)}\n${guest.consoleTail()}`.trimEnd(),
      );
    }
  });

  const [channel] = guest.channels;
  const owner = cleanup.move();
  return {
    ...(paging &&
      channel && {
        paging: {
          helper: { input: channel, output: channel, signal },
          throttleDisk: () => guest.throttleDisk(paging.diskIops, DISK_BYTES_PER_SECOND),
        },
      }),
    name: NODE_NAME,
    kubeConfig,
    stressImage: STRESS_IMAGE,
    platform: [describePlatform(guest), ...gateWords(featureGates)].join(", "),
    realMemoryBytes: base.memory.workingBytes,
    signal,
    logTail: async () => guest.consoleTail(),
    [Symbol.asyncDispose]: () => owner[Symbol.asyncDispose](),
  };
}

function isRegistered(kubeConfig: KubeConfig): Promise<boolean> {
  return kubeConfig
    .makeApiClient(CoreV1Api)
    .readNode({ name: NODE_NAME })
    .then(
      () => true,
      () => false,
    );
}
