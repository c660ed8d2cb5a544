import { MachineError } from "../errors.ts";
import { waitFor } from "../host/wait.ts";
import { realBytesOf } from "../model/aliasing.ts";
import { highest, sum } from "../model/numbers.ts";
import { formatBytes, GiB } from "../model/quantity.ts";
import type { Member, RunningMember } from "./deployment.ts";
import type { Underway } from "./underway.ts";

const BASE_FILL_SECONDS = 60;
const FILL_SECONDS_PER_GIB = 30;
const ALIAS_SECONDS_PER_GIB = 0.5;

/** A generous time in which to make this much memory resident. */
export function fillSeconds(bytes: number): number {
  return BASE_FILL_SECONDS + Math.ceil((FILL_SECONDS_PER_GIB * bytes) / GiB);
}

export function loadSeconds(members: readonly Member[]): number {
  const groups = members.map(({ group }) => group);
  const aliasSeconds = (ALIAS_SECONDS_PER_GIB * sum(groups.map(({ aliasedBytes = 0 }) => aliasedBytes))) / GiB;
  const pacedSeconds = groups.map(({ bytes, steadyBytes, burstBytesPerSecond }) =>
    burstBytesPerSecond ? (bytes - steadyBytes) / burstBytesPerSecond : 0,
  );
  return Math.ceil(fillSeconds(sum(groups.map(realBytesOf))) + aliasSeconds + 2 * highest([0, ...pacedSeconds]));
}

/** Brings the processes to their steady size, or to their burst size. */
export async function load(
  { plan, session, deployment, step }: Underway,
  members: readonly RunningMember[],
  order: "grow" | "burst",
): Promise<void> {
  const { helper, signal } = session;
  const names = new Set(members.map(({ name }) => name));
  const targetOf = ({ group }: Member): number => (order === "grow" ? group.steadyBytes : group.bytes);
  await Promise.all(members.map(({ pid }) => helper.order(pid, order)));
  await waitFor("the processes to reach their sizes", { seconds: loadSeconds(members), signal }, async () => {
    const running = deployment.find(await helper.listProcesses()).filter(({ name }) => names.has(name));
    if (running.length < members.length) throw new MachineError("a process ended before it reached its size");
    const loadedBytes = sum(running.map(({ residentBytes }) => residentBytes));
    step.update(`loading ${formatBytes(loadedBytes)} of ${formatBytes(sum(members.map(targetOf)))}`);
    return running.every((member) => member.residentBytes >= targetOf(member) - plan.toleranceBytes / 2);
  });
}
