import type { KernelSettings } from "../cluster-file.ts";
import { guestProvider } from "../guest/guest-provider.ts";
import { chooseKernels } from "../guest/kernels.ts";
import type { Provider, SoftwareOptions } from "../provider.ts";
import { startKernelNode } from "./kernel-node.ts";

export function kernelProvider(name: string, settings: KernelSettings, { kernel }: SoftwareOptions): Provider {
  return guestProvider(name, settings, chooseKernels(kernel), {
    capabilities: { hasKubelet: false, software: {} },
    recipes: () => [],
    hostBytes: 0,
    startSeconds: 0,
    rates: { trial: 0, pod: 0.005, container: 0.005, process: 0.008, realGiB: 0.8, aliasedTiB: 5, kill: 0.5 },
    start: (base, _node, context) => startKernelNode(base, context),
  });
}
