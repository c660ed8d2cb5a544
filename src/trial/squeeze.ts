import { waitFor } from "../host/wait.ts";
import { SPARED_BYTES, SQUEEZE_ROOM_BYTES } from "../plan/capabilities.ts";
import type { SqueezeEnd } from "../record/evidence.ts";
import { listKilledProcesses } from "../record/killed-processes.ts";
import { eventsOfTrial } from "../record/trial-events.ts";
import { MachineError } from "../util/errors.ts";
import { MiB } from "../util/quantity.ts";
import type { SqueezeOrder } from "./helper.ts";
import { fillSeconds } from "./load.ts";
import { protectOutsiders } from "./oom-score-adj.ts";
import { reserveAllBut } from "./reservations.ts";
import type { TrialContext } from "./trial-context.ts";

const EXIT_SECONDS = 60;
/** What a reservation leaves to the filler, since only a real page can cause a kill. */
const FILLED_BYTES = 64 * MiB;
const HUGE_PAGE_BYTES = 2 * MiB;
const HUGE_PAGE_COUNT_PATH = "/proc/sys/vm/nr_hugepages";

/**
 * Fills the plan's domain until the kernel kills, for as long as `prepareKill` asks for another. That is given the
 * names of the processes that are dead, and how many kills there have been.
 */
export async function squeezeWhile(
  trial: TrialContext,
  prepareKill: (dead: ReadonlySet<string>, killCount: number) => boolean | Promise<boolean>,
): Promise<void> {
  const { plan, connection, pods, processes, evidence, step } = trial;
  const { helper, signal } = connection;
  let [dead, killCount] = [new Set<string>(), 0];
  // With nobody left to kill, a kernel panics.
  while (dead.size < processes.length && (await prepareKill(dead, killCount))) {
    step.update(killCount === 0 ? "squeezing the node" : `squeezing the node for kill ${killCount + 1}`);
    const deadPids = new Set(processes.filter(({ name }) => dead.has(name)).map(({ pid }) => pid));
    if (deadPids.size > 0)
      await waitFor("the victims to exit", { seconds: EXIT_SECONDS, signal }, async () =>
        (await pods.listRunning()).every(({ pid }) => !deadPids.has(pid)),
      );
    await protectOutsiders(trial);
    if (plan.domain.kind === "pods" && connection.reserver) await reserveAllBut(connection, FILLED_BYTES);
    const end = await connection.reportLimit.spend(signal, () => squeeze(trial));
    evidence.squeezes.push(end);
    evidence.kernelLog += await helper.readKernelLog();
    if (end !== "kill") return;
    const events = eventsOfTrial(evidence);
    dead = new Set(events.flatMap((event) => listKilledProcesses(plan, evidence, event)));
    killCount = Math.max(events.length, evidence.squeezes.length);
  }
}

/** In a guest, huge pages that nobody touches take most of what is free, which would cost the filler time and the host memory. */
async function squeeze(trial: TrialContext): Promise<SqueezeEnd> {
  const { helper } = trial.connection;
  const order = orderFor(trial);
  const freeBytes = order.cgroup ? 0 : await helper.readMemoryFigure("MemFree");
  if (freeBytes < 2 * SQUEEZE_ROOM_BYTES) return helper.squeeze(order);
  const pageCount = Number(await helper.readFile(HUGE_PAGE_COUNT_PATH));
  await helper.writeFile(
    HUGE_PAGE_COUNT_PATH,
    pageCount + Math.floor((freeBytes - SQUEEZE_ROOM_BYTES) / HUGE_PAGE_BYTES),
  );
  const end = await helper.squeeze(order);
  await helper.writeFile(HUGE_PAGE_COUNT_PATH, pageCount);
  return end;
}

function orderFor({ plan: { domain }, connection: { node, podsCgroup } }: TrialContext): SqueezeOrder {
  if (domain.kind !== "pods" && node.container)
    throw new MachineError("this node shares its kernel, which must never run out of memory");
  const capBytes = node.realMemoryBytes;
  return {
    capBytes,
    sparedBytes: node.container ? SPARED_BYTES : 0,
    seconds: fillSeconds(capBytes),
    ...(domain.kind === "pods" && { cgroup: podsCgroup }),
  };
}
