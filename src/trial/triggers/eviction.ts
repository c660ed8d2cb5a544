import { DeadlineError, waitFor } from "../../host/wait.ts";
import { isMeasuredAsPlanned } from "../../kubernetes/eviction.ts";
import { MachineError } from "../../util/errors.ts";
import { KubeletPods } from "../kubernetes/kubelet-pods.ts";
import { burst } from "../load.ts";
import type { NodeConnection } from "../node-connection.ts";
import { protectOutsiders } from "../oom-score-adj.ts";
import { reserveAllBut } from "../reservations.ts";
import type { TrialContext } from "../trial-context.ts";

const STATISTICS_SECONDS = 60;
const BASE_SECONDS = 120;
/** The kubelet looks every ten seconds, and evicts one pod at a time. */
const SECONDS_PER_EVICTION = 40;

/** Holds the pods' available memory under the kubelet's threshold until the planned number of pods is evicted. */
export async function pressUntilEvicted(trial: TrialContext): Promise<void> {
  const { plan, connection, pods, processes, evidence, step } = trial;
  const { signal } = connection;
  if (plan.trigger.kind !== "eviction" || !(pods instanceof KubeletPods))
    throw new MachineError("an eviction needs its own plan, and a kubelet");
  const { evictablePods, availableBytes } = plan.trigger;
  await burst(trial, processes);
  await protectOutsiders(trial);

  // The kubelet ranks by figures that can be seconds old. If they stay wrong, the record will show it.
  step.update("waiting for the kubelet to measure the pods");
  await waitFor("the kubelet's statistics", { seconds: STATISTICS_SECONDS, signal }, async () => {
    const workingSets = await pods.readWorkingSets();
    evidence.workingSets = workingSets;
    return evictablePods.every((evictable) => isMeasuredAsPlanned(evictable, workingSets));
  }).catch((error: unknown) => {
    if (!(error instanceof DeadlineError)) throw error;
  });

  const seconds = BASE_SECONDS + SECONDS_PER_EVICTION * plan.deaths.length;
  await waitFor(`the kubelet to evict ${plan.deaths.length} pods`, { seconds, signal }, async () => {
    await reserveAllBut(connection, availableBytes - (await readInactiveCacheBytes(connection)));
    evidence.evictions = await pods.readEvictions();
    step.update(`${evidence.evictions.length} of ${plan.deaths.length} pods evicted`);
    return evidence.evictions.length >= plan.deaths.length;
  });
}

/** The kubelet counts it as available. */
async function readInactiveCacheBytes({ helper, podsCgroup }: NodeConnection): Promise<number> {
  return Number(/^inactive_file (\d+)/m.exec(await helper.readCgroupFile(podsCgroup, "memory.stat"))?.[1]);
}
