import { waitFor } from "../../host/wait.ts";
import { SPARED_BYTES, SQUEEZE_ROOM_BYTES } from "../../plan/capabilities.ts";
import type { SqueezeEnd } from "../../record/evidence.ts";
import { listKilledProcesses } from "../../record/killed-processes.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { MachineError } from "../../util/errors.ts";
import { MiB } from "../../util/quantity.ts";
import type { SqueezeOrder } from "../helper.ts";
import { fillSeconds, load } from "../load.ts";
import { protectOutsiders } from "../oom-score-adj.ts";
import { reserveAllBut } from "../reservations.ts";
import type { TrialContext } from "../trial-context.ts";

const EXIT_SECONDS = 60;
/** What a reservation leaves to the filler, since only a real page can cause a kill. */
const FILLED_BYTES = 64 * MiB;
const HUGE_PAGE_BYTES = 2 * MiB;
const HUGE_PAGE_COUNT_PATH = "/proc/sys/vm/nr_hugepages";

/** Fills the plan's domain until the kernel kills, once for each planned death. */
export async function squeezeUntilDeaths(trial: TrialContext): Promise<void> {
  const { plan, connection, pods, processes, evidence, step } = trial;
  const { helper, signal } = connection;
  await load(trial, processes, "burst");
  step.update("squeezing the node");
  for (;;) {
    await protectOutsiders(trial);
    if (plan.domain.kind === "pods" && connection.reserver) await reserveAllBut(connection, FILLED_BYTES);
    const end = await connection.reportLimit.spend(signal, () => squeeze(trial));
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
      (await pods.listRunning()).every(({ pid }) => !deadPids.has(pid)),
    );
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
