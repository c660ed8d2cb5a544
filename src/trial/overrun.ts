import { waitFor } from "../host/wait.ts";
import { eventsOfTrial } from "../kernel-log/trial-events.ts";
import { load, loadSeconds } from "./load.ts";
import { protectOutsiders } from "./scores.ts";
import type { Underway } from "./underway.ts";

/** Lets each container that outgrows its limit do so, one after the other. */
export async function burstIntoLimits(trial: Underway): Promise<void> {
  const { plan, session, members, evidence, step } = trial;
  const { helper, signal } = session;
  const containers = plan.deaths.flatMap(({ limit }) => limit?.container ?? []);
  await load(
    trial,
    members.filter(({ group }) => !containers.includes(group.container)),
    "burst",
  );
  await protectOutsiders(trial);
  for (const container of containers) {
    step.update(`bursting ${container} into its limit`);
    const bursting = members.filter(({ group }) => group.container === container);
    await Promise.all(bursting.map(({ pid }) => helper.order(pid, "burst")));
    await waitFor(`a kill at the limit of ${container}`, { seconds: loadSeconds(bursting), signal }, async () => {
      evidence.kernelLog += await helper.readKernelLog();
      return eventsOfTrial(evidence).some(({ victim }) => bursting.some(({ name }) => name === victim.name));
    });
  }
}
