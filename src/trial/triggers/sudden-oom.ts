import { waitFor } from "../../host/wait.ts";
import { listKilledProcesses } from "../../record/killed-processes.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { MachineError } from "../../util/errors.ts";
import type { SqueezeOrder } from "../helper.ts";
import { fillSeconds, load } from "../load.ts";
import type { NodeConnection } from "../node-connection.ts";
import { protectOutsiders } from "../oom-score-adj.ts";
import type { TrialContext } from "../trial-context.ts";

const EXIT_SECONDS = 60;

/** Fills the plan's domain until the kernel kills, once for each planned death. */
export async function squeezeUntilDeaths(trial: TrialContext): Promise<void> {
  const { plan, connection, pods, processes, evidence, step } = trial;
  const { helper, signal } = connection;
  await load(trial, processes, "burst");
  step.update("squeezing the node");
  for (;;) {
    await protectOutsiders(trial);
    const end = await helper.squeeze(orderFor(trial));
    evidence.squeezes.push(end);
    evidence.kernelLog += await helper.readKernelLog();
    const events = eventsOfTrial(evidence);
    const dead = new Set(events.flatMap((event) => listKilledProcesses(plan, evidence, event)));
    // With nobody left to kill, a kernel panics.
    if (
      end !== "kill" ||
      Math.max(events.length, evidence.squeezes.length) >= plan.deaths.length ||
      dead.size === processes.length
    )
      return;
    const deadPids = new Set(processes.filter(({ name }) => dead.has(name)).map(({ pid }) => pid));
    await waitFor("the victims to exit", { seconds: EXIT_SECONDS, signal }, async () =>
      pods.find(await helper.listProcesses()).every(({ pid }) => !deadPids.has(pid)),
    );
  }
}

/** The most that a filler may take of a whole node. */
export function workingBytesOf({ node }: NodeConnection): number {
  if ("workingBytes" in node.isolation) return node.isolation.workingBytes;
  throw new MachineError("this node shares its kernel, which must never run out of memory");
}

function orderFor({ plan: { domain }, connection }: TrialContext): SqueezeOrder {
  const order =
    domain.kind === "pods"
      ? { cgroup: connection.podsCgroup, capBytes: domain.totalBytes }
      : { capBytes: workingBytesOf(connection) };
  return { ...order, seconds: fillSeconds(order.capBytes) };
}
