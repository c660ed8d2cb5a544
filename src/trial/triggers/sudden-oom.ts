import { burst } from "../load.ts";
import { squeezeWhile } from "../squeeze.ts";
import type { TrialContext } from "../trial-context.ts";

/** Fills the plan's domain until the kernel kills, once for each planned death. */
export async function squeezeUntilDeaths(trial: TrialContext): Promise<void> {
  await burst(trial, trial.processes);
  await squeezeWhile(trial, (_dead, killCount) => killCount < trial.plan.deaths.length);
}
