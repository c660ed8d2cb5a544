import type { Cluster, NodePlans } from "../cluster/cluster.ts";
import { MachineError } from "../errors.ts";
import { DeadlineError } from "../host/wait.ts";
import { formatBytes } from "../model/quantity.ts";
import { openSession } from "../trial/session.ts";
import { listTurns, type RunContext, runTrials } from "./run-trials.ts";

const MOST_NODES_LOST_IN_A_ROW = 3;

class NodeLostError extends MachineError {}

/** Runs the trials that these plans still need on one node, and on a new one whenever that dies. */
export async function runOnNodes(cluster: Cluster, plans: NodePlans, context: RunContext): Promise<void> {
  const countValid = async (): Promise<number> =>
    (await listTurns(plans, context.folder, "all")).flatMap(({ results }) => results).filter(({ valid }) => valid)
      .length;
  let lostInARow = 0;
  while ((await listTurns(plans, context.folder, "unfinished")).length > 0) {
    const validBefore = await countValid();
    try {
      await runOnNode(cluster, plans, context);
    } catch (error) {
      lostInARow = (await countValid()) > validBefore ? 1 : lostInARow + 1;
      if (!(error instanceof NodeLostError) || lostInARow >= MOST_NODES_LOST_IN_A_ROW) throw error;
      for (const line of `The node is lost: ${error.message}`.split("\n")) context.progress.say(line);
    }
  }
}

async function runOnNode(cluster: Cluster, plans: NodePlans, context: RunContext): Promise<void> {
  await using node = await cluster.start(plans, context);
  let sessionSignal = node.signal;
  try {
    using session = await context.progress.step("Start the helper pod", async (step) => {
      const opened = await openSession(node);
      step.conclude(`the node reports ${formatBytes(opened.facts.capacityBytes)}`);
      return opened;
    });
    sessionSignal = session.signal;
    await runTrials(session, plans, context);
  } catch (error) {
    context.signal.throwIfAborted();
    if (!(error instanceof MachineError)) throw error;
    const isLost = sessionSignal.aborted || error instanceof DeadlineError;
    throw new (isLost ? NodeLostError : MachineError)(`${error.message}\n${await node.logTail()}`.trimEnd());
  }
}
