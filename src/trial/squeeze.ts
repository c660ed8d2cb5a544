import { MachineError } from "../errors.ts";
import type { SqueezeEnd } from "../model/evidence.ts";
import type { Plan } from "../model/plan.ts";
import { GiB } from "../model/quantity.ts";
import { UNKILLABLE_SCORE } from "../model/score.ts";
import type { RunningMember } from "./deployment.ts";
import type { Session } from "./session.ts";

const BASE_FILL_SECONDS = 60;
const FILL_SECONDS_PER_GIB = 30;

/** A generous time in which to make this much memory resident. */
export function fillSeconds(bytes: number): number {
  return BASE_FILL_SECONDS + Math.ceil((FILL_SECONDS_PER_GIB * bytes) / GiB);
}

/** Takes everything but the workload out of the contest, and fills the plan's domain until the kernel kills. */
export async function squeeze(
  session: Session,
  { domain }: Plan,
  members: readonly RunningMember[],
): Promise<SqueezeEnd> {
  const { helper, node, podsCgroup } = session;
  if (domain.kind === "pods") {
    await protectOutsiders(session, members, `${podsCgroup}/`);
    return helper.squeeze({ cgroup: podsCgroup, capBytes: domain.totalBytes, seconds: fillSeconds(domain.totalBytes) });
  }
  if (!("workingBytes" in node.housing))
    throw new MachineError("this node shares its kernel, which must never run out of memory");
  await protectOutsiders(session, members, "/");
  return helper.squeeze({ capBytes: node.housing.workingBytes, seconds: fillSeconds(node.housing.workingBytes) });
}

async function protectOutsiders(
  { helper }: Session,
  members: readonly RunningMember[],
  cgroupPrefix: string,
): Promise<void> {
  const workloadCgroups = new Set(members.map(({ cgroup }) => cgroup));
  const exposed = (await helper.listProcesses()).filter(
    ({ cgroup, oomScoreAdj }) =>
      cgroup.startsWith(cgroupPrefix) && !workloadCgroups.has(cgroup) && oomScoreAdj !== UNKILLABLE_SCORE,
  );
  await Promise.all(exposed.map(({ pid }) => helper.setScore(pid, UNKILLABLE_SCORE)));
}
