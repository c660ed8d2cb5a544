import { type OomEvent, type Task, taskPoints } from "../kernel-log/oom-event.ts";
import type { Evidence, SqueezeEnd } from "../model/evidence.ts";
import { highest } from "../model/numbers.ts";
import type { Plan } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import { UNKILLABLE_SCORE } from "../model/score.ts";
import { describeMechanism, mechanismOf } from "./domain.ts";

const TOTAL_TOLERANCE = 0.001;
const GLOBAL_INIT_PID = 1;

const NO_OOM: Record<SqueezeEnd, string> = {
  deadline: "no OOM before the deadline",
  cap: "no OOM before the filler reached its cap",
  unlimited: "the filler refused to run, because the planned memory limit was not above it",
  crowded: "the filler stopped, because the engine's own kernel was running short of memory",
  failure: "no OOM, because the filler failed",
  kill: "the kernel counted a kill, but its log has no report of it",
};

export function explainMissingOom({ failure, squeezes }: Evidence): string {
  const end = squeezes.at(-1);
  return failure ?? (end ? NO_OOM[end] : "no OOM");
}

/** Why this report does not show the planned experiment. It never looks at who died. */
export function findInvalidity(plan: Plan, evidence: Evidence, event: OomEvent): string | undefined {
  const { totalPages, pageSize, tasks } = event;
  const mechanism = mechanismOf(event);
  const total = totalPages && pageSize && formatBytes(totalPages * pageSize);
  if (mechanism !== null && mechanism !== plan.domain.kind) {
    return `an unplanned kill ${describeMechanism(mechanism)}${total && mechanism !== "node" ? ` of ${total}` : ""}`;
  }
  if (mechanism === null || totalPages === null || pageSize === null || tasks.length === 0) {
    return "the kernel's report is incomplete; its rate limit may have cut it";
  }
  if (event.swapLimitBytes && evidence.node.swapBytes)
    return "the pods were allowed to swap, which changes the kernel's total";
  if (Math.abs(totalPages * pageSize - plan.domain.totalBytes) > plan.domain.totalBytes * TOTAL_TOLERANCE) {
    return `the kernel's total was ${total}, not the planned ${formatBytes(plan.domain.totalBytes)}`;
  }
  return (
    findStrayProcess(plan, evidence, tasks, pageSize) ?? findLeadingOutsider(evidence, tasks, totalPages, pageSize)
  );
}

function findStrayProcess(plan: Plan, { processes }: Evidence, tasks: Task[], pageSize: number): string | undefined {
  for (const group of plan.groups) {
    const names = new Set(processes.filter((process) => process.group === group.id).map(({ name }) => name));
    const rows = tasks.filter(({ name }) => names.has(name));
    if (rows.length !== group.count)
      return `the kernel's table has ${rows.length} of the ${group.count} processes of ${group.id}`;
    for (const { name, oomScoreAdj, residentPages } of rows) {
      const subject = `${name} of ${group.id}`;
      if (oomScoreAdj !== group.oomScoreAdj)
        return `${subject} had score ${oomScoreAdj}, not the planned ${group.oomScoreAdj}`;
      if (Math.abs(residentPages * pageSize - group.bytes) > plan.toleranceBytes) {
        const planned = `${formatBytes(group.bytes)} ± ${formatBytes(plan.toleranceBytes)}`;
        return `${subject} held ${formatBytes(residentPages * pageSize)}, not the planned ${planned}`;
      }
    }
  }
  return undefined;
}

function findLeadingOutsider(
  { processes }: Evidence,
  tasks: Task[],
  totalPages: number,
  pageSize: number,
): string | undefined {
  const names = new Set(processes.map(({ name }) => name));
  const points = (task: Task): number => taskPoints(task, totalPages, pageSize);
  const workloadBest = highest(tasks.filter(({ name }) => names.has(name)).map(points));
  const outsider = tasks.find(
    (task) =>
      !names.has(task.name) &&
      task.oomScoreAdj !== UNKILLABLE_SCORE &&
      task.pid !== GLOBAL_INIT_PID &&
      points(task) >= workloadBest,
  );
  return outsider && `${outsider.name} (score ${outsider.oomScoreAdj}) is not part of the workload, and outranked it`;
}
