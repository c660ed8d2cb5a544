import type { OomEvent } from "../../kernel/log/oom-event.ts";
import type { Plan } from "../../plan/plan.ts";
import { listKilledProcesses } from "../../record/killed-processes.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { formatBytes } from "../../util/quantity.ts";
import { judgeKill, KERNEL_AS_KILLER, tookItsEquals } from "../judge-kill.ts";
import { observeKill, type PlannedProcesses, plannedProcessesOf } from "../observe-kill.ts";
import type { Judgement } from "../result.ts";
import { explainMissingOom, findInvalidity } from "../validity.ts";
import type { TriggerJudge } from "./trigger.ts";
/** One report for each planned death, in their order. */
export const suddenOomJudge: TriggerJudge = {
  ...KERNEL_AS_KILLER,
  describeUncertainty: ({ countingErrorBytes }) =>
    `the kernel's counting error of ${formatBytes(countingErrorBytes)}, or what the test itself changes of their sizes`,
  judge(plan, evidence) {
    const planned = plannedProcessesOf(plan, evidence);
    const alive = new Map(planned);
    const events = eventsOfTrial(evidence);
    const judgement: Judgement = { reason: null, kills: [], deaths: [], evictions: [] };
    for (const [position, death] of plan.deaths.entries()) {
      const event = events[position];
      if (!event) return { ...judgement, reason: explainMissingOom(evidence) };
      const kill = observeKill(plan, evidence, event, death.violatingVictims);
      judgement.kills.push(kill);
      const reason = findInvalidity(plan, evidence, event, {
        processes: alive,
        totalBytes: plan.domain.totalBytes,
        isInMidBurst: false,
      });
      if (reason) return { ...judgement, reason };
      for (const name of listKilledProcesses(plan, evidence, event)) alive.delete(name);
      const judged = judgeKill(plan, death, kill);
      // Process 1 went in place of its equal and took the rest along, so the later deaths were never put to the test.
      const isCutShort = position < plan.deaths.length - 1 && (alive.size === 0 || tookItsEquals(plan, kill));
      judgement.deaths.push(isCutShort && judged.outcome === "met" ? { ...judged, outcome: "too-close" } : judged);
      if (isCutShort) break;
    }
    return { ...judgement, reason: findSurplusKill(plan, events, planned) };
  },
};

/** A later kill takes nothing from the first choice, but the trial then cannot show that anyone survived. */
function findSurplusKill(
  { deaths, mustSurvive }: Plan,
  events: readonly OomEvent[],
  planned: PlannedProcesses,
): string | null {
  const count = events.filter(({ victim }) => planned.has(victim.name)).length;
  return mustSurvive.length > 0 && count > deaths.length
    ? `the squeeze made ${count} kills, not the planned ${deaths.length}`
    : null;
}
