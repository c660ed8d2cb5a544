import { MachineError } from "../errors.ts";
import type { Plan } from "../model/plan.ts";
import type { Context } from "../progress.ts";
import { judgeStoredTrials } from "../report/judge-folder.ts";
import type { RunFolder } from "../report/run-folder.ts";
import { ProcessNamer } from "../trial/process-names.ts";
import type { Session } from "../trial/session.ts";
import { type Replan, Trial } from "../trial/trial.ts";
import { needsAnotherTrial } from "../verdict/judge-cell.ts";
import { judgeTrial } from "../verdict/judge-trial.ts";
import type { TrialResult } from "../verdict/result.ts";

/** What all the trials of a run share. */
export interface RunContext extends Context {
  folder: RunFolder;
  replan: Replan;
}

interface Turn {
  plan: Plan;
  results: TrialResult[];
}

const namer = new ProcessNamer();

/** Each plan with the trials that the folder already has. */
export async function listTurns(
  plans: readonly Plan[],
  folder: RunFolder,
  which: "all" | "unfinished",
): Promise<Turn[]> {
  const turns = await Promise.all(
    plans.map(async (plan) => ({ plan, results: [...(await judgeStoredTrials(folder, plan)).keys()] })),
  );
  return turns.filter(({ results }) => which === "all" || needsAnotherTrial(results, folder.header.wantedTrials));
}

/** The plans take turns, so that a drift in the node touches them all alike. */
export async function runTrials(session: Session, plans: readonly Plan[], context: RunContext): Promise<void> {
  const { folder, replan, progress, signal } = context;
  const { wantedTrials, seed = 0, cells } = folder.header;
  const queue = (await listTurns(plans, folder, "unfinished")).sort((a, b) => a.results.length - b.results.length);
  for (let turn = queue.shift(); turn; turn = queue.shift()) {
    const { plan, results } = turn;
    const number = results.filter(({ valid }) => valid).length + 1;
    const name = `Trial ${number}/${wantedTrials} of ${plan.workload} under ${plan.pressure === "slow" ? "slow pressure" : plan.formula}`;
    const startSeed = seed + cells.indexOf(plan) + cells.length * results.length;
    const { assignments, failure } = await progress.step(name, async (step) => {
      const trial = new Trial(plan, { session, namer, replan, startSeed }, step);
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
