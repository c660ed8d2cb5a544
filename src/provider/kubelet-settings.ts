import { MOST_PODS_WITH_KUBELET } from "../plan/fit.ts";
import type { TestNodeConfig } from "../plan/node-config.ts";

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
  return { ...TRIAL_KUBELET_SETTINGS, ...own, ...kubeletSettingsOfNode(node, capacityBytes) };
}

/** Only those that differ from one node to the next. */
export function kubeletSettingsOfNode(node: TestNodeConfig, capacityBytes: number): KubeletSettings {
  const { podsLimitBytes, groupKill, evictionThresholdBytes } = node;
  return {
    ...(!groupKill && { singleProcessOOMKill: true }),
    ...(node.swapBytes && { failSwapOn: false }),
    ...(evictionThresholdBytes && { evictionHard: { "memory.available": String(evictionThresholdBytes) } }),
    // The kubelet limits the pods' cgroup to what is not reserved.
    ...(podsLimitBytes && {
      systemReserved: { memory: String(capacityBytes - podsLimitBytes) },
      kubeReserved: {},
      enforceNodeAllocatable: ["pods"],
    }),
  };
}

export function groupKillOf(own: KubeletSettings | null | undefined): boolean | undefined {
  return typeof own?.singleProcessOOMKill === "boolean" ? !own.singleProcessOOMKill : undefined;
}
