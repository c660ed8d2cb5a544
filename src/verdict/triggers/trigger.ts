import type { Plan } from "../../plan/plan.ts";
import type { Evidence } from "../../record/evidence.ts";
import type { Judgement, TrialResult } from "../result.ts";
/** How the evidence of one trigger is read. */
export interface TriggerJudge {
  /** As in "the kernel killed web". */
  action: string;
  /** Why the death of something that was not among the candidates decides nothing. */
  outsiderReason: string;
  /** What lies between a passing and a failing victim that are too close to call. */
  describeUncertainty(plan: Plan): string;
  judge(plan: Plan, evidence: Evidence): Judgement;
  /** Why these valid trials give no verdict, where that depends on more than the plan's deaths. */
  findUndecided?(plan: Plan, valid: readonly TrialResult[]): string | undefined;
}
