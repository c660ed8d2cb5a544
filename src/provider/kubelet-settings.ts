import { fieldAt } from "../input/field.ts";
import type { MemoryThresholds } from "../kubernetes/eviction.ts";
import type { Capabilities } from "../plan/capabilities.ts";
import { MOST_PODS_WITH_KUBELET } from "../plan/fit.ts";
import type { TestNodeConfig } from "../plan/node-config.ts";
import { clusterKubeletMemorySchema } from "../workload/kubelet-memory.ts";

/** Fields of a KubeletConfiguration. */
export type KubeletSettings = Record<string, unknown>;

const TRIAL_KUBELET_SETTINGS: KubeletSettings = {
  // Naming one signal turns the others off, so the kernel gets to act before the kubelet.
  evictionHard: { "nodefs.available": "0%" },
  imageGCHighThresholdPercent: 100,
  // Pods carry token CPU limits, only to keep their QoS class.
  cpuCFSQuota: false,
  // With room for the helper, the cluster's own pods and some that are still being removed.
  maxPods: MOST_PODS_WITH_KUBELET + 100,
};

/** What a plan needs wins over the cluster file. `capacityBytes` is what the kubelet will find. */
export function kubeletSettingsFor(
  node: TestNodeConfig,
  capacityBytes: number,
  own: KubeletSettings | null | undefined,
): KubeletSettings {
  // Only live pressure uses a cluster file's eviction settings, and its plan has them.
  const others = Object.entries(own ?? {}).filter(([field]) => !/^(eviction|mergeDefaultEviction)/.test(field));
  return { ...TRIAL_KUBELET_SETTINGS, ...Object.fromEntries(others), ...kubeletSettingsOfNode(node, capacityBytes) };
}

/** The node's signal does not see reserved memory, so a plan has its soft threshold on the pods' signal, unless the memory is real. */
function liveEvictionSettings(thresholds: MemoryThresholds, isMemoryReal: boolean): KubeletSettings {
  const { hardBytes, softBytes, softGraceSeconds, minimumReclaimBytes, maxPodGraceSeconds } = thresholds;
  const softSignal = isMemoryReal ? "memory.available" : "allocatableMemory.available";
  const forMemory = (value: number | string): KubeletSettings => ({ "memory.available": String(value) });
  return {
    ...(hardBytes > 0 && { evictionHard: forMemory(hardBytes) }),
    ...(softBytes > 0 && {
      evictionSoft: { [softSignal]: String(softBytes) },
      evictionSoftGracePeriod: { [softSignal]: `${softGraceSeconds}s` },
    }),
    ...(minimumReclaimBytes > 0 && { evictionMinimumReclaim: forMemory(minimumReclaimBytes) }),
    evictionMaxPodGracePeriod: maxPodGraceSeconds,
    // The default of five minutes would carry one trial's MemoryPressure into the next.
    evictionPressureTransitionPeriod: "1s",
  };
}

/** Only those that differ from one node to the next. */
export function kubeletSettingsOfNode(node: TestNodeConfig, capacityBytes: number): KubeletSettings {
  const { podsLimitBytes, groupKill, evictionThresholdBytes, thresholds } = node;
  return {
    ...(!groupKill && { singleProcessOOMKill: true }),
    ...(node.swapBytes && { failSwapOn: false }),
    ...(evictionThresholdBytes && { evictionHard: { "memory.available": String(evictionThresholdBytes) } }),
    ...(thresholds && liveEvictionSettings(thresholds, node.paging !== undefined)),
    // The kubelet limits the pods' cgroup to what is not reserved.
    ...(podsLimitBytes && {
      systemReserved: { memory: String(capacityBytes - podsLimitBytes) },
      kubeReserved: {},
      enforceNodeAllocatable: ["pods"],
    }),
  };
}

/** What a cluster file's `kubelet` means for planning. */
export function kubeletCapabilitiesOf(
  own: KubeletSettings | null | undefined,
): Pick<Capabilities, "groupKill" | "kubeletMemory"> {
  const { enforceNodeAllocatable: _, ...others } = own ?? {};
  return {
    groupKill: typeof own?.singleProcessOOMKill === "boolean" ? !own.singleProcessOOMKill : undefined,
    kubeletMemory: fieldAt("the cluster file", others, ["kubelet"]).parse(clusterKubeletMemorySchema),
  };
}
