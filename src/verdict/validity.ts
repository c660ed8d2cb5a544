import { type OomEvent, type Task, taskPoints } from "../kernel-log/oom-event.ts";
import type { ProcessGroup } from "../model/contenders.ts";
import type { Evidence, SqueezeEnd } from "../model/evidence.ts";
import { highest } from "../model/numbers.ts";
import type { Plan, PlannedDeath } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import { UNKILLABLE_SCORE } from "../model/score.ts";
import { describeMechanism, mechanismOf } from "./domain.ts";

/** The processes that one report should show, by name. */
export type Field = ReadonlyMap<string, ProcessGroup>;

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
export function findInvalidity(
  plan: Plan,
  death: PlannedDeath,
  field: Field,
  evidence: Evidence,
  event: OomEvent,
): string | undefined {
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
  const plannedBytes = death.limit?.bytes ?? plan.domain.totalBytes;
  if (Math.abs(totalPages * pageSize - plannedBytes) > plannedBytes * TOTAL_TOLERANCE) {
    return `the kernel's total was ${total}, not the planned ${formatBytes(plannedBytes)}`;
  }
  return findStrayProcess(plan, field, tasks, pageSize) ?? findLeadingOutsider(field, tasks, totalPages, pageSize);
}

function findStrayProcess(
  { toleranceBytes, trigger }: Plan,
  field: Field,
  tasks: Task[],
  pageSize: number,
): string | undefined {
  const rows = new Map(tasks.map((task) => [task.name, task]));
  for (const [name, group] of field) {
    const subject = `${name} of ${group.id}`;
    const row = rows.get(name);
    if (!row) return `${subject} is not in the kernel's table`;
    if (row.oomScoreAdj !== group.oomScoreAdj)
      return `${subject} had score ${row.oomScoreAdj}, not the planned ${group.oomScoreAdj}`;
    // A kill at a limit comes in mid-burst.
    const leastBytes = trigger.kind === "limit" ? group.steadyBytes : group.bytes;
    const residentBytes = row.residentPages * pageSize;
    if (residentBytes < leastBytes - toleranceBytes || residentBytes > group.bytes + toleranceBytes) {
      return `${subject} held ${formatBytes(residentBytes)}, not the planned ${formatBytes(group.bytes)} ± ${formatBytes(toleranceBytes)}`;
    }
  }
  return undefined;
}

function findLeadingOutsider(field: Field, tasks: Task[], totalPages: number, pageSize: number): string | undefined {
  const points = (task: Task): number => taskPoints(task, totalPages, pageSize);
  const workloadBest = highest(tasks.filter(({ name }) => field.has(name)).map(points));
  const outsider = tasks.find(
    (task) =>
      !field.has(task.name) &&
      task.oomScoreAdj !== UNKILLABLE_SCORE &&
      task.pid !== GLOBAL_INIT_PID &&
      points(task) >= workloadBest,
  );
  return outsider && `${outsider.name} (score ${outsider.oomScoreAdj}) is not part of the workload, and outranked it`;
}
