import { MachineError } from "../errors.ts";
import { waitFor } from "../host/wait.ts";
import { eventsOfTrial } from "../kernel-log/trial-events.ts";
import { listCasualties } from "../verdict/casualties.ts";
import type { SqueezeOrder } from "./helper.ts";
import { fillSeconds, load } from "./load.ts";
import { protectOutsiders } from "./scores.ts";
import type { Session } from "./session.ts";
import type { Underway } from "./underway.ts";

const EXIT_SECONDS = 60;

/** Fills the plan's domain until the kernel kills, once for each planned death. */
export async function squeezeUntilDeaths(trial: Underway): Promise<void> {
  const { plan, session, deployment, members, evidence, step } = trial;
  const { helper, signal } = session;
  await load(trial, members, "burst");
  step.update("squeezing the node");
  for (;;) {
    await protectOutsiders(trial);
    const end = await helper.squeeze(orderFor(trial));
    evidence.squeezes.push(end);
    evidence.kernelLog += await helper.readKernelLog();
    const events = eventsOfTrial(evidence);
    const dead = new Set(events.flatMap((event) => listCasualties(plan, evidence, event)));
    // With nobody left to kill, a kernel panics.
    if (
      end !== "kill" ||
      Math.max(events.length, evidence.squeezes.length) >= plan.deaths.length ||
      dead.size === members.length
    )
      return;
    const deadPids = new Set(members.filter(({ name }) => dead.has(name)).map(({ pid }) => pid));
    await waitFor("the victims to exit", { seconds: EXIT_SECONDS, signal }, async () =>
      deployment.find(await helper.listProcesses()).every(({ pid }) => !deadPids.has(pid)),
    );
  }
}

/** The most that a filler may take of a whole node. */
export function workingBytesOf({ node }: Session): number {
  if ("workingBytes" in node.housing) return node.housing.workingBytes;
  throw new MachineError("this node shares its kernel, which must never run out of memory");
}

function orderFor({ plan: { domain }, session }: Underway): SqueezeOrder {
  const order =
    domain.kind === "pods"
      ? { cgroup: session.podsCgroup, capBytes: domain.totalBytes }
      : { capBytes: workingBytesOf(session) };
  return { ...order, seconds: fillSeconds(order.capBytes) };
}
