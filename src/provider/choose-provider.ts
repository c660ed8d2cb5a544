import { findShipped } from "../input/shipped.ts";
import type { TrueSizeCapabilities } from "../plan/capabilities.ts";
import { InputError, messageOf } from "../util/errors.ts";
import type { Context } from "../util/progress.ts";
import { readClusterFile } from "./cluster-file.ts";
import { cPrograms } from "./guest/c-programs.ts";
import { canRunGuests } from "./guest/guest-provider.ts";
import { DEFAULT_KERNEL } from "./guest/kernels.ts";
import { packagesToInstall } from "./guest/recipes.ts";
import { kernelProvider } from "./kernel/kernel-provider.ts";
import { UnfitEngineError } from "./kind/engine.ts";
import { findFitEngine, kindProvider } from "./kind/kind-provider.ts";
import type { Provider, SoftwareOptions } from "./provider.ts";
import { vmProvider } from "./vm/vm-provider.ts";

/** Takes a shipped name or a file. */
export async function openProvider(choice: string, software: SoftwareOptions = {}): Promise<Provider> {
  const { name, path } = findShipped("cluster", choice);
  const settings = await readClusterFile(path);
  if (settings.type === "vm") return vmProvider(name, settings, software);
  if (software.kubernetesBin || software.featureGates)
    throw new InputError("--kubernetes-bin and --feature-gates need a vm cluster");
  if (settings.type === "kernel") return kernelProvider(name, settings, software);
  if (software.kernel?.length)
    throw new InputError("--kernel needs a vm or kernel cluster, because kind runs on the Docker engine's kernel");
  if (software.kubernetes?.length)
    throw new InputError("--kubernetes needs a vm or kernel cluster. On kind, set image in a cluster file");
  return kindProvider(name, settings);
}

export interface ClusterOptions extends SoftwareOptions {
  cluster?: string;
}

/**
 * Opens the cluster that the user chose. The default is kind if a suitable Docker engine is running, and otherwise vm.
 * It prints its choice. `needOfTrueSize` names what the run needs that a scaled node cannot do.
 */
export async function chooseProvider(
  options: ClusterOptions,
  context: Context,
  needOfTrueSize?: string,
): Promise<Provider> {
  const [chosen, reason] = options.cluster
    ? [options.cluster]
    : options.kubernetesBin || options.featureGates
      ? ["vm", "only vm can run your own Kubernetes build or feature gates"]
      : options.kernel?.length || options.kubernetes?.length
        ? ["vm", "kind cannot change its kernel or Kubernetes version"]
        : await findDefault(context.signal);
  const provider = await openProvider(chosen, options);
  const obstacle =
    !options.cluster && chosen === "kind" && canRunGuests() && (await findObstacle(provider, context, needOfTrueSize));
  if (obstacle) {
    context.progress.say(`Cluster: vm, because ${obstacle}`);
    return openProvider("vm");
  }
  context.progress.say(`Cluster: ${provider.name}${reason ? `, because ${reason}` : ""}`);
  return provider;
}

/** Probes the engine, and says why kind cannot serve this run. */
async function findObstacle(kind: Provider, context: Context, needOfTrueSize?: string): Promise<string | undefined> {
  try {
    const [{ sizing }] = await kind.survey(context);
    return needOfTrueSize && sizing === "fixed" ? `${needOfTrueSize} needs a node of true size` : undefined;
  } catch (error) {
    context.signal.throwIfAborted();
    const cause = error instanceof UnfitEngineError ? error.state : messageOf(error).split("\n")[0];
    return `the Docker engine failed its probe: ${cause}`;
  }
}

/** For a workload that oomlab made, which may have processes outside pods or leave a control plane no room. */
export function chooseVmByDefault(options: ClusterOptions, context: Context): Promise<Provider> {
  return chooseProvider({ ...options, cluster: options.cluster ?? (canRunGuests() ? "vm" : undefined) }, context);
}

/** For `--confirm`: a node of true size. The default is `kernel` where it can run and no kubelet must evict. */
export async function chooseForConfirmation(
  options: ClusterOptions,
  context: Context,
  needsEviction = false,
): Promise<{ provider: Provider; capabilities: TrueSizeCapabilities }> {
  const canUseKernel = async (): Promise<boolean> =>
    !needsEviction &&
    canRunGuests() &&
    (packagesToInstall([DEFAULT_KERNEL.recipe, cPrograms]).length === 0 ||
      (await findDefault(context.signal))[0] !== "kind");
  const cluster = options.cluster ?? ((await canUseKernel()) ? "kernel" : undefined);
  const provider = await chooseProvider({ ...options, cluster }, context, "--confirm");
  const [capabilities] = await provider.survey(context);
  if (capabilities.sizing === "fixed")
    throw new InputError(
      `--confirm needs a node of true size, but ${capabilities.reason}. Use --cluster ${needsEviction ? "vm" : "kernel"}`,
    );
  if (needsEviction && !capabilities.hasKubelet)
    throw new InputError(
      `--confirm needs a kubelet to evict, and the ${provider.name} cluster has none. Use vm or kind`,
    );
  return { provider, capabilities };
}

async function findDefault(signal: AbortSignal): Promise<[name: string, reason: string]> {
  const settings = await readClusterFile(findShipped("cluster", "kind").path);
  if (settings.type !== "kind") return ["vm", "the shipped kind cluster has been changed"];
  try {
    return ["kind", `a Docker engine answers at ${(await findFitEngine(settings, signal)).endpoint}`];
  } catch (error) {
    if (!(error instanceof UnfitEngineError) || !canRunGuests()) throw error;
    return ["vm", error.state.replace(/ \(.*/, "")];
  }
}
