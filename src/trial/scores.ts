import { MachineError } from "../errors.ts";
import { ANY_FORMULA, KUBELET_FORMULA } from "../model/plan.ts";
import { UNKILLABLE_SCORE } from "../model/score.ts";
import type { NodeProcess } from "./helper.ts";
import type { Underway } from "./underway.ts";

/** Scores every process in the containers' cgroups, since one small process left behind would become the victim. */
export async function applyScores({ plan, session: { helper }, members }: Underway): Promise<void> {
  const isOurs = plan.formula !== KUBELET_FORMULA && plan.formula !== ANY_FORMULA;
  const containerScores = new Map(isOurs ? plan.containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]) : []);
  const byCgroup = new Map(members.map(({ cgroup, group }) => [cgroup, containerScores.get(group.container)]));
  const byPid = new Map(
    members.filter(({ group }) => group.hasFixedScore).map(({ pid, group }) => [pid, group.oomScoreAdj]),
  );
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

/** Takes everything else in the plan's domain out of the contest. */
export async function protectOutsiders({ plan, session: { helper, podsCgroup }, members }: Underway): Promise<void> {
  const domainPrefix = plan.domain.kind === "node" ? "/" : `${podsCgroup}/`;
  const pids = new Set(members.map(({ pid }) => pid));
  const cgroups = new Set(members.map(({ cgroup }) => cgroup));
  const exposed = (await helper.listProcesses()).filter(
    ({ pid, cgroup, oomScoreAdj }) =>
      cgroup.startsWith(domainPrefix) && !pids.has(pid) && !cgroups.has(cgroup) && oomScoreAdj !== UNKILLABLE_SCORE,
  );
  await Promise.all(exposed.map(({ pid }) => helper.setScore(pid, UNKILLABLE_SCORE)));
}
