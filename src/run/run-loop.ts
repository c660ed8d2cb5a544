import { describeSoftware } from "../plan/node-config.ts";
import type { Plan } from "../plan/plan.ts";
import { describeScoreSource } from "../plan/score-source.ts";
import type { Cost, NodePlans } from "../provider/provider.ts";
import type { Evidence } from "../record/evidence.ts";
import type { RunFolder } from "../record/run-folder.ts";
import { MachineError } from "../util/errors.ts";
import type { Context, Step } from "../util/progress.ts";
import { judgeTrial } from "../verdict/judge-trial.ts";
import type { TrialResult } from "../verdict/result.ts";
import { judgeStoredTrials } from "./judge-folders.ts";
import { chooseNextNode, type HostLimits, type NodeJob } from "./next-node.ts";
import { groupByNode } from "./run-plan.ts";
import { type ScheduledTrial, Scheduler } from "./scheduler.ts";
import { NodeLostError, type TrialNode } from "./trial-node.ts";

const MOST_NODES_LOST_IN_A_ROW = 3;

interface Loop extends Context {
  folder: RunFolder;
  scheduler: Scheduler;
}

/** Where the nodes of a run come from. */
export interface NodeSource {
  limits: HostLimits;
  estimate(plans: NodePlans): Cost;
  start(plans: NodePlans, context: Context): Promise<TrialNode>;
}

/** Runs the trials that the folder still lacks, on as many nodes at once as the limits allow. One failure stops them all. */
export async function runMissingTrials(folder: RunFolder, source: NodeSource, context: Context): Promise<void> {
  const jobs = groupByNode(folder.header.cells).map((plans) => ({ plans, ...source.estimate(plans) }));
  const stored = await Promise.all(jobs.flatMap(({ plans }) => plans.map((plan) => readAttempts(folder, plan))));
  const failure = new AbortController();
  const signal = AbortSignal.any([context.signal, failure.signal]);
  const loop = { ...context, signal, folder, scheduler: new Scheduler(folder.header, stored) };
  const running = new Map<Promise<void>, NodeJob>();
  const nextJob = (): NodeJob | undefined =>
    signal.aborted
      ? undefined
      : chooseNextNode(jobs, [...running.values()], source.limits, (plan) => loop.scheduler.missingTrials(plan));
  for (;;) {
    for (let job = nextJob(); job; job = nextJob()) {
      const work: Promise<void> = runUntilDone(job, source, loop)
        .catch((error: unknown) => failure.abort(error))
        .then(() => void running.delete(work));
      running.set(work, job);
    }
    if (running.size === 0) return signal.throwIfAborted();
    await Promise.race(running.keys());
  }
}

/** On one node, and on a new one whenever that dies or is quicker to replace than to empty. */
async function runUntilDone(job: NodeJob, source: NodeSource, loop: Loop): Promise<void> {
  const { plans } = job;
  let lostInARow = 0;
  while (plans.some((plan) => loop.scheduler.needsTrial(plan))) {
    try {
      await using node = await source.start(plans, loop);
      await runOnNode(node, job, loop, () => {
        lostInARow = 0;
      });
    } catch (error) {
      lostInARow += 1;
      if (!(error instanceof NodeLostError) || lostInARow >= MOST_NODES_LOST_IN_A_ROW) throw error;
      for (const line of `The node is lost: ${error.message}`.split("\n")) loop.progress.say(line);
    }
  }
}

async function readAttempts(folder: RunFolder, plan: Plan): Promise<[Plan, { number: number; valid: boolean }[]]> {
  return [plan, [...(await judgeStoredTrials(folder, plan))].map(([{ valid }, { number }]) => ({ number, valid }))];
}

async function runOnNode(
  node: TrialNode,
  { plans, needsNewNodeAfter }: NodeJob,
  loop: Loop,
  onValidTrial: () => void,
): Promise<void> {
  const { folder, scheduler, progress, signal } = loop;
  const runTrial = async (trial: ScheduledTrial, step: Step): Promise<Evidence> => {
    const { evidence, removePods } = await node.runTrial(trial, step);
    // A trial that the user stopped before it saw anything says nothing about the node.
    if (evidence.kernelLog === "" && evidence.failure !== null) signal.throwIfAborted();
    const result = judgeTrial(trial.plan, evidence, await folder.addTrial(trial.plan, trial.number, evidence));
    scheduler.finish(trial, result.valid);
    if (result.valid) onValidTrial();
    step.conclude(summarize(result));
    // A failed trial may have lost its node, which this finds out.
    if (!needsNewNodeAfter?.(trial.plan) || evidence.failure !== null) await removePods();
    return evidence;
  };
  try {
    for (let trial = scheduler.next(plans); trial; trial = scheduler.next(plans)) {
      const { plan, ordinal } = trial;
      const software = describeSoftware(plan);
      const name = `Trial ${ordinal}/${folder.header.wantedTrials} of ${plan.workload} under ${describeScoreSource(plan)}${software && ` on ${software}`}`;
      const { assignments, failure } = await progress.step(name, runTrial.bind(undefined, trial));
      if (!scheduler.needsTrial(plan) && !plan.withoutKubelet && assignments.length === 0)
        throw new MachineError(`the node does not start the pods of ${plan.workload}: ${failure}`);
      if (needsNewNodeAfter?.(plan)) return;
    }
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof MachineError ? await node.explain(error) : error;
  }
}

function summarize({ reason, kills, evicted, killer, nodeStayedReady }: TrialResult): string {
  if (reason) return `invalid: ${reason}`;
  const parts = [
    ...(kills.length > 0
      ? [`the kernel killed ${kills.map(({ victim }) => victim.group ?? victim.process).join(", then ")}`]
      : []),
    ...(evicted.length > 0 ? [`the kubelet evicted ${evicted.join(", ")}`] : []),
  ];
  const hang = nodeStayedReady === false ? ["the node went NotReady"] : [];
  return [...(killer === "kubelet" ? parts.toReversed() : parts), ...hang].join(", and ") || "nothing died";
}
