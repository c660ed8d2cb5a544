import { MachineError } from "../errors.ts";
import type { Plan } from "../model/plan.ts";
import type { RunningMember } from "./deployment.ts";
import type { Helper, NodeProcess } from "./helper.ts";

/** Scores every process in the containers' cgroups, since one small process left behind would become the victim. */
export async function applyScores(helper: Helper, plan: Plan, members: readonly RunningMember[]): Promise<void> {
  const containerScores = new Map(plan.containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
  const byCgroup = new Map(members.map(({ cgroup, group }) => [cgroup, containerScores.get(group.container)]));
  const byPid = new Map(members.map(({ pid, group }) => [pid, group.oomScoreAdj]));
  const listWrong = async (): Promise<(NodeProcess & { wanted: number })[]> =>
    (await helper.listProcesses()).flatMap((process) => {
      const wanted = byPid.get(process.pid) ?? byCgroup.get(process.cgroup);
      return wanted === undefined || wanted === process.oomScoreAdj ? [] : [{ ...process, wanted }];
    });

  await Promise.all((await listWrong()).map(({ pid, wanted }) => helper.setScore(pid, wanted)));
  const [wrong] = await listWrong();
  if (wrong)
    throw new MachineError(`${wrong.name} was left at score ${wrong.oomScoreAdj}, not the planned ${wrong.wanted}`);
}
