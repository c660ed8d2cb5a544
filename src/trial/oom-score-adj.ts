import { UNKILLABLE_ADJ } from "../kernel/ranking.ts";
import { scoreSourceKindOf } from "../plan/score-source.ts";
import { MachineError } from "../util/errors.ts";
import type { NodeProcess } from "./helper.ts";
import type { TrialContext } from "./trial-context.ts";

/** Sets the oom_score_adj of every process in the containers' cgroups, since one small process left behind would become the victim. */
export async function applyAdjs({ plan, connection: { helper }, processes }: TrialContext): Promise<void> {
  const isOurs = scoreSourceKindOf(plan) === "formula";
  const containerAdjs = new Map(isOurs ? plan.containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]) : []);
  const byCgroup = new Map(processes.map(({ cgroup, group }) => [cgroup, containerAdjs.get(group.container)]));
  const byPid = new Map(
    processes.filter(({ group }) => group.hasFixedAdj).map(({ pid, group }) => [pid, group.oomScoreAdj]),
  );
  const listWrong = async (): Promise<(NodeProcess & { wanted: number })[]> =>
    (await helper.listProcesses()).flatMap((process) => {
      const wanted = byPid.get(process.pid) ?? byCgroup.get(process.cgroup);
      return wanted === undefined || wanted === process.oomScoreAdj ? [] : [{ ...process, wanted }];
    });

  await Promise.all((await listWrong()).map(({ pid, wanted }) => helper.setAdj(pid, wanted)));
  const [wrong] = await listWrong();
  if (wrong)
    throw new MachineError(
      `${wrong.name} was left at oom_score_adj ${wrong.oomScoreAdj}, not the planned ${wrong.wanted}`,
    );
}

/** Exempts every other process in the plan's domain from the OOM killer. */
export async function protectOutsiders({
  plan,
  connection: { helper, podsCgroup },
  processes,
}: TrialContext): Promise<void> {
  const domainPrefix = plan.domain.kind === "node" ? "/" : `${podsCgroup}/`;
  const pids = new Set(processes.map(({ pid }) => pid));
  const cgroups = new Set(processes.map(({ cgroup }) => cgroup));
  const exposed = (await helper.listProcesses()).filter(
    ({ pid, cgroup, oomScoreAdj }) =>
      cgroup.startsWith(domainPrefix) && !pids.has(pid) && !cgroups.has(cgroup) && oomScoreAdj !== UNKILLABLE_ADJ,
  );
  await Promise.all(exposed.map(({ pid }) => helper.setAdj(pid, UNKILLABLE_ADJ)));
}
