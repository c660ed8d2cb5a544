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
import { formatBytes } from "../../util/quantity.ts";
import type { VmSettings } from "../cluster-file.ts";
import { kubeletSettingsFor } from "../kubelet-settings.ts";
import type { TestNode } from "../provider.ts";
import { chooseAccelerators } from "./accelerator.ts";
import { gateWords, startControlPlane } from "./control-plane.ts";
import { kubeconfigText, makeCredentials } from "./credentials.ts";
import { bootGuest } from "./guest.ts";
import type { GuestMemory } from "./guest-memory.ts";
import { NODE_NAME, nodeLayer, STRESS_IMAGE } from "./node-layer.ts";
import { findRuntimeMismatch } from "./own-kubernetes.ts";
import { HOST_ADDRESS } from "./qemu-command.ts";

/** The folders of the built parts. */
export interface VmParts {
  image: string;
  kubernetes: string;
  cPrograms: string;
}

export interface VmNodeOptions extends VmParts {
  settings: VmSettings;
  node: TestNodeConfig;
  memory: GuestMemory;
  /** The folder with the kubelet and the API server under test. */
  programs: string;
}

const NODE_READY_SECONDS = 180;

const MOST_START_ATTEMPTS = 3;
const PORT_IS_TAKEN = /address already in use|Could not set up host forwarding/;

/** Another program can take a free port before the node does, so that is tried again with others. */
export async function startVmNode(options: VmNodeOptions, context: Context): Promise<TestNode> {
  for (let attempt = 1; ; attempt += 1) {
    try {
      return await startOnFreePorts(options, context);
    } catch (error) {
      if (attempt === MOST_START_ATTEMPTS || !PORT_IS_TAKEN.test(messageOf(error))) throw error;
    }
  }
}

async function startOnFreePorts(options: VmNodeOptions, context: Context): Promise<TestNode> {
  const { settings, node, memory, programs, ...parts } = options;
  const { featureGates = {} } = node;
  await using cleanup = new Cleanup();
  const folders = { directory: await makeScratch(tmpdir(), cleanup), cPrograms: parts.cPrograms };
  const credentials = await makeCredentials(NODE_NAME, [LOOPBACK, HOST_ADDRESS]);
  const [apiPort, kubeletPort] = await Promise.all([findFreePort(), findFreePort()]);
  const daemons = await startControlPlane(
    {
      folders,
      etcd: join(parts.kubernetes, "etcd"),
      apiServer: join(programs, "kube-apiserver"),
      featureGates,
      credentials,
      port: apiPort,
    },
    cleanup,
  );
  const controlPlaneSignal = AbortSignal.any([context.signal, ...daemons.map((daemon) => daemon.signal)]);

  const guest = await context.progress.step(`Boot a ${formatBytes(memory.totalBytes)} guest`, async (step) => {
    const layer = join(folders.directory, "node.tar");
    const kubeletPath = join(programs, "kubelet");
    const kubeletSettings = kubeletSettingsFor(node, memory.totalBytes, settings.kubelet);
    const stressPath = join(parts.cPrograms, "stress");
    await writeFile(
      layer,
      await nodeLayer({
        kubeletPath,
        stressPath,
        credentials,
        apiPort,
        kubeletPort,
        kubeletSettings,
        featureGates,
      }),
    );
    const spec = {
      cpus: settings.cpus,
      memory,
      image: parts.image,
      layers: [join(parts.image, "root.tar"), layer],
      guestPorts: [kubeletPort],
      hostPorts: [apiPort],
    };
    const booted = await bootGuest(
      spec,
      chooseAccelerators(settings.accelerator, memory.machineBytes),
      folders,
      controlPlaneSignal,
    );
    cleanup.defer(() => booted[Symbol.asyncDispose]());
    step.conclude(booted.accelerator === "kvm" ? "with KVM" : "emulated");
    return booted;
  });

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

  const owner = cleanup.move();
  return {
    name: NODE_NAME,
    kubeConfig,
    stressImage: STRESS_IMAGE,
    platform: [guest.accelerator === "kvm" ? "QEMU with KVM" : "QEMU, emulated", ...gateWords(featureGates)].join(", "),
    realMemoryBytes: memory.workingBytes,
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
