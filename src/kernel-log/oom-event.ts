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
  isGroupKill: boolean;
  /** Those of the group that the log names. One that was already exiting gets no line. */
  alsoKilled: Kill[];
  pageSize: number | null;
  totalPages: number | null;
  /** In the order in which the kernel weighed them. */
  tasks: Task[];
  /** What the cgroup whose limit was hit may swap. The total leaves it out, since the log does not say how much swap there is. */
  swapLimitBytes: number | null;
  /** Where the report stands in its log, from 1. */
  firstLine: number;
  lastLine: number;
}

export function taskPoints(task: Task, totalPages: number, pageSize: number): number {
  const usedPages = task.residentPages + task.swapPages + Math.floor(task.pageTableBytes / pageSize);
  return badness(usedPages, task.oomScoreAdj, totalPages);
}
