import type { OomEvent, Task } from "../kernel/log/oom-event.ts";
import { rankTasks } from "../kernel/log/rank-tasks.ts";
import { describeDomain } from "../kernel/oom-domain.ts";
import { marginOf } from "../kernel/ranking.ts";
import { isOutside } from "../model/kill.ts";
import type { Plan } from "../plan/plan.ts";
import type { Evidence, SqueezeEnd } from "../record/evidence.ts";
import { formatBytes } from "../util/quantity.ts";
import { type PlannedProcesses, testedDomainOf } from "./observe-kill.ts";

/** What one report must show. */
export interface ExpectedReport {
  processes: PlannedProcesses;
  totalBytes: number;
  /** The processes may then be at any size from their steady one. */
  isInMidBurst: boolean;
}

const TOTAL_TOLERANCE = 0.001;

const NO_OOM: Record<SqueezeEnd, string> = {
  deadline: "no OOM before the deadline",
  cap: "no OOM before the filler reached its cap",
  unlimited: "the filler refused to run, because the planned memory limit or its reservation was gone",
  crowded: "the filler stopped, because the engine's own kernel was running short of memory",
  failure: "no OOM, because the filler failed",
  kill: "the kernel counted a kill, but its log has no report of it",
};

export function explainMissingOom({ failure, squeezes }: Evidence): string {
  const end = squeezes.at(-1);
  return failure ?? (end ? NO_OOM[end] : "no OOM");
}

/** Why this report does not show the planned experiment. It never looks at who died. */
export function findInvalidity(
  plan: Plan,
  evidence: Evidence,
  event: OomEvent,
  expected: ExpectedReport,
): string | undefined {
  const { totalPages, pageSize, tasks } = event;
  const mechanism = testedDomainOf(event);
  const total = totalPages && pageSize && formatBytes(totalPages * pageSize);
  if (mechanism !== null && mechanism !== plan.domain.kind) {
    return `an unplanned kill ${describeDomain(mechanism)}${total && mechanism !== "node" ? ` of ${total}` : ""}`;
  }
  if (mechanism === null || totalPages === null || pageSize === null || tasks.length === 0) {
    return "the kernel's report is incomplete; its rate limit may have cut it";
  }
  if (event.swapLimitBytes && evidence.node.swapBytes)
    return "the pods were allowed to swap, which changes the kernel's total";
  const plannedBytes = expected.totalBytes;
  if (Math.abs(totalPages * pageSize - plannedBytes) > plannedBytes * TOTAL_TOLERANCE) {
    return `the kernel's total was ${total}, not the planned ${formatBytes(plannedBytes)}`;
  }
  return (
    findStrayProcess(plan, expected, tasks, pageSize) ??
    findHigherOutsider(expected, event) ??
    findWrongKindOfKill(plan, expected, event)
  );
}

function findStrayProcess(
  { toleranceBytes }: Plan,
  { processes, isInMidBurst }: ExpectedReport,
  tasks: Task[],
  pageSize: number,
): string | undefined {
  const rows = new Map(tasks.map((task) => [task.name, task]));
  for (const [name, group] of processes) {
    const subject = `${name} of ${group.id}`;
    const row = rows.get(name);
    if (!row) return `${subject} is not in the kernel's table`;
    if (row.oomScoreAdj !== group.oomScoreAdj)
      return `${subject} had oom_score_adj ${row.oomScoreAdj}, not the planned ${group.oomScoreAdj}`;
    const leastBytes = isInMidBurst ? group.steadyBytes : group.bytes;
    const residentBytes = row.residentPages * pageSize;
    if (residentBytes < leastBytes - toleranceBytes || residentBytes > group.bytes + toleranceBytes) {
      return `${subject} held ${formatBytes(residentBytes)}, not the planned ${formatBytes(group.bytes)} ± ${formatBytes(toleranceBytes)}`;
    }
  }
  return undefined;
}

function findHigherOutsider({ processes }: ExpectedReport, event: OomEvent): string | undefined {
  const ranked = rankTasks(event) ?? [];
  const outsider = ranked.find(({ item }) => !processes.has(item.name))?.item;
  if (!outsider || (marginOf(ranked, ({ name }) => processes.has(name)) ?? 0) > 0) return undefined;
  return `${outsider.name} (oom_score_adj ${outsider.oomScoreAdj}) is not part of the workload, and outranked it`;
}

function findWrongKindOfKill(
  { node }: Plan,
  { processes }: ExpectedReport,
  { victim, isGroupKill }: OomEvent,
): string | undefined {
  const container = processes.get(victim.name)?.container;
  if (!container || isOutside(container) || isGroupKill === node.groupKill) return undefined;
  return `the node ${isGroupKill ? "killed the whole container" : "killed one process alone"}, which the plan did not ask for`;
}
