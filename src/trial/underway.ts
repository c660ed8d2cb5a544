import type { Evidence } from "../model/evidence.ts";
import type { Plan } from "../model/plan.ts";
import type { Step } from "../progress.ts";
import type { Deployment, RunningMember } from "./deployment.ts";
import type { Session } from "./session.ts";

/** A trial whose processes are running. Its steps add to the evidence as they go. */
export interface Underway {
  plan: Plan;
  session: Session;
  deployment: Deployment;
  /** As they were when they started. */
  members: RunningMember[];
  evidence: Evidence;
  step: Step;
}
