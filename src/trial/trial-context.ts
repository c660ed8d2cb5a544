import type { Plan } from "../plan/plan.ts";
import type { Evidence } from "../record/evidence.ts";
import type { Step } from "../util/progress.ts";
import type { NodeConnection } from "./node-connection.ts";
import type { RunningProcess, TrialPods } from "./trial-pods.ts";

/** A trial whose processes are running. Its steps add to the evidence as they go. */
export interface TrialContext {
  plan: Plan;
  connection: NodeConnection;
  pods: TrialPods;
  /** As they were when they started. */
  processes: RunningProcess[];
  evidence: Evidence;
  step: Step;
  /** From the trial's seed. */
  random(): number;
}
