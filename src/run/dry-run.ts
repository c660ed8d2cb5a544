import { shareTrials } from "../plan/matrix.ts";
import type { Cell, Plan } from "../plan/plan.ts";
import { sum } from "../util/numbers.ts";
import type { Context } from "../util/progress.ts";
import { chooseNextNode, type HostLimits, type NodeJob } from "./next-node.ts";
import { findHostLimits, type RunRequest } from "./run.ts";
import { groupByNode } from "./run-plan.ts";

export interface DryRun {
  cells: Cell[];
  nodes: number;
  hostMemoryBytes: number;
  estimatedSeconds: number;
}

export async function estimateRun(request: RunRequest, context: Context): Promise<DryRun> {
  const { provider, runPlan, trials } = request;
  const cells = shareTrials(runPlan.cells);
  const jobs = groupByNode(cells).map((plans) => ({ plans, ...provider.estimate(plans) }));
  return { cells, ...simulate(jobs, trials, await findHostLimits(request, context)) };
}

/** Starts nodes as the run would, and has each take the next trial of its plans when it is free. */
function simulate(jobs: readonly NodeJob[], trials: number, limits: HostLimits): Omit<DryRun, "cells"> {
  const missing = new Map(jobs.flatMap(({ plans }) => plans.map((plan) => [plan, trials])));
  const missingTrials = (plan: Plan): number => missing.get(plan) ?? 0;
  const running = new Set<{ job: NodeJob; freeAt: number }>();
  const runningJobs = (): NodeJob[] => [...running].map(({ job }) => job);
  const nextJob = (): NodeJob | undefined => chooseNextNode(jobs, runningJobs(), limits, missingTrials);
  let [seconds, nodes, hostMemoryBytes] = [0, 0, 0];
  const startNodes = (): void => {
    for (let job = nextJob(); job; job = nextJob(), nodes += 1)
      running.add({ job, freeAt: seconds + job.startSeconds });
    hostMemoryBytes = Math.max(hostMemoryBytes, sum(runningJobs().map(({ hostBytes }) => hostBytes)));
  };
  startNodes();
  while (running.size > 0) {
    const node = [...running].reduce((a, b) => (b.freeAt < a.freeAt ? b : a));
    const plan = node.job.plans.find(missingTrials);
    seconds = node.freeAt;
    if (plan) {
      missing.set(plan, missingTrials(plan) - 1);
      const isReplaced = node.job.needsNewNodeAfter?.(plan) && node.job.plans.some(missingTrials);
      node.freeAt += node.job.trialSeconds(plan) + (isReplaced ? node.job.startSeconds : 0);
    } else {
      running.delete(node);
      startNodes();
    }
  }
  return { nodes, hostMemoryBytes, estimatedSeconds: Math.round(seconds) };
}
