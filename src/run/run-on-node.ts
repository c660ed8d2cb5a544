import type { Cluster, NodePlans } from "../cluster/cluster.ts";
import { MachineError } from "../errors.ts";
import type { Plan } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import type { Context } from "../progress.ts";
import type { RunFolder } from "../report/run-folder.ts";
import { ProcessNamer } from "../trial/process-names.ts";
import { openSession, type Session } from "../trial/session.ts";
import { type Replan, Trial } from "../trial/trial.ts";
import { needsAnotherTrial } from "../verdict/judge-cell.ts";
import { judgeTrial } from "../verdict/judge-trial.ts";
import type { TrialResult } from "../verdict/result.ts";

/** What all the trials of a run share. */
export interface RunContext extends Context {
  folder: RunFolder;
  replan: Replan;
}

const namer = new ProcessNamer();

/** Brings up one node, runs the plans' trials on it and removes it. */
export async function runOnNode(cluster: Cluster, plans: NodePlans, context: RunContext): Promise<void> {
  await using node = await cluster.start(plans, context);
  try {
    using session = await context.progress.step("Start the helper pod", async (step) => {
      const opened = await openSession(node);
      step.conclude(`the node reports ${formatBytes(opened.facts.capacityBytes)}`);
      return opened;
    });
    await runTrials(session, plans, context);
  } catch (error) {
    context.signal.throwIfAborted();
    throw error instanceof MachineError
      ? new MachineError(`${error.message}\n${await node.logTail()}`.trimEnd())
      : error;
  }
}

/** The plans take turns, so that a drift in the node touches them all alike. */
export async function runTrials(
  session: Session,
  plans: Plan[],
  { folder, replan, progress, signal }: RunContext,
): Promise<void> {
  const { wantedTrials } = folder.header;
  const queue = plans.map((plan) => ({ plan, results: [] as TrialResult[] }));
  for (let turn = queue.shift(); turn; turn = queue.shift()) {
    const { plan, results } = turn;
    const number = results.filter(({ valid }) => valid).length + 1;
    const name = `Trial ${number}/${wantedTrials} of ${plan.workload} under ${plan.pressure === "slow" ? "slow pressure" : plan.formula}`;
    const { assignments, failure } = await progress.step(name, async (step) => {
      const trial = new Trial(plan, { session, namer, replan }, step);
      const evidence = await trial.run();
      // A trial that the user stopped before it saw anything says nothing about the node.
      if (evidence.kernelLog === "" && evidence.failure !== null) signal.throwIfAborted();
      const result = judgeTrial(plan, evidence, await folder.addTrial(plan, evidence));
      results.push(result);
      step.conclude(summarize(result));
      await trial.removePods();
      return evidence;
    });
    if (needsAnotherTrial(results, wantedTrials)) queue.push(turn);
    else if (assignments.length === 0)
      throw new MachineError(`the node does not start the pods of ${plan.workload}: ${failure}`);
  }
}

function summarize({ reason, kills, evicted }: TrialResult): string {
  if (reason) return `invalid: ${reason}`;
  if (evicted.length > 0) return `the kubelet evicted ${evicted.join(", ")}`;
  return `the kernel killed ${kills.map(({ victim }) => victim.group ?? victim.process).join(", then ")}`;
}
