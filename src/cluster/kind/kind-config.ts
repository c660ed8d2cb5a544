import { stringify } from "yaml";
import { LOOPBACK } from "../../host/ports.ts";
import type { KindSettings } from "../cluster-file.ts";
import { TRIAL_KUBELET_SETTINGS } from "../kubelet-settings.ts";

export function kindConfig(settings: KindSettings, engineTotalBytes: number): string {
  const kubelet = {
    ...TRIAL_KUBELET_SETTINGS,
    ...settings.kubelet,
    kind: "KubeletConfiguration",
    // The kubelet takes the engine's memory for its own, and limits the pods' cgroup to what is not reserved.
    systemReserved: { memory: String(engineTotalBytes - settings.memory) },
    kubeReserved: {},
    enforceNodeAllocatable: ["pods"],
  };
  const roles = settings.worker ? ["control-plane", "worker"] : ["control-plane"];
  return stringify({
    apiVersion: "kind.x-k8s.io/v1alpha4",
    kind: "Cluster",
    // Trials need no pod network. Without one, CoreDNS and the storage provisioner never start, so they cannot be victims.
    networking: {
      apiServerAddress: LOOPBACK,
      apiServerPort: settings.apiServerPort,
      disableDefaultCNI: true,
      kubeProxyMode: "none",
    },
    nodes: roles.map((role) => ({ role, image: settings.image })),
    kubeadmConfigPatches: [...settings.kubeadmPatches, kubelet].map((patch) => JSON.stringify(patch)),
  });
}
