import { sizesAtNextKill } from "../../plan/triggers/runaway.ts";
import { grow } from "../load.ts";
import { squeezeWhile } from "../squeeze.ts";
import type { TrialContext } from "../trial-context.ts";

/** Before each kill, the growers take what the last kill freed. The filler stands for any workers that they would add. */
export function growUntilKilled(trial: TrialContext): Promise<void> {
  const { plan, processes } = trial;
  const growing = processes.filter(({ group }) => group.bytes > group.steadyBytes);
  return squeezeWhile(trial, async (dead, killCount) => {
    const killed = processes.filter(({ name }) => dead.has(name)).map(({ group }) => group);
    const sizeOf = sizesAtNextKill(plan, killed, killCount);
    const alive = growing.filter(({ name }) => !dead.has(name));
    if (sizeOf) await grow(trial, alive, sizeOf);
    return sizeOf !== undefined;
  });
}
