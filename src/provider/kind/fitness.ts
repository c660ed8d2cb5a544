import { SQUEEZE_ROOM_BYTES } from "../../plan/capabilities.ts";
import type { Plan } from "../../plan/plan.ts";
import { highest } from "../../util/numbers.ts";
import { formatBytes, GiB, MiB } from "../../util/quantity.ts";
import type { KindSettings } from "../cluster-file.ts";
import { type EngineInfo, UnfitEngineError } from "./engine.ts";
import type { KernelProbe } from "./probe.ts";

/** For systemd, containerd and the kubelet, which run outside the pods' cgroup, and their programs' pages. */
const NODE_DAEMONS_BYTES = 0.75 * GiB;
/** Each pod has a containerd shim, which runs outside the pods' cgroup. */
const SHIM_BYTES = 8 * MiB;
/** The control plane's four pods, with their programs pinned in memory. */
const CONTROL_PLANE_BYTES = 0.75 * GiB;
/** The engine's own daemons, and what the filler always leaves it. */
const ENGINE_RESERVE_BYTES = 0.5 * GiB;

const USE_VM = "or use --cluster vm";
const ROOTFUL = `use an engine that runs as root, ${USE_VM}`;

/** The bound on a node's real memory. It is above the pods' limit, so that the pods' limit is reached first. */
export function nodeLimitBytes({ memory }: KindSettings, podCount: number): number {
  return memory + NODE_DAEMONS_BYTES + podCount * SHIM_BYTES;
}

/** What the control plane takes on the node that runs the trials. */
export function controlPlaneBytes({ worker }: KindSettings): number {
  return worker ? 0 : CONTROL_PLANE_BYTES;
}

export function usableBytes(settings: KindSettings): number {
  return settings.memory - SQUEEZE_ROOM_BYTES - controlPlaneBytes(settings);
}

export function engineBytes(settings: KindSettings, podCount = 0): number {
  return (
    nodeLimitBytes(settings, podCount) +
    (settings.worker ? CONTROL_PLANE_BYTES + NODE_DAEMONS_BYTES : 0) +
    ENGINE_RESERVE_BYTES
  );
}

/** Makes all the checks that need no container. */
export function requireFitEngine(info: EngineInfo, settings: KindSettings): void {
  if (info.OSType !== "linux")
    throw new UnfitEngineError(`the engine runs ${info.OSType} containers`, "switch it to Linux containers");
  if (info.CgroupVersion !== "2") {
    throw new UnfitEngineError(
      "the engine uses cgroup v1",
      `boot its kernel with systemd.unified_cgroup_hierarchy=1, ${USE_VM}`,
    );
  }
  if (info.SecurityOptions?.some((option) => option.includes("name=rootless"))) {
    throw new UnfitEngineError("the engine is rootless, so it cannot set a negative oom_score_adj", ROOTFUL);
  }
  requireMemory(info.MemTotal, "in all", settings);
}

export function requireFitKernel(probe: KernelProbe, settings: KindSettings): void {
  if (!probe.setsNegativeScores)
    throw new UnfitEngineError("a privileged container cannot set a negative oom_score_adj", ROOTFUL);
  if (!probe.readsKernelLog) throw new UnfitEngineError("a privileged container cannot read the kernel's log", ROOTFUL);
  if (!probe.hasMemoryController) {
    throw new UnfitEngineError(
      "containers have no memory controller",
      `boot the engine's kernel with cgroup_enable=memory, ${USE_VM}`,
    );
  }
  requireMemory(probe.availableBytes, "available", settings);
}

function requireMemory(bytes: number, qualifier: string, settings: KindSettings): void {
  if (bytes >= engineBytes(settings)) return;
  throw new UnfitEngineError(
    `the engine has ${formatBytes(bytes)} of memory ${qualifier}, and this cluster needs ${formatBytes(engineBytes(settings))}`,
    "give the engine more memory, stop other containers, or lower `memory` in a copy of the cluster file",
  );
}

export function mostPods(plans: readonly Plan[]): number {
  return highest(plans.map(({ pods }) => pods.length));
}
