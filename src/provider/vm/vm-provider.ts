import { partDirectory } from "../../host/cache.ts";
import { chooseKubernetesVersions } from "../../kubernetes/kubelet-version.ts";
import { requireFetchableKubernetes } from "../../plan/kubelet-choice.ts";
import { OWN_KUBERNETES } from "../../plan/node-config.ts";
import { InputError } from "../../util/errors.ts";
import { MiB } from "../../util/quantity.ts";
import type { VmSettings } from "../cluster-file.ts";
import { guestProvider } from "../guest/guest-provider.ts";
import { chooseKernels } from "../guest/kernels.ts";
import { kubeletCapabilitiesOf } from "../kubelet-settings.ts";
import type { Provider, SoftwareOptions } from "../provider.ts";
import { kubernetesPrograms } from "./kubernetes-programs.ts";
import { nodeImage } from "./node-image.ts";
import { requireKubernetesBin } from "./own-kubernetes.ts";

const CONTROL_PLANE_BYTES = 512 * MiB;
/** Under emulation, removing a pod takes as long as starting it. */
const MOST_PODS_WORTH_REMOVING = 12;

export function vmProvider(name: string, settings: VmSettings, options: SoftwareOptions): Provider {
  const { kubernetesBin, featureGates = {} } = options;
  const versions = chooseKubernetesVersions(options.kubernetes);
  if (kubernetesBin !== undefined && versions.length > 0)
    throw new InputError("give --kubernetes or --kubernetes-bin, not both");
  for (const version of versions) requireFetchableKubernetes(version);
  const ownPrograms = kubernetesBin === undefined ? undefined : requireKubernetesBin(kubernetesBin);
  const provider = guestProvider(name, settings, chooseKernels(options.kernel), {
    capabilities: {
      hasKubelet: true,
      hasKubeletVersions: !ownPrograms,
      ...kubeletCapabilitiesOf(settings.kubelet),
      software: {
        ...(ownPrograms && { kubernetesVersion: OWN_KUBERNETES }),
        ...(Object.keys(featureGates).length > 0 && { featureGates }),
      },
    },
    recipes: (node) => [
      nodeImage,
      ...(node || versions.length === 0 ? [node?.kubernetesVersion] : versions).map((one) => kubernetesPrograms(one)),
    ],
    hostBytes: CONTROL_PLANE_BYTES,
    startSeconds: 11,
    rates: { trial: 2, pod: 1.3, container: 0.5, process: 0.01, realGiB: 0.8, aliasedTiB: 6, kill: 0.7 },
    needsNewNodeAfter: ({ pods, node }) => pods.length > MOST_PODS_WORTH_REMOVING || node.paging !== undefined,
    async start(base, node, context) {
      const kubernetes = partDirectory(kubernetesPrograms(node.kubernetesVersion));
      const parts = { root: partDirectory(nodeImage), kubernetes, programs: ownPrograms ?? kubernetes };
      return (await import("./vm-node.ts")).startVmNode({ ...parts, base, settings, node }, context);
    },
  });
  return { ...provider, canHang: true };
}
