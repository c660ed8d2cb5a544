import { findNextVictims, type ProcessGroup } from "../../model/kill.ts";
import type { Plan } from "../../plan/plan.ts";
import { withAliasing } from "../../plan/sizing/aliasing.ts";
import { groupsAtNextKill } from "../../plan/triggers/runaway.ts";
import { listKilledProcesses } from "../../record/killed-processes.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { observeKill, plannedProcessesOf } from "../observe-kill.ts";
import type { JudgedDeath, Judgement, Outcome } from "../result.ts";
import { explainMissingOom, findInvalidity } from "../validity.ts";
import { suddenOomJudge } from "./sudden-oom.ts";
import type { TriggerJudge } from "./trigger.ts";

/** One report for each kill, until the scenario ends or an expected survivor dies. */
export const runawayJudge: TriggerJudge = {
  ...suddenOomJudge,

  judge(plan, evidence) {
    const alive = new Map(plannedProcessesOf(plan, evidence));
    const events = eventsOfTrial(evidence);
    const killed: ProcessGroup[] = [];
    const judgement: Judgement = { reason: null, kills: [], deaths: [], evictions: [] };
    const { totalBytes } = plan.domain;
    for (let position = 0; ; position += 1) {
      const atKill = groupsAtNextKill(plan, killed, position);
      if (!atKill) break;
      const event = events[position];
      if (!event) return { ...judgement, reason: explainMissingOom(evidence) };
      const kill = observeKill(plan, evidence, event, plan.deaths[0]?.violatingVictims);
      judgement.kills.push(kill);
      const processes = new Map([...alive].map(([name, group]) => [name, withAliasing(atKill(group))]));
      const reason = findInvalidity(plan, evidence, event, { processes, totalBytes, isInMidBurst: false });
      if (reason) return { ...judgement, reason };
      const predicted = findNextVictims([...processes.values()], totalBytes, plan.kernel, plan.countingErrorBytes).ids;
      if (kill.victim.group === null) {
        const victim = `${kill.victim.process} (outside the workload)`;
        return { ...judgement, deaths: [...judgement.deaths, { victim, predicted, outcome: "outsider" }] };
      }
      judgement.deaths.push({ victim: kill.victim.group, predicted, outcome: "met" });
      for (const name of listKilledProcesses(plan, evidence, event)) {
        const group = alive.get(name);
        if (group && alive.delete(name)) killed.push(group);
      }
    }
    // The last death has the outcome of all, so that every one is compared with its prediction.
    const last = judgement.deaths.at(-1);
    if (last) last.outcome = outcomeOf(plan, judgement.deaths);
    return judgement;
  },
};

/** A tie between two bystanders decides nothing, since both die in turn. */
function outcomeOf({ trigger, groups, deaths: [planned] }: Plan, deaths: readonly JudgedDeath[]): Outcome {
  const violating = new Set(planned?.violatingVictims);
  const replicas = new Set(trigger.kind === "runaway" ? trigger.replicas.map(({ id }) => id) : []);
  const runaway = new Set(groups.flatMap(({ id, container }) => (replicas.has(container) ? id : [])));
  const violation = deaths.find(({ victim }) => violating.has(victim));
  if (violation) return violation.predicted.some((id) => runaway.has(id)) ? "too-close" : "broken";
  return deaths.some(({ predicted }) => predicted.some((id) => violating.has(id))) ? "too-close" : "met";
}
