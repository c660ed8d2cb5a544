import { type OomEvent, type Task, taskPoints } from "./oom-event.ts";

const EXEMPT_SCORE = -1000;
const INIT_PID = 1;

/** The rows that the kernel could choose, by today's arithmetic, highest first. On a tie it takes the later row. */
export function rankTasks({ tasks, totalPages, pageSize }: OomEvent): { task: Task; points: number }[] | null {
  if (tasks.length === 0 || totalPages === null || pageSize === null) return null;
  return tasks
    .filter(({ pid, oomScoreAdj }) => oomScoreAdj !== EXEMPT_SCORE && pid !== INIT_PID)
    .map((task) => ({ task, points: taskPoints(task, totalPages, pageSize) }))
    .reverse()
    .sort((a, b) => b.points - a.points);
}

/** Whether today's arithmetic picks the logged victim. Null where what the log lacks could change the answer. */
export function modelAgrees(event: OomEvent): boolean | null {
  const { victim, tasks, tableIsComplete, tableHasAllColumns, swapInUse } = event;
  const ranking = rankTasks(event);
  if (!ranking || !tasks.some(({ pid }) => pid === victim.pid)) return null;
  if (!tableHasAllColumns && (swapInUse || !tableIsComplete)) return null;
  if (ranking[0]?.task.pid !== victim.pid) return false;
  return tableIsComplete ? true : null;
}
