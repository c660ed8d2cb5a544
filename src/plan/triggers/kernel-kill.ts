import { countingErrorBytes, type Kernel } from "../../kernel/badness.ts";
import { idOf } from "../../model/kill.ts";
import type { PlannedDeath } from "../../model/rule.ts";
import { MiB } from "../../util/quantity.ts";
import { findSurvivors } from "../../workload/expectation.ts";
import type { Workload } from "../../workload/workload.ts";
import type { NodeConfig } from "../node-config.ts";
import type { Sizing } from "../sizing/size-for-oom.ts";
import type { TriggerPlan } from "./trigger.ts";

const WIDEST_TOLERANCE_BYTES = 4 * MiB;
/** This is under a half, so that two processes whose sizes are both off cannot swap places. */
const TOLERATED_SHARE_OF_MARGIN = 0.45;

export function nodeConfigOfKill({ nodeMemoryBytes, podsLimitBytes, swapBytes, groupKill }: Workload): NodeConfig {
  return {
    nodeMemoryBytes,
    ...(podsLimitBytes && { podsLimitBytes }),
    ...(swapBytes > 0 && { swapBytes }),
    ...(!groupKill && { groupKill }),
  };
}

/** What both of the kernel's triggers add to a sizing. */
export function planKills(
  workload: Workload,
  sizing: Sizing,
  deaths: PlannedDeath[],
  kernel: Kernel,
): Omit<TriggerPlan, "trigger"> {
  const errorBytes = countingErrorBytes(kernel);
  const tolerances = deaths.flatMap(({ marginBytes }) =>
    marginBytes === null ? [] : [marginBytes * TOLERATED_SHARE_OF_MARGIN],
  );
  return {
    ...sizing,
    deaths,
    mustSurvive: findSurvivors(workload, sizing.groups).map(idOf),
    countingErrorBytes: errorBytes,
    toleranceBytes: Math.floor(Math.min(Math.max(WIDEST_TOLERANCE_BYTES, errorBytes), ...tolerances)),
  };
}
