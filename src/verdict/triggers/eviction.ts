import { isTooCloseToCall } from "../../kernel/ranking.ts";
import { type EvictablePod, findNextEvicted, isMeasuredAsPlanned } from "../../kubernetes/eviction.ts";
import { evictablePodsOf, type Plan } from "../../plan/plan.ts";
import type { Eviction, Evidence } from "../../record/evidence.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { formatBytes } from "../../util/quantity.ts";
import { observeKill } from "../observe-kill.ts";
import type { JudgedDeath, Judgement } from "../result.ts";
import type { TriggerJudge } from "./trigger.ts";
export const evictionJudge: TriggerJudge = {
  action: "the kubelet evicted",
  outsiderReason: "the kubelet evicted a critical pod",
  describeUncertainty: () => "the few MiB that a pod is charged beyond its processes",
  judge: (plan, evidence) => judgeEvictions(plan, evictablePodsOf(plan), evidence),
};

/** Judges by the kubelet's own records. */
function judgeEvictions(plan: Plan, evictablePods: readonly EvictablePod[], evidence: Evidence): Judgement {
  const { evictions, workingSets, failure } = evidence;
  const kills = eventsOfTrial(evidence).map((event) => observeKill(plan, evidence, event));
  const observed = evictions.map((eviction) => ({
    ...eviction,
    workingSetBytes: workingSets.find(({ pod }) => pod === eviction.pod)?.bytes ?? null,
  }));
  const invalid = (reason: string): Judgement => ({ reason, kills, deaths: [], evictions: observed });

  if (kills[0]) return invalid(`the kernel killed ${kills[0].victim.process} before the kubelet was done`);
  if (evictions.length < plan.deaths.length)
    return invalid(failure ?? `the kubelet evicted ${evictions.length} of ${plan.deaths.length} pods`);
  const stray = evictablePods.find((evictable) => !isMeasuredAsPlanned(evictable, workingSets));
  if (stray) {
    const bytes = workingSets.find(({ pod }) => pod === stray.pod)?.bytes;
    return invalid(
      `the kubelet measured ${bytes ? formatBytes(bytes) : "nothing"} for ${stray.pod}, not the planned ${formatBytes(stray.usageBytes)}`,
    );
  }
  const unrelated = findUnrelatedEviction(evictions);
  if (unrelated) return invalid(unrelated);

  const deaths = plan.deaths.map(({ predictedVictims: planned, violatingVictims }, position): JudgedDeath => {
    // Pods that tie may go in either order, so each prediction starts from those that are really left.
    const gone = evictions.slice(0, position).map(({ pod }) => pod);
    const predictedVictims = findNextEvicted(evictablePods.filter(({ pod }) => !gone.includes(pod)));
    const victim = evictions[position]?.pod ?? "";
    if (!evictablePods.some(({ pod }) => pod === victim))
      return { victim, predicted: predictedVictims, outcome: "outsider" };
    const outcome = [planned, predictedVictims].some((victims) => isTooCloseToCall(victims, violatingVictims))
      ? "too-close"
      : violatingVictims.includes(victim)
        ? "broken"
        : "met";
    return { victim, predicted: predictedVictims, outcome };
  });
  return { reason: null, kills, deaths, evictions: observed };
}

/** An eviction for disk space or for process ids says nothing about memory. */
export function findUnrelatedEviction(evictions: readonly Eviction[]): string | undefined {
  const unrelated = evictions.find(({ message }) => !message.includes("low on resource: memory"));
  return unrelated && `${unrelated.pod} was not evicted for memory: ${unrelated.message}`;
}
