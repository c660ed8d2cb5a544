import { groupsAtNextKill } from "../../plan/triggers/runaway.ts";
import { grow } from "../load.ts";
import { squeezeWhile } from "../squeeze.ts";
import type { TrialContext } from "../trial-context.ts";

/** Before each kill, the growers take what the last kill freed. The filler stands for any workers that they would add. */
export function growUntilKilled(trial: TrialContext): Promise<void> {
  const { plan, processes, connection } = trial;
  return squeezeWhile(trial, async (dead, killCount) => {
    const killed = processes.filter(({ name }) => dead.has(name)).map(({ group }) => group);
    const atKill = groupsAtNextKill(plan, killed, killCount);
    if (!atKill) return false;
    const alive = processes.filter(({ name }) => !dead.has(name));
    await grow(
      trial,
      alive.filter(({ group }) => group.bytes > group.steadyBytes),
      (group) => atKill(group).bytes,
    );
    // A formula that follows usage is applied again, as a node agent would.
    const { replicas = [], formula } = plan.trigger.kind === "runaway" ? plan.trigger : {};
    const rescored = alive.filter(({ group }) => formula && replicas.some(({ id }) => id === group.container));
    await Promise.all(rescored.map(({ pid, group }) => connection.helper.setAdj(pid, atKill(group).oomScoreAdj)));
    return true;
  });
}
