import { findShipped } from "../input/shipped.ts";
import { InputError } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { readClusterFile } from "./cluster-file.ts";
import { UnfitEngineError } from "./kind/engine.ts";
import { findFitEngine, kindProvider } from "./kind/kind-provider.ts";
import type { Provider } from "./provider.ts";
import type { KubernetesOptions } from "./vm/own-kubernetes.ts";
import { canRunVm, vmProvider } from "./vm/vm-provider.ts";

/** Takes a shipped name or a file. */
export async function openProvider(choice: string, kubernetes: KubernetesOptions = {}): Promise<Provider> {
  const { name, path } = findShipped("cluster", choice);
  const settings = await readClusterFile(path);
  if (settings.type === "vm") return vmProvider(name, settings, kubernetes);
  if (kubernetes.kubernetesBin || kubernetes.featureGates)
    throw new InputError("--kubernetes-bin and --feature-gates need a vm cluster");
  return kindProvider(name, settings);
}

export interface ClusterOptions extends KubernetesOptions {
  cluster?: string;
}

/**
 * Opens the user's choice, else kind where a fit engine answers, else vm, and says which.
 * `needOfTrueSize` is what the run asks for that a scaled node cannot do.
 */
export async function chooseProvider(
  options: ClusterOptions,
  context: Context,
  needOfTrueSize?: string,
): Promise<Provider> {
  const [chosen, reason] = options.cluster
    ? [options.cluster]
    : options.kubernetesBin || options.featureGates
      ? ["vm", "a Kubernetes of your own needs it"]
      : await findDefault(context.signal);
  const provider = await openProvider(chosen, options);
  if (!options.cluster && needOfTrueSize && canRunVm() && (await provider.survey(context)).sizing === "fixed") {
    context.progress.say(`Cluster: vm, because ${needOfTrueSize} needs a node of true size`);
    return openProvider("vm");
  }
  context.progress.say(`Cluster: ${provider.name}${reason ? `, because ${reason}` : ""}`);
  return provider;
}

/** For a workload that oomlab made, which may have processes outside pods or leave a control plane no room. */
export function chooseVmByDefault(options: ClusterOptions, context: Context): Promise<Provider> {
  return chooseProvider({ ...options, cluster: options.cluster ?? (canRunVm() ? "vm" : undefined) }, context);
}

async function findDefault(signal: AbortSignal): Promise<[name: string, reason: string]> {
  const settings = await readClusterFile(findShipped("cluster", "kind").path);
  if (settings.type !== "kind") return ["vm", "the shipped kind cluster has been changed"];
  try {
    return ["kind", `a Docker engine answers at ${(await findFitEngine(settings, signal)).endpoint}`];
  } catch (error) {
    if (!(error instanceof UnfitEngineError) || !canRunVm()) throw error;
    return ["vm", error.state.replace(/ \(.*/, "")];
  }
}
