import { badness } from "../model/badness.ts";

export type Constraint = "global" | "memcg" | "cpuset" | "mempolicy";

/** A row of the kernel's task table. */
export interface Task {
  pid: number;
  name: string;
  virtualPages: number;
  residentPages: number;
  swapPages: number;
  pageTableBytes: number;
  oomScoreAdj: number;
}

export interface Kill {
  pid: number;
  name: string;
  oomScoreAdj: number | null;
  /** The kernel's own words. */
  line: string;
}

/** One choice of the OOM killer. What the log does not say is null. */
export interface OomEvent {
  constraint: Constraint | null;
  /** The cgroup whose limit was hit. */
  limitCgroup: string | null;
  victimCgroup: string | null;
  victim: Kill;
  /** Those that a group kill took along. */
  alsoKilled: Kill[];
  pageSize: number | null;
  totalPages: number | null;
  /** In the order in which the kernel weighed them. */
  tasks: Task[];
}

export function taskPoints(task: Task, totalPages: number, pageSize: number): number {
  const usedPages = task.residentPages + task.swapPages + Math.floor(task.pageTableBytes / pageSize);
  return badness(usedPages, task.oomScoreAdj, totalPages);
}
