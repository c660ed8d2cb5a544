/** Fields of a KubeletConfiguration. */
export type KubeletSettings = Record<string, unknown>;

export const TRIAL_KUBELET_SETTINGS: KubeletSettings = {
  // Naming one signal turns the others off, so the kernel gets to act before the kubelet.
  evictionHard: { "nodefs.available": "0%" },
  imageGCHighThresholdPercent: 100,
  // Pods carry token CPU limits, only to keep their QoS class.
  cpuCFSQuota: false,
  // The kubelet rewrites its own score now and then, which would undo the helper's protection.
  oomScoreAdj: -1000,
  maxPods: 600,
};
