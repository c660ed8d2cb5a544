import { eventsOfTrial } from "../../record/trial-events.ts";
import { judgeKill, KERNEL_AS_KILLER } from "../judge-kill.ts";
import { observeKill, plannedProcessesOf } from "../observe-kill.ts";
import type { Judgement } from "../result.ts";
import { explainMissingOom, findInvalidity } from "../validity.ts";
import type { TriggerJudge } from "./trigger.ts";
/** The first report at each container's limit. */
export const ownLimitJudge: TriggerJudge = {
  ...KERNEL_AS_KILLER,
  describeUncertainty: () => "what either could have reached in the burst",
  judge(plan, evidence) {
    const planned = [...plannedProcessesOf(plan, evidence)];
    const events = eventsOfTrial(evidence);
    const judgement: Judgement = { reason: null, kills: [], deaths: [], evictions: [] };
    for (const death of plan.deaths) {
      const processes = new Map(planned.filter(([, group]) => group.container === death.limit?.container));
      const event = events.find(({ tasks }) => tasks.some(({ name }) => processes.has(name)));
      if (!event) return { ...judgement, reason: explainMissingOom(evidence) };
      const kill = observeKill(plan, evidence, event, death.violatingVictims);
      judgement.kills.push(kill);
      const reason = findInvalidity(plan, evidence, event, {
        processes,
        totalBytes: death.limit?.bytes ?? 0,
        isInMidBurst: true,
      });
      if (reason) return { ...judgement, reason };
      judgement.deaths.push(judgeKill(plan, death, kill));
    }
    return judgement;
  },
};
