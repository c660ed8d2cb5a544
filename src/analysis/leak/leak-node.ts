// Gathers one node's size, settings and memory outside pods from the options of `leak`.

import { Diagnostics, type Say } from "../../input/diagnostics.ts";
import { fieldAt } from "../../input/field.ts";
import type { MemoryThresholds } from "../../kubernetes/eviction.ts";
import { readClusterState } from "../../manifests/cluster-state.ts";
import type { NodeObject } from "../../manifests/node-object.ts";
import { podsOn } from "../../manifests/node-pods.ts";
import { readUsageOption, requireOneReaderOfInput } from "../../manifests/usage/usage-option.ts";
import { InputError } from "../../util/errors.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { type KubeletMemory, lacksSoftGrace, reservedBytesOf, thresholdsOf } from "../../workload/kubelet-memory.ts";
import { systemBytesOf } from "../../workload/model-node.ts";
import { systemBytesInFiles, workloadOf } from "../../workload/workload-on-node.ts";
import { readKubeletFile } from "./kubelet-file.ts";
import type { LeakSettings } from "./node-settings.ts";
import { readPreset } from "./presets.ts";

/** Sizes are in bytes. */
export interface LeakNodeOptions {
  preset?: string;
  maxPods?: number;
  kubeletConfig?: string;
  /** `kubeReserved` and `systemReserved` together. It wins over all other sources. */
  reserved?: number;
  nodeMemory?: number;
  systemMemory?: number;
  manifests?: string[];
  node?: string;
  usage?: string[];
}

export interface LeakNode extends Omit<LeakSettings, "limitsPods"> {
  capacityBytes: number;
  reservedBytes: number;
  thresholds: MemoryThresholds;
  systemBytes: number | undefined;
  /** Why more than `systemBytes` may be used outside pods. */
  whySystemIsUncertain?: string;
  /** What was assumed, and where the sources disagree. */
  notes: string[];
}

interface Measured extends Pick<LeakNode, "systemBytes" | "whySystemIsUncertain"> {
  node?: NodeObject;
  swapBytes?: number;
}

const SMALLEST_SIZE_BYTES = MiB;
const SIGNAL = "memory.available";

