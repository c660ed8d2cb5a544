import type { Workload } from "../../workload/workload.ts";
import { eviction } from "./eviction.ts";
import { livePressure } from "./live.ts";
import { ownLimit } from "./own-limit.ts";
import { runawayGrowth } from "./runaway.ts";
import { suddenOom } from "./sudden-oom.ts";
import type { KernelTriggerModel, TriggerModel } from "./trigger.ts";
export function triggerOf(workload: Workload): TriggerModel {
  if (workload.pressure === "live") return livePressure;
  return workload.pressure === "slow" ? eviction : kernelTriggerOf(workload);
}

/** How the kernel would kill, whatever the pressure. */
export function kernelTriggerOf({ domain, growers }: Workload): KernelTriggerModel {
  if (growers) return runawayGrowth;
  return domain === "container" ? ownLimit : suddenOom;
}
