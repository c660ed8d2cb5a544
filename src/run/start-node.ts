import { Cleanup } from "../host/cleanup.ts";
import { DeadlineError } from "../host/wait.ts";
import type { NodePlans, Provider } from "../provider/provider.ts";
import { connectToNode } from "../trial/connect-to-node.ts";
import type { NodeConnection } from "../trial/node-connection.ts";
import { ProcessNamer } from "../trial/process-names.ts";
import { type Replan, Trial } from "../trial/trial.ts";
import { MachineError } from "../util/errors.ts";
import type { Context, Step } from "../util/progress.ts";
import { formatBytes } from "../util/quantity.ts";
import type { ScheduledTrial } from "./scheduler.ts";
import { NodeLostError, type TrialNode } from "./trial-node.ts";

const namer = new ProcessNamer();

export async function startTrialNode(
  provider: Provider,
  plans: NodePlans,
  replan: Replan,
  context: Context,
): Promise<TrialNode> {
  await using cleanup = new Cleanup();
  const node = cleanup.use(await provider.start(plans, context));
  const explain = async (error: MachineError, { aborted }: AbortSignal): Promise<MachineError> => {
    const isLost = aborted || error instanceof DeadlineError;
    if (isLost) node.markLost?.();
    return new (isLost ? NodeLostError : MachineError)(`${error.message}\n${await node.logTail()}`.trimEnd());
  };
  const connection = await context.progress
    .step("Start the helper", async (step) => {
      const opened = cleanup.use(await connectToNode(node));
      step.conclude(`the node reports ${formatBytes(opened.facts.capacityBytes)}`);
      return opened;
    })
    .catch(async (error: unknown) => {
      context.signal.throwIfAborted();
      throw error instanceof MachineError ? await explain(error, node.signal) : error;
    });
  const owner = cleanup.move();
  return {
    runTrial: (trial, step) => runTrialOn(connection, trial, replan, step),
    explain: (error) => explain(error, connection.signal),
    [Symbol.asyncDispose]: () => owner.disposeAsync(),
  };
}

export async function runTrialOn(
  connection: NodeConnection,
  { plan, seed }: ScheduledTrial,
  replan: Replan,
  step: Step,
): ReturnType<TrialNode["runTrial"]> {
  const trial = new Trial(plan, { connection, namer, replan, startSeed: seed }, step);
  return { evidence: await trial.run(), removePods: () => trial.removePods() };
}
