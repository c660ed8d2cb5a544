import { type Capabilities, LARGEST_NODE_BYTES, SMALLEST_NODE_BYTES } from "../../plan/capabilities.ts";
import { formatBytes } from "../../util/quantity.ts";
import type { KindSettings } from "../cluster-file.ts";
import { kubeletCapabilitiesOf } from "../kubelet-settings.ts";
import { controlPlaneBytes, usableBytes } from "./fitness.ts";
import type { KernelProbe } from "./probe.ts";

export function kindCapabilities(cluster: string, settings: KindSettings, probe: KernelProbe): Capabilities {
  const { pageBytes, cpus } = probe;
  const common = {
    cluster,
    kernel: { pageBytes, cpus },
    ...kubeletCapabilitiesOf(settings.kubelet),
    software: {},
    hasKubelet: true,
  };
  const reason = whyNotTrueSize(settings, probe);
  if (reason)
    return { ...common, sizing: "fixed", reason, totalBytes: settings.memory, usableBytes: usableBytes(settings) };
  return {
    ...common,
    sizing: "true-size",
    smallestNodeBytes: SMALLEST_NODE_BYTES,
    largestNodeBytes: LARGEST_NODE_BYTES,
    largestMachineBytes: 0,
    realMemoryBytes: usableBytes(settings),
    sharedKernel: { controlPlaneBytes: controlPlaneBytes(settings) },
  };
}

export function whyNotTrueSize({ trueSize }: KindSettings, probe: KernelProbe): string | undefined {
  if (trueSize === false) return "the cluster file has trueSize: false";
  if (!probe.reservesMemory) return "the engine's kernel cannot reserve memory, which takes Linux 5.16";
  if (probe.hasLimitedAncestor) return "a cgroup above the engine's containers has a memory limit";
  if (!probe.bypassesTcpMem && !probe.canRaiseTcpMem) return "the engine's containers cannot raise net.ipv4.tcp_mem";
  return probe.hasHugeTmpfs ? undefined : "the engine's kernel has no transparent huge pages";
}

/** How nodes get their size, and what that changes on the engine. */
export function describeSizing(settings: KindSettings, probe: KernelProbe): string {
  const reason = whyNotTrueSize(settings, probe);
  if (reason) return `scaled to ${formatBytes(settings.memory)}, because ${reason}`;
  return probe.bypassesTcpMem
    ? "true size, by reserving memory"
    : "true size, by reserving memory. Each trial raises the engine's net.ipv4.tcp_mem and then restores it; trueSize: false in a cluster file scales instead";
}
