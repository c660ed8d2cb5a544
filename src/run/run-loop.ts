import type { Plan } from "../plan/plan.ts";
import { describeScoreSource } from "../plan/score-source.ts";
import type { NodePlans } from "../provider/provider.ts";
import type { Evidence } from "../record/evidence.ts";
import type { RunFolder } from "../record/run-folder.ts";
import { MachineError } from "../util/errors.ts";
import type { Context, Step } from "../util/progress.ts";
import { judgeTrial } from "../verdict/judge-trial.ts";
import type { TrialResult } from "../verdict/result.ts";
import { judgeStoredTrials } from "./judge-folders.ts";
import { groupByNode } from "./run-plan.ts";
import { type ScheduledTrial, Scheduler } from "./scheduler.ts";
import { NodeLostError, type TrialNode } from "./trial-node.ts";

const MOST_NODES_LOST_IN_A_ROW = 3;

interface Loop extends Context {
  folder: RunFolder;
  scheduler: Scheduler;
}

/** Runs the trials that the folder still lacks: on one node for each configuration, and on a new one whenever that dies. */
export async function runMissingTrials(
  folder: RunFolder,
  startNode: (plans: NodePlans) => Promise<TrialNode>,
  context: Context,
): Promise<void> {
  const byNode = groupByNode(folder.header.cells);
  const stored = await Promise.all(byNode.flat().map((plan) => readAttempts(folder, plan)));
  const loop = { ...context, folder, scheduler: new Scheduler(folder.header, stored) };
  for (const plans of byNode) {
    let lostInARow = 0;
    while (plans.some((plan) => loop.scheduler.needsTrial(plan))) {
      try {
        await using node = await startNode(plans);
        await runOnNode(node, plans, loop, () => {
          lostInARow = 0;
        });
      } catch (error) {
        lostInARow += 1;
        if (!(error instanceof NodeLostError) || lostInARow >= MOST_NODES_LOST_IN_A_ROW) throw error;
        for (const line of `The node is lost: ${error.message}`.split("\n")) context.progress.say(line);
      }
    }
  }
}

async function readAttempts(folder: RunFolder, plan: Plan): Promise<[Plan, { number: number; valid: boolean }[]]> {
  return [plan, [...(await judgeStoredTrials(folder, plan))].map(([{ valid }, { number }]) => ({ number, valid }))];
}

async function runOnNode(node: TrialNode, plans: NodePlans, loop: Loop, onValidTrial: () => void): Promise<void> {
  const { folder, scheduler, progress, signal } = loop;
  const runTrial = async (trial: ScheduledTrial, step: Step): Promise<Evidence> => {
    const { evidence, removePods } = await node.runTrial(trial, step);
    // A trial that the user stopped before it saw anything says nothing about the node.
    if (evidence.kernelLog === "" && evidence.failure !== null) signal.throwIfAborted();
    const result = judgeTrial(trial.plan, evidence, await folder.addTrial(trial.plan, trial.number, evidence));
    scheduler.finish(trial, result.valid);
    if (result.valid) onValidTrial();
    step.conclude(summarize(result));
    await removePods();
    return evidence;
  };
  try {
    for (let trial = scheduler.next(plans); trial; trial = scheduler.next(plans)) {
      const { plan, ordinal } = trial;
      const name = `Trial ${ordinal}/${folder.header.wantedTrials} of ${plan.workload} under ${describeScoreSource(plan)}`;
      const { assignments, failure } = await progress.step(name, runTrial.bind(undefined, trial));
      if (!scheduler.needsTrial(plan) && assignments.length === 0)
        throw new MachineError(`the node does not start the pods of ${plan.workload}: ${failure}`);
    }
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof MachineError ? await node.explain(error) : error;
  }
}

function summarize({ reason, kills, evicted }: TrialResult): string {
  if (reason) return `invalid: ${reason}`;
  if (evicted.length > 0) return `the kubelet evicted ${evicted.join(", ")}`;
  return `the kernel killed ${kills.map(({ victim }) => victim.group ?? victim.process).join(", then ")}`;
}
