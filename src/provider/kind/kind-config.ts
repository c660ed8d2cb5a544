import { stringify } from "yaml";
import { LOOPBACK } from "../../host/ports.ts";
import type { KindSettings } from "../cluster-file.ts";
import { kubeletSettingsFor } from "../kubelet-settings.ts";

export function kindConfig(settings: KindSettings, engineTotalBytes: number): string {
  // A kubelet in a container reports the engine's memory as its own capacity.
  const kubelet = {
    ...kubeletSettingsFor({ groupKill: true, podsLimitBytes: settings.memory }, engineTotalBytes, settings.kubelet),
    kind: "KubeletConfiguration",
  };
  const roles = settings.worker ? ["control-plane", "worker"] : ["control-plane"];
  return stringify({
    apiVersion: "kind.x-k8s.io/v1alpha4",
    kind: "Cluster",
    // Trials need no pod network, and its pods would only take the workload's memory.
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
