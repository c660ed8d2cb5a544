import { readFile } from "node:fs/promises";
import { packagePath } from "../../host/paths.ts";
import { LOOPBACK } from "../../host/ports.ts";
import { tarOf } from "../../host/tar.ts";
import type { Paging } from "../../plan/node-config.ts";
import { watermarksOf } from "../../plan/paged-leak.ts";
import { KiB, MiB } from "../../util/quantity.ts";
import { GUEST_ADDRESS, HOST_ADDRESS } from "../guest/qemu-command.ts";
import type { KubeletSettings } from "../kubelet-settings.ts";
import { STRESS_REPOSITORY } from "../stress-program.ts";
import { gateWords } from "./control-plane.ts";
import { type Credentials, kubeconfigText } from "./credentials.ts";
import { imageArchive } from "./oci-image.ts";

/** The API server reaches a kubelet by its node's name, and this one is behind a port of the host's loopback. */
export const NODE_NAME = LOOPBACK;
export const STRESS_IMAGE = `${STRESS_REPOSITORY}:local`;

/** Each of these visits every container now and then, which on a full node takes much of an emulated CPU. */
const WITHOUT_PERIODIC_WORK = {
  settings: { localStorageCapacityIsolation: false, syncFrequency: "1h", containerLogMonitorInterval: "1h" },
  flags: ["--housekeeping-interval=1h"],
};

export interface NodeLayerOptions {
  kubeletPath: string;
  stressPath: string;
  credentials: Credentials;
  apiPort: number;
  kubeletPort: number;
  kubeletSettings: KubeletSettings;
  featureGates: Record<string, boolean>;
  /** What the kubelet is to find, which may be more than the guest has. */
  capacityBytes: number;
  /** Only an eviction does. */
  needsStatistics: boolean;
  paging: Paging | undefined;
}

/** All that one node adds to the cached root. */
export async function nodeLayer(options: NodeLayerOptions): Promise<Uint8Array> {
  const { credentials, paging } = options;
  const stress = await readFile(options.stressPath);
  const stressLayer = await tarOf({ stress });
  return tarOf({
    init: await readFile(packagePath("src/provider/vm/node/node.sh")),
    ...(paging
      ? { stress, "etc/oomlab/paging": pagingVariables(paging, options.capacityBytes) }
      : { "usr/bin/kubelet": await readFile(options.kubeletPath) }),
    "etc/machine-id": `${"0".repeat(31)}1\n`,
    "etc/os-release": 'PRETTY_NAME="oomlab node"\n',
    "etc/passwd": "root:x:0:0::/:/usr/bin/sh\n",
    "etc/hosts": `${LOOPBACK} localhost oomlab\n`,
    "etc/resolv.conf": "",
    // Pods use the host's network, but a node is not Ready without a network plugin.
    "etc/cni/net.d/loopback.conf": JSON.stringify({ cniVersion: "0.3.1", name: "lo", type: "loopback" }),
    "etc/oomlab/containerd.toml": await readFile(packagePath("src/provider/vm/node/containerd.toml")),
    "etc/oomlab/stress.tar": await imageArchive([STRESS_IMAGE], stressLayer, ["/stress"]),
    "etc/oomlab/capacity-kb": String(options.capacityBytes / KiB),
    "etc/oomlab/authority.crt": credentials.authority,
    "etc/oomlab/kubelet.crt": credentials.kubelet.certificate,
    "etc/oomlab/kubelet.key": credentials.kubelet.key,
    "etc/oomlab/kubeconfig": kubeconfigText(
      `https://${HOST_ADDRESS}:${options.apiPort}`,
      credentials.authority,
      credentials.kubelet,
    ),
    "etc/oomlab/kubelet.json": JSON.stringify(kubeletConfiguration(options)),
    "etc/oomlab/kubelet.flags": [
      "--config=/etc/oomlab/kubelet.json",
      "--kubeconfig=/etc/oomlab/kubeconfig",
      `--hostname-override=${NODE_NAME}`,
      `--feature-gates=${gateWords(options.featureGates).join(",")}`,
      `--node-ip=${GUEST_ADDRESS}`,
      ...(options.needsStatistics ? [] : WITHOUT_PERIODIC_WORK.flags),
    ].join("\n"),
  });
}

/** For `node.sh`. */
function pagingVariables(paging: Paging, capacityBytes: number): string {
  const { minFreeBytes, scaleFactor, lowZoneReserveBytes } = watermarksOf(paging, capacityBytes);
  return `min_free_kb=${minFreeBytes / KiB} scale_factor=${scaleFactor} low_zone_pages=${Math.floor(lowZoneReserveBytes / (2 * MiB))}\n`;
}

function kubeletConfiguration({
  kubeletPort,
  kubeletSettings,
  needsStatistics,
  paging,
}: NodeLayerOptions): KubeletSettings {
  return {
    // The kubelet rewrites its own oom_score_adj now and then, which would undo the helper's protection.
    oomScoreAdj: paging ? -999 : -1000,
    cgroupDriver: "cgroupfs",
    makeIPTablesUtilChains: false,
    ...(!needsStatistics && WITHOUT_PERIODIC_WORK.settings),
    ...kubeletSettings,
    // No cluster file can open the kubelet to other users of the host.
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    port: kubeletPort,
    tlsCertFile: "/etc/oomlab/kubelet.crt",
    tlsPrivateKeyFile: "/etc/oomlab/kubelet.key",
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: false },
      x509: { clientCAFile: "/etc/oomlab/authority.crt" },
    },
    authorization: { mode: "AlwaysAllow" },
  };
}
