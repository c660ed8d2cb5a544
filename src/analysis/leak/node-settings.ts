import type { KubeletMemory } from "../../workload/kubelet-memory.ts";

/** What a preset or a kubelet's configuration says about a node's memory. */
export interface LeakSettings {
  /** Such as "preset eks" or the file's name. */
  source: string;
  kubelet: KubeletMemory;
  /** False under `singleProcessOOMKill`. */
  groupKill?: boolean;
  /** False if the kubelet does not hold the pods to what the reservations leave, so that they can fill the node. */
  limitsPods?: boolean;
  /** The settings that bear on memory and that no trial reproduces, each as a phrase such as "1Gi of zram swap". */
  notReproduced: string[];
  maxPods?: number;
  /** The platform does not let its users change the hard eviction threshold. */
  hasFixedThreshold?: boolean;
  /** A sentence that says where a KubeletConfiguration fragment goes on this platform. */
  whereToApply?: string;
}
