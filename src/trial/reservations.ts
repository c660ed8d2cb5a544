import { MachineError } from "../util/errors.ts";
import { sum } from "../util/numbers.ts";
import { MiB } from "../util/quantity.ts";
import type { NodeConnection } from "./node-connection.ts";
import type { Reserver } from "./reserver.ts";
import type { TrialContext } from "./trial-context.ts";

/** Each reservation costs a process, so the pods' own jitter is not followed. */
const SMALLEST_STEP_BYTES = 16 * MiB;
const BYPASS_PATH = "/proc/sys/net/core/bypass_prot_mem";

/** Charges each container for what the plan gives it beyond its real memory. In a live trial, the containers do that by themselves. */
export async function reserveInContainers({ plan, connection, processes }: TrialContext): Promise<void> {
  if (plan.trigger.kind === "live") {
    // Where the kernel has this setting, the reserver leaves tcp_mem alone. The setting belongs to the node's own network namespace.
    if (await connection.helper.readFile(BYPASS_PATH).catch(() => ""))
      await connection.helper.writeFile(BYPASS_PATH, 1);
    await reserverOf(connection).follow(plan.domain.totalBytes);
    return reserverOf(connection).expect(sum(processes.map(({ group }) => group.steadyBytes)));
  }
  const cgroups = new Map(processes.map(({ group, cgroup }) => [group.container, cgroup]));
  for (const [container, bytes] of Object.entries(plan.reservations ?? {}))
    await reserverOf(connection).reserve(cgroups.get(container) ?? "", bytes);
}

/** Takes the pods' cgroup to within `leftBytes` of its limit. */
export async function reserveAllBut(connection: NodeConnection, leftBytes: number): Promise<void> {
  const { helper, podsCgroup, helperCgroup } = connection;
  const [limit, usage] = await Promise.all(
    ["max", "current"].map((name) => helper.readCgroupFile(podsCgroup, `memory.${name}`)),
  );
  // Not a number where there is no limit. The filler then refuses, and the trial says so.
  const bytes = Number(limit) - Number(usage) - leftBytes;
  if (bytes >= SMALLEST_STEP_BYTES) await reserverOf(connection).reserve(helperCgroup, bytes);
}

export function reserverOf({ reserver }: NodeConnection): Reserver {
  if (!reserver) throw new MachineError("the plan needs reserved memory, and this engine cannot reserve it");
  return reserver;
}
