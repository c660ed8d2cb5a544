import { eventsOfTrial } from "../kernel-log/trial-events.ts";
import { findNextEvicted, isMeasuredAsPlanned, type PodStanding } from "../model/eviction.ts";
import type { Evidence } from "../model/evidence.ts";
import type { Plan } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import { isTooCloseToCall } from "../model/ranking.ts";
import { fieldOf, observeKill } from "./judge-kills.ts";
import type { Judgement, Step } from "./result.ts";

/** Judges by the kubelet's own records. */
export function judgeEvictions(plan: Plan, standings: readonly PodStanding[], evidence: Evidence): Judgement {
  const { evictions = [], workingSets = [], failure } = evidence;
  const kills = eventsOfTrial(evidence).map((event) => observeKill(plan, evidence, event, fieldOf(plan, evidence)));
  const observed = evictions.map((eviction) => ({
    ...eviction,
    workingSetBytes: workingSets.find(({ pod }) => pod === eviction.pod)?.bytes ?? null,
  }));
  const invalid = (reason: string): Judgement => ({ reason, kills, steps: [], evictions: observed });

  if (kills[0]) return invalid(`the kernel killed ${kills[0].victim.process} before the kubelet was done`);
  if (evictions.length < plan.deaths.length)
    return invalid(failure ?? `the kubelet evicted ${evictions.length} of ${plan.deaths.length} pods`);
  const stray = standings.find((standing) => !isMeasuredAsPlanned(standing, workingSets));
  if (stray) {
    const bytes = workingSets.find(({ pod }) => pod === stray.pod)?.bytes;
    return invalid(
      `the kubelet measured ${bytes ? formatBytes(bytes) : "nothing"} for ${stray.pod}, not the planned ${formatBytes(stray.usageBytes)}`,
    );
  }
  const unrelated = evictions.find(({ message }) => !message.includes("low on resource: memory"));
  if (unrelated) return invalid(`${unrelated.pod} was not evicted for memory: ${unrelated.message}`);

  const steps = plan.deaths.map(({ breaking }, position): Step => {
    // Pods that tie may go in either order, so each prediction starts from those that are really left.
    const gone = evictions.slice(0, position).map(({ pod }) => pod);
    const leaders = findNextEvicted(standings.filter(({ pod }) => !gone.includes(pod)));
    const victim = evictions[position]?.pod ?? "";
    if (!standings.some(({ pod }) => pod === victim)) return { victim, predicted: leaders, outcome: "outsider" };
    const outcome = isTooCloseToCall(leaders, breaking) ? "too-close" : breaking.includes(victim) ? "broken" : "met";
    return { victim, predicted: leaders, outcome };
  });
  return { reason: null, kills, steps, evictions: observed };
}
