import { waitFor } from "../../host/wait.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { burst, loadSeconds } from "../load.ts";
import { protectOutsiders } from "../oom-score-adj.ts";
import { forbidSwap } from "../shared-node.ts";
import type { TrialContext } from "../trial-context.ts";

/** Lets each container that outgrows its limit do so, one after the other. */
export async function burstIntoLimits(trial: TrialContext): Promise<void> {
  const { plan, connection, processes, evidence, step } = trial;
  const { helper, signal } = connection;
  const containers = plan.deaths.flatMap(({ limit }) => limit?.container ?? []);
  await burst(
    trial,
    processes.filter(({ group }) => !containers.includes(group.container)),
  );
  await forbidSwap(trial);
  await protectOutsiders(trial);
  for (const container of containers) {
    step.update(`bursting ${container} into its limit`);
    const bursting = processes.filter(({ group }) => group.container === container);
    await connection.reportLimit.spend(signal, async () => {
      await Promise.all(bursting.map(({ pid }) => helper.burst(pid)));
      await waitFor(`a kill at the limit of ${container}`, { seconds: loadSeconds(bursting), signal }, async () => {
        evidence.kernelLog += await helper.readKernelLog();
        return eventsOfTrial(evidence).some(({ victim }) => bursting.some(({ name }) => name === victim.name));
      });
    });
  }
}
