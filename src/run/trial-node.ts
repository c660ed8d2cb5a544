import type { Evidence } from "../record/evidence.ts";
import { MachineError } from "../util/errors.ts";
import type { Step } from "../util/progress.ts";
import type { ScheduledTrial } from "./scheduler.ts";
/** A node as the run loop sees it. Disposing of it removes it. */
export interface TrialNode extends AsyncDisposable {
  /** Never throws: a step that fails is evidence too. */
  runTrial(trial: ScheduledTrial, step: Step): Promise<{ evidence: Evidence; removePods(): Promise<void> }>;
  /** Turns a failure into the error to report, with the node's log. */
  explain(error: MachineError): Promise<MachineError>;
}

/** The node died or froze, so another may do better. */
export class NodeLostError extends MachineError {}
