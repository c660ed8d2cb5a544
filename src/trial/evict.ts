import { MachineError } from "../errors.ts";
import { Cleanup } from "../host/cleanup.ts";
import { DeadlineError, waitFor } from "../host/wait.ts";
import { isMeasuredAsPlanned } from "../model/eviction.ts";
import { load } from "./load.ts";
import { protectOutsiders } from "./scores.ts";
import { workingBytesOf } from "./squeeze.ts";
import type { Underway } from "./underway.ts";

const STATISTICS_SECONDS = 60;
const BASE_SECONDS = 120;
/** The kubelet looks every ten seconds, and evicts one pod at a time. */
const SECONDS_PER_EVICTION = 40;

/** Holds `memory.available` under the kubelet's threshold until the planned number of pods is evicted. */
export async function pressUntilEvicted(trial: Underway): Promise<void> {
  const { plan, session, deployment, members, evidence, step } = trial;
  const { helper, signal } = session;
  if (plan.trigger.kind !== "eviction") throw new MachineError("this plan is not for an eviction");
  const { standings, availableBytes } = plan.trigger;
  await load(trial, members, "burst");
  await protectOutsiders(trial);

  // The kubelet ranks by figures that can be seconds old. If they stay wrong, the record will show it.
  step.update("waiting for the kubelet to measure the pods");
  await waitFor("the kubelet's statistics", { seconds: STATISTICS_SECONDS, signal }, async () => {
    const workingSets = await deployment.readWorkingSets();
    evidence.workingSets = workingSets;
    return standings.every((standing) => isMeasuredAsPlanned(standing, workingSets));
  }).catch((error: unknown) => {
    if (!(error instanceof DeadlineError)) throw error;
  });

  const seconds = BASE_SECONDS + SECONDS_PER_EVICTION * plan.deaths.length;
  await using cleanup = new Cleanup();
  cleanup.defer(() => helper.stopPressure());
  await helper.startPressure(availableBytes, workingBytesOf(session), seconds);
  await waitFor(`the kubelet to evict ${plan.deaths.length} pods`, { seconds, signal }, async () => {
    evidence.evictions = await deployment.readEvictions();
    step.update(`${evidence.evictions.length} of ${plan.deaths.length} pods evicted`);
    return evidence.evictions.length >= plan.deaths.length;
  });
}
