import { MOST_PODS_ON_A_NODE } from "../model/fit.ts";

/** Fields of a KubeletConfiguration. */
export type KubeletSettings = Record<string, unknown>;

export const TRIAL_KUBELET_SETTINGS: KubeletSettings = {
  // Naming one signal turns the others off, so the kernel gets to act before the kubelet.
  evictionHard: { "nodefs.available": "0%" },
  imageGCHighThresholdPercent: 100,
  // Pods carry token CPU limits, only to keep their QoS class.
  cpuCFSQuota: false,
  // With room for the helper, the cluster's own pods and some that are still being removed.
  maxPods: MOST_PODS_ON_A_NODE + 100,
};
