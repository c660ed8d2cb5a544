import { sizesAtNextKill } from "../../plan/runaway/next-kill.ts";
import { grow } from "../load.ts";
import { squeezeWhile } from "../squeeze.ts";
import type { TrialContext } from "../trial-context.ts";

/** Before each kill, the runaway takes what the last one freed. The filler stands for any processes that it would add. */
export function growUntilKilled(trial: TrialContext): Promise<void> {
  const { plan, processes } = trial;
  const growing = processes.filter(({ group }) => group.bytes > group.steadyBytes);
  return squeezeWhile(trial, async (dead, killCount) => {
    const killed = processes.filter(({ name }) => dead.has(name)).map(({ group }) => group);
    const sizeOf = sizesAtNextKill(plan, killed, killCount);
    if (sizeOf) await grow(trial, growing, sizeOf);
    return sizeOf !== undefined;
  });
}
