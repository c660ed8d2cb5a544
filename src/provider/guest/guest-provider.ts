import { availableParallelism } from "node:os";
import { fingerprint, isBuilt, partDirectory } from "../../host/cache.ts";
import { availableHostBytes } from "../../host/memory.ts";
import { commandLine } from "../../host/paths.ts";
import { LARGEST_NODE_BYTES, SMALLEST_NODE_BYTES, type TrueSizeCapabilities } from "../../plan/capabilities.ts";
import type { TestNodeConfig } from "../../plan/node-config.ts";
import { MachineError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes, KiB, TiB } from "../../util/quantity.ts";
import type { KernelSettings, VmSettings } from "../cluster-file.ts";
import { estimateTrialSeconds, type TrialRates } from "../estimate.ts";
import type { Cost, HealthCheck, NodePlans, Provider, TestNode } from "../provider.ts";
import { chooseAccelerators, findKvmObstacle, kvmOverheadBytes } from "./accelerator.ts";
import { cPrograms } from "./c-programs.ts";
import type { GuestBase } from "./guest.ts";
import { type GuestMemory, hostBytesOf, layOutMemory, memoryForPlans } from "./guest-memory.ts";
import { type GuestKernel, largestMachineBytes } from "./kernels.ts";
import { buildParts, packagesToInstall, type Recipe, setUpParts } from "./recipes.ts";

/** What runs in a guest, and beside it. */
export interface GuestContents {
  capabilities: Pick<
    TrueSizeCapabilities,
    "hasKubelet" | "hasKubeletVersions" | "groupKill" | "kubeletMemory" | "software"
  >;
  /** For one node, or with none for all that were chosen. */
  recipes(node?: TestNodeConfig): Recipe[];
  /** Of the host, beside QEMU. */
  hostBytes: number;
  /** Under emulation, beside the kernel's boot. */
  startSeconds: number;
  rates: TrialRates;
  needsNewNodeAfter?: Cost["needsNewNodeAfter"];
  start(base: GuestBase, node: TestNodeConfig, context: Context): Promise<TestNode>;
}

const BOOT_SECONDS = 4;
const BOOT_SECONDS_PER_TIB = 4;
const PLATFORM = `${process.platform} on ${process.arch}`;
const SUPPORTED_PLATFORM = "linux on x64";

/** The part that `vm` and `kernel` share. */
export function guestProvider(
  name: string,
  settings: VmSettings | KernelSettings,
  kernels: readonly [GuestKernel, ...GuestKernel[]],
  contents: GuestContents,
): Provider {
  const setupCommand = commandLine("setup", "--cluster", settings.type);
  const allRecipes = (): Recipe[] => [...kernels.map(({ recipe }) => recipe), ...contents.recipes(), cPrograms];
  const kernelOf = ([{ node }]: NodePlans): GuestKernel =>
    kernels.find(({ version }) => version === node.kernelVersion) ?? kernels[0];
  const acceleratorsFor = ({ machineBytes }: GuestMemory): GuestBase["accelerators"] =>
    chooseAccelerators(settings.accelerator, machineBytes);
  const capabilitiesOn = (kernel: GuestKernel): TrueSizeCapabilities => ({
    ...contents.capabilities,
    software: { ...(kernel.version && { kernelVersion: kernel.version }), ...contents.capabilities.software },
    sizing: "true-size",
    cluster: name,
    kernel: { pageBytes: 4 * KiB, cpus: settings.cpus },
    smallestNodeBytes: SMALLEST_NODE_BYTES,
    largestNodeBytes: LARGEST_NODE_BYTES,
    largestMachineBytes: largestMachineBytes(kernel),
    realMemoryBytes: settings.realMemory,
  });
  // Nodes that start at once would each build what is missing.
  let building: Promise<void> = Promise.resolve();
  return {
    name,
    fingerprint: fingerprint(settings, []),
    mostNodes: Math.max(1, Math.floor(availableParallelism() / settings.cpus)),
    diagnose: async () => diagnose(allRecipes(), setupCommand),
    async setUp(context) {
      requireSupportedPlatform(settings.type);
      await setUpParts(allRecipes(), context);
    },
    survey: async () => [capabilitiesOn(kernels[0]), ...kernels.slice(1).map(capabilitiesOn)],
    estimate(plans) {
      const memory = memoryForPlans(plans, kernelOf(plans));
      const kvmBytes = acceleratorsFor(memory).includes("kvm") ? kvmOverheadBytes(memory.machineBytes) : 0;
      return {
        hostBytes: hostBytesOf(memory) + contents.hostBytes + kvmBytes,
        startSeconds: BOOT_SECONDS + (BOOT_SECONDS_PER_TIB * memory.totalBytes) / TiB + contents.startSeconds,
        trialSeconds: (plan) => estimateTrialSeconds(plan, contents.rates),
        needsNewNodeAfter: contents.needsNewNodeAfter,
      };
    },
    [Symbol.asyncDispose]: async () => {},
    availableBytes: async () => availableHostBytes(),
    async start(plans, context) {
      requireSupportedPlatform(settings.type);
      const [[{ node }], kernel] = [plans, kernelOf(plans)];
      building = building.then(() =>
        buildParts([kernel.recipe, ...contents.recipes(node), cPrograms], setupCommand, context),
      );
      await building;
      const memory = memoryForPlans(plans, kernel);
      const { nodeMemoryBytes = 0 } = node;
      if (memory.totalBytes < nodeMemoryBytes)
        context.progress.say(
          `Linux ${kernel.version} cannot boot a guest of ${formatBytes(nodeMemoryBytes)} in good time, so a cgroup of that size stands for the node`,
        );
      const folders = { image: partDirectory(kernel.recipe), cPrograms: partDirectory(cPrograms) };
      return contents.start(
        { ...folders, cpus: settings.cpus, memory, accelerators: acceleratorsFor(memory) },
        node,
        context,
      );
    },
  };
}

export function canRunGuests(): boolean {
  return PLATFORM === SUPPORTED_PLATFORM;
}

function requireSupportedPlatform(type: string): void {
  if (!canRunGuests())
    throw new MachineError(`the ${type} cluster needs ${SUPPORTED_PLATFORM}, and this is ${PLATFORM}`);
}

function diagnose(recipes: readonly Recipe[], setupCommand: string): HealthCheck[] {
  if (!canRunGuests()) return [{ subject: "platform", state: PLATFORM, remedy: `use ${SUPPORTED_PLATFORM}` }];
  const runSetup = { remedy: `run ${setupCommand}` };
  const missing = packagesToInstall(recipes);
  const kvmObstacle = findKvmObstacle(TiB);
  const leastHostBytes = hostBytesOf(layOutMemory(SMALLEST_NODE_BYTES, SMALLEST_NODE_BYTES));
  return [
    {
      subject: "host packages",
      ...(missing.length > 0 ? { state: `missing ${missing.join(", ")}`, ...runSetup } : { state: "installed" }),
    },
    ...recipes.map((recipe) => ({
      subject: recipe.name,
      ...(isBuilt(recipe) ? { state: "in the cache" } : { state: "not built", ...runSetup }),
    })),
    { subject: "KVM", state: kvmObstacle ? `${kvmObstacle}, so a 1Ti node is emulated` : "is tried first" },
    {
      subject: "host memory",
      state: `${formatBytes(availableHostBytes())} available`,
      ...(availableHostBytes() < leastHostBytes && { remedy: `free at least ${formatBytes(leastHostBytes)}` }),
    },
  ];
}