/** `--reserved` wins over a kubelet's configuration, that over a Node's allocatable memory, and that over a preset. */
export async function readLeakNode(options: LeakNodeOptions, say: Say): Promise<LeakNode> {
  const { preset: presetName, maxPods, kubeletConfig, reserved, nodeMemory, systemMemory } = options;
  if (maxPods !== undefined && presetName === undefined) throw new InputError("--max-pods needs --preset");
  for (const [option, bytes] of Object.entries({
    "--node-memory": nodeMemory,
    "--system-memory": systemMemory,
    "--reserved": reserved || undefined,
  }))
    if (bytes !== undefined && !(bytes >= SMALLEST_SIZE_BYTES))
      throw new InputError(`${option}: ${formatBytes(bytes)} is too small. Write a unit, as in 700Mi or 8Gi`);
  const measured = await readMeasured(options, say);
  const { node, swapBytes = node?.swapBytes } = measured;
  const capacityBytes = nodeMemory ?? node?.size?.bytes;
  if (capacityBytes === undefined)
    throw new InputError("the node's size is missing. Give --node-memory, or a Node with --manifests");
  const file = kubeletConfig === undefined ? undefined : await readKubeletFile(kubeletConfig);
  const ofNode = { capacityBytes, maxPods: maxPods ?? file?.maxPods };
  const preset = presetName === undefined ? undefined : await readPreset(presetName, ofNode);
  const allocatableBytes = node?.statesAllocatable && node.size ? node.allocatable.memory : undefined;
  if (!preset && !file && reserved === undefined && allocatableBytes === undefined)
    throw new InputError(
      "the node's settings are missing. Give --preset, --kubelet-config, --reserved, or a Node with its allocatable memory in --manifests",
    );

  const notes: string[] = [];
  // A preset only guesses at what a real Node reserves, so its amounts must not add to a file's.
  const overruled = allocatableBytes !== undefined &&
    maxPods === undefined && { kubeReserved: null, systemReserved: null };
  const kubelet = { ...preset?.kubelet, ...overruled, ...file?.kubelet };
  if (lacksSoftGrace(kubelet))
    throw new InputError(`a kubelet refuses evictionSoft without an evictionSoftGracePeriod for ${SIGNAL}`);
  const statedBytes = reservedBytesOf(kubelet);
  const unallocatableBytes = node?.size && node.size.bytes - node.hugePageBytes - (allocatableBytes ?? Number.NaN);
  const onNodeBytes = Math.max(0, Number(unallocatableBytes) - thresholdsOf(kubelet, capacityBytes).hardBytes);
  const isStated = reservedBytesOf(file?.kubelet ?? {}) !== undefined || maxPods !== undefined;
  const usesNode = reserved === undefined && !isStated && !Number.isNaN(onNodeBytes);
  const reservedBytes = reserved ?? (usesNode ? onNodeBytes : (statedBytes ?? 0));
  if (usesNode && !file?.kubelet.evictionHard)
    notes.push(
      `A Node does not show its eviction threshold, so ${preset ? "the preset's" : "the kubelet's default"} is assumed. With a larger threshold, the reservation is smaller. Give --kubelet-config with the node's /configz to be sure.`,
    );
  if (!usesNode && Math.abs(onNodeBytes - reservedBytes) > MiB)
    notes.push(`The Node's allocatable memory shows a reservation of ${formatBytes(onNodeBytes)}, which was not used.`);
  const limitsPods = file?.limitsPods ?? preset?.limitsPods ?? true;
  if (!limitsPods) notes.push("The kubelet sets no limit on the pods' cgroup, so its reservation protects nothing.");

  const usedBytes = systemMemory ?? measured.systemBytes;
  const hugePageBytes = node?.hugePageBytes ?? 0;
  if (hugePageBytes > 0) notes.push(`${formatBytes(hugePageBytes)} of huge pages count as memory outside pods.`);
  const systemBytes = usedBytes && usedBytes + hugePageBytes;
  const thresholds = thresholdsOf(kubelet, capacityBytes - reservedBytes);
  for (const [what, bytes = 0] of [
    ["the reservation and the eviction threshold take", reservedBytes + thresholds.hardBytes],
    ["the memory outside pods is", systemBytes],
  ] as const)
    if (bytes >= capacityBytes)
      throw new InputError(
        `${what} ${formatBytes(bytes)}, which leaves nothing of the node's ${formatBytes(capacityBytes)}`,
      );

  const sources = [
    preset?.source,
    file?.source,
    usesNode && `Node ${node?.name}`,
    reserved !== undefined && "--reserved",
  ];
  const notReproduced = [...(preset?.notReproduced ?? []), ...(file?.notReproduced ?? [])];
  if (swapBytes && !notReproduced.some((text) => text.includes("swap")))
    notReproduced.push(`${formatBytes(swapBytes)} of swap`);
  return {
    source: sources.filter(Boolean).join(" and "),
    capacityBytes,
    reservedBytes: limitsPods ? reservedBytes : 0,
    kubelet: { ...withReservation(kubelet, reservedBytes), ...(!limitsPods && { enforceNodeAllocatable: ["pods"] }) },
    thresholds,
    groupKill: file?.groupKill ?? preset?.groupKill,
    systemBytes,
    whySystemIsUncertain: systemMemory === undefined ? measured.whySystemIsUncertain : undefined,
    notReproduced,
    hasFixedThreshold: preset?.hasFixedThreshold,
    whereToApply: preset?.whereToApply,
    notes,
  };
}

/** `kubeReserved` stays as it is where it fits, and `systemReserved` takes the rest. Reservations of CPU and disk stay. */
export function withReservation(kubelet: KubeletMemory, reservedBytes: number): KubeletMemory {
  const kubeBytes = Math.min(reservedBytes, kubelet.kubeReserved?.memory ?? 0);
  return {
    ...kubelet,
    kubeReserved: { ...kubelet.kubeReserved, memory: kubeBytes },
    systemReserved: { ...kubelet.systemReserved, memory: reservedBytes - kubeBytes },
  };
}

async function readMeasured(
  { manifests = [], usage: values = [], node: name }: LeakNodeOptions,
  say: Say,
): Promise<Measured> {
  requireOneReaderOfInput(manifests, values);
  if (manifests.length === 0) {
    if (values.length === 0 && name === undefined) return { systemBytes: undefined };
    throw new InputError(
      `${name === undefined ? "--usage" : "--node"} needs --manifests with the Node and its pods. Or state the memory outside pods with --system-memory`,
    );
  }
  const diagnostics = new Diagnostics(say);
  const state = await readClusterState({ paths: manifests, usage: await readUsageOption(values) }, diagnostics);
  const nodePods = podsOn(state, { node: name }, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();
  const { node, pods } = nodePods;
  if (!node) throw new InputError("--manifests has no Node. Add it, or choose one with --node");
  if (pods.length === 0) return { node, systemBytes: systemBytesInFiles(nodePods, state.usage) };

  const file = { name: node.name, document: fieldAt(node.name, {}), outline: { manifests: [] } };
  const workload = workloadOf(nodePods, file, { usage: state.usage, isOneOfCluster: true }, diagnostics);
  const { measuredNode, swapBytes } = workload;
  const isLowerBound = measuredNode && (workload.systemBytes ?? measuredNode.systemBytes) === undefined;
  return {
    node,
    swapBytes,
    systemBytes: systemBytesOf(workload),
    whySystemIsUncertain: isLowerBound
      ? "ps shows only the daemons' memory, and not the kernel's. Collect the table with oomlab collect, or give --system-memory"
      : measuredNode?.fault,
  };
}
