import { type HostPackage, installPackages, missingPackages } from "../../host/apt.ts";
import { ensureBuilt, fingerprint, isBuilt, type Part } from "../../host/cache.ts";
import { availableHostBytes } from "../../host/memory.ts";
import { commandLine } from "../../host/paths.ts";
import { LARGEST_NODE_BYTES, SMALLEST_NODE_BYTES } from "../../plan/capabilities.ts";
import { OWN_KUBERNETES } from "../../plan/node-config.ts";
import { MachineError } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes, KiB, TiB } from "../../util/quantity.ts";
import type { VmSettings } from "../cluster-file.ts";
import { groupKillOf } from "../kubelet-settings.ts";
import type { HealthCheck, Provider } from "../provider.ts";
import { chooseAccelerators, findKvmObstacle, kvmOverheadBytes } from "./accelerator.ts";
import { COMPILER_PACKAGES, cPrograms } from "./c-programs.ts";
import { DEBIAN_BUILD_PACKAGES } from "./debian.ts";
import { hostBytesOf, layOutMemory, memoryForPlans } from "./guest-memory.ts";
import { kubernetesPrograms } from "./kubernetes-programs.ts";
import { nodeImage } from "./node-image.ts";
import { type KubernetesOptions, requireKubernetesBin } from "./own-kubernetes.ts";
import { QEMU } from "./qemu-command.ts";
import type { VmParts } from "./vm-node.ts";

const QEMU_PACKAGE: HostPackage = { name: "qemu-system-x86", provides: QEMU };
/** Under emulation. */
const START_SECONDS = 16;
const START_SECONDS_PER_TIB = 4;
const TRIAL_SECONDS = 10;
const PLATFORM = `${process.platform} on ${process.arch}`;
const SUPPORTED_PLATFORM = "linux on x64";

export function vmProvider(
  name: string,
  settings: VmSettings,
  { kubernetesBin, featureGates = {} }: KubernetesOptions,
): Provider {
  const ownPrograms = kubernetesBin === undefined ? undefined : requireKubernetesBin(kubernetesBin);
  return {
    name,
    fingerprint: fingerprint(settings, []),
    diagnose: async () => diagnose(),
    async setUp(context) {
      requireSupportedPlatform();
      await installPackages(packagesToInstall(), context);
      await buildVmParts(context);
    },
    survey: async () => ({
      sizing: "true-size",
      cluster: name,
      kernel: { pageBytes: 4 * KiB, cpus: settings.cpus },
      groupKill: groupKillOf(settings.kubelet),
      software: {
        ...(ownPrograms && { kubernetesVersion: OWN_KUBERNETES }),
        ...(Object.keys(featureGates).length > 0 && { featureGates }),
      },
      smallestNodeBytes: SMALLEST_NODE_BYTES,
      largestNodeBytes: LARGEST_NODE_BYTES,
      realMemoryBytes: settings.realMemory,
    }),
    estimate(plans, trials) {
      const memory = memoryForPlans(plans);
      const startSeconds = START_SECONDS + (START_SECONDS_PER_TIB * memory.totalBytes) / TiB;
      const mayUseKvm = chooseAccelerators(settings.accelerator, memory.machineBytes).includes("kvm");
      return {
        hostBytes: hostBytesOf(memory) + (mayUseKvm ? kvmOverheadBytes(memory.machineBytes) : 0),
        seconds: startSeconds + TRIAL_SECONDS * trials * plans.length,
      };
    },
    [Symbol.asyncDispose]: async () => {},
    availableBytes: async () => availableHostBytes(),
    async start(plans, context) {
      const parts = await buildVmParts(context);
      const { startVmNode } = await import("./vm-node.ts");
      return startVmNode(
        {
          ...parts,
          settings,
          node: plans[0].node,
          memory: memoryForPlans(plans),
          programs: ownPrograms ?? parts.kubernetes,
        },
        context,
      );
    },
  };
}

function recipes(): { part: Part; needs: HostPackage[] }[] {
  return [
    { part: nodeImage, needs: DEBIAN_BUILD_PACKAGES },
    { part: kubernetesPrograms(), needs: [] },
    { part: cPrograms, needs: COMPILER_PACKAGES },
  ];
}

function packagesToInstall(): string[] {
  return missingPackages([QEMU_PACKAGE, ...recipes().flatMap(({ part, needs }) => (isBuilt(part) ? [] : needs))]);
}

/** Builds what can be built without root, and then names the command for the rest. */
export async function buildVmParts(context: Context): Promise<VmParts> {
  requireSupportedPlatform();
  for (const { part, needs } of recipes()) {
    if (missingPackages(needs).length === 0) await ensureBuilt(part, context);
  }
  const missing = packagesToInstall();
  if (missing.length > 0) {
    throw new MachineError(
      `the vm cluster needs these host packages: ${missing.join(", ")}. Run: ${commandLine("setup")}`,
    );
  }
  return {
    image: await ensureBuilt(nodeImage, context),
    kubernetes: await ensureBuilt(kubernetesPrograms(), context),
    cPrograms: await ensureBuilt(cPrograms, context),
  };
}

export function canRunVm(): boolean {
  return PLATFORM === SUPPORTED_PLATFORM;
}

function requireSupportedPlatform(): void {
  if (!canRunVm()) throw new MachineError(`the vm cluster needs ${SUPPORTED_PLATFORM}, and this is ${PLATFORM}`);
}

function diagnose(): HealthCheck[] {
  if (!canRunVm()) return [{ subject: "platform", state: PLATFORM, remedy: `use ${SUPPORTED_PLATFORM}` }];
  const runSetup = { remedy: `run ${commandLine("setup")}` };
  const missing = packagesToInstall();
  const kvmObstacle = findKvmObstacle(TiB);
  const leastHostBytes = hostBytesOf(layOutMemory(SMALLEST_NODE_BYTES, SMALLEST_NODE_BYTES));
  return [
    {
      subject: "host packages",
      ...(missing.length > 0 ? { state: `missing ${missing.join(", ")}`, ...runSetup } : { state: "installed" }),
    },
    ...recipes().map(({ part }) => ({
      subject: part.name,
      ...(isBuilt(part) ? { state: "in the cache" } : { state: "not built", ...runSetup }),
    })),
    { subject: "KVM", state: kvmObstacle ? `${kvmObstacle}, so a 1Ti node is emulated` : "is tried first" },
    {
      subject: "host memory",
      state: `${formatBytes(availableHostBytes())} available`,
      ...(availableHostBytes() < leastHostBytes && { remedy: `free at least ${formatBytes(leastHostBytes)}` }),
    },
  ];
}
