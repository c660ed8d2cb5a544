import { type Ranked, rankByBadness } from "../ranking.ts";
import { type OomEvent, type Task, taskBadness } from "./oom-event.ts";

/** Ranks the rows that the kernel could choose, by the badness that a current kernel computes, in pages. */
export function rankTasks({ tasks, totalPages, pageSize }: OomEvent): Ranked<Task>[] | null {
  if (tasks.length === 0 || totalPages === null || pageSize === null) return null;
  return rankByBadness(tasks, (task) => taskBadness(task, totalPages, pageSize));
}

/**
 * Whether a current kernel's badness picks the logged victim. Null if data that the log lacks could change the answer.
 */
export function modelAgrees(event: OomEvent): boolean | null {
  const { victim, tasks, tableIsComplete, tableHasAllColumns, swapInUse } = event;
  const ranking = rankTasks(event);
  if (!ranking || !tasks.some(({ pid }) => pid === victim.pid)) return null;
  if (!tableHasAllColumns && (swapInUse || !tableIsComplete)) return null;
  if (ranking[0]?.item.pid !== victim.pid) return false;
  return tableIsComplete ? true : null;
}
