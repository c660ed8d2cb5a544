import { waitFor } from "../host/wait.ts";
import type { ProcessGroup } from "../model/kill.ts";
import { realBytesOf } from "../plan/sizing/aliasing.ts";
import { MachineError } from "../util/errors.ts";
import { sum } from "../util/numbers.ts";
import { formatBytes, GiB } from "../util/quantity.ts";
import { pacedSecondsOf } from "../workload/candidates.ts";
import type { TrialContext } from "./trial-context.ts";
import type { PlannedProcess, RunningProcess } from "./trial-pods.ts";

const BASE_FILL_SECONDS = 60;
const FILL_SECONDS_PER_GIB = 30;
const ALIAS_SECONDS_PER_GIB = 0.5;

/** A generous time in which to make this much memory resident. */
export function fillSeconds(bytes: number): number {
  return BASE_FILL_SECONDS + Math.ceil((FILL_SECONDS_PER_GIB * bytes) / GiB);
}

export function loadSeconds(processes: readonly PlannedProcess[]): number {
  const groups = processes.map(({ group }) => group);
  const aliasSeconds = (ALIAS_SECONDS_PER_GIB * sum(groups.map(({ aliasedBytes = 0 }) => aliasedBytes))) / GiB;
  return Math.ceil(fillSeconds(sum(groups.map(realBytesOf))) + aliasSeconds + 2 * pacedSecondsOf(groups));
}

/** Brings the processes to their steady size, or to another. */
export async function grow(
  trial: TrialContext,
  processes: readonly RunningProcess[],
  sizeOf: (group: ProcessGroup) => number = ({ steadyBytes }) => steadyBytes,
): Promise<void> {
  await Promise.all(processes.map(({ pid, group }) => trial.connection.helper.grow(pid, sizeOf(group))));
  await waitForSizes(trial, processes, sizeOf);
}

export async function burst(trial: TrialContext, all: readonly RunningProcess[]): Promise<void> {
  const processes = all.filter(({ group }) => group.bytes > group.steadyBytes);
  await Promise.all(processes.map(({ pid }) => trial.connection.helper.burst(pid)));
  await waitForSizes(trial, processes, ({ bytes }) => bytes);
}

async function waitForSizes(
  { plan, connection: { signal }, pods, step }: TrialContext,
  processes: readonly RunningProcess[],
  sizeOf: (group: ProcessGroup) => number,
): Promise<void> {
  if (processes.length === 0) return;
  const names = new Set(processes.map(({ name }) => name));
  await waitFor("the processes to reach their sizes", { seconds: loadSeconds(processes), signal }, async () => {
    const running = (await pods.listRunning()).filter(({ name }) => names.has(name));
    if (running.length < processes.length) throw new MachineError("a process ended before it reached its size");
    const loadedBytes = sum(running.map(({ residentBytes }) => residentBytes));
    step.update(
      `loading ${formatBytes(loadedBytes)} of ${formatBytes(sum(processes.map(({ group }) => sizeOf(group))))}`,
    );
    return running.every(({ residentBytes, group }) => residentBytes >= sizeOf(group) - plan.toleranceBytes / 2);
  });
}
