import { badness } from "../badness.ts";
import type { Constraint } from "../oom-domain.ts";

/** A row of the kernel's task table. */
export interface Task {
  pid: number;
  name: string;
  virtualPages: number;
  residentPages: number;
  /** Null if the page size is unknown. */
  residentBytes: number | null;
  /** This and the page tables are 0 where the table has no such column. */
  swapPages: number;
  pageTableBytes: number;
  oomScoreAdj: number;
}

export interface Kill {
  pid: number;
  name: string;
  oomScoreAdj: number | null;
  /** Anonymous, file and shared memory, from the "Killed process" line. */
  residentBytes: number | null;
  /** The message that named this process. */
  line: string;
}

/** What filled the machine or the cgroup, by the report's statistics. */
export interface MemoryUse {
  usedBytes: number | null;
  anonymousBytes: number | null;
  kernelBytes: number | null;
  socketBytes: number | null;
  /** tmpfs and shared memory. */
  sharedBytes: number | null;
  /** Page cache that is not written out yet. */
  dirtyBytes: number | null;
  /** The pool of huge pages, used or not. It is in no process's resident size. */
  hugePagesBytes: number | null;
  /** This and the next three are the machine's, and null for a cgroup. */
  reclaimableSlabBytes: number | null;
  unevictableBytes: number | null;
  freeBytes: number | null;
  /** The RAM that is in none of the report's counters. */
  unaccountedBytes: number | null;
}

/** One victim that the OOM killer chose. A field is null if the log does not give its value. */
export interface OomEvent {
  kernelVersion: string | null;
  /** The CPU that printed the report, counted from 0. */
  cpu: number | null;
  /** The timestamp of the line that names the victim, as printed. */
  timestamp: string | null;
  constraint: Constraint | null;
  /** Known even from a lone "Killed process" line, which leaves the constraint null. */
  isAtCgroupLimit: boolean | null;
  /** The kill was triggered with SysRq, and not by a shortage of memory. */
  isForced: boolean;
  /** Under vm.oom_kill_allocating_task the kernel compares nobody. */
  killsAllocatingTask: boolean;
  /** The cgroup whose limit was hit. */
  limitCgroup: string | null;
  victimCgroup: string | null;
  victim: Kill;
  isGroupKill: boolean;
  /**
   * The other processes of a group kill that the log names. The kernel prints no line for a process that was already
   * exiting.
   */
  alsoKilled: Kill[];
  /** The distinct pids that were killed, with the victim first. */
  killedPids: number[];
  /** From an old kernel's "Kill process" line. It may be a thread, or the parent of a sacrificed child. */
  chosenPid: number | null;
  chosenName: string | null;
  printedScore: number | null;
  /** Whether this kernel raises a badness of 0 or less to 1. */
  hasBadnessFloor: boolean | null;
  pageSize: number | null;
  pageSizeIsAssumed: boolean;
  totalPages: number | null;
  /** The total was taken from a cgroup's limit. That is too little if the cgroup could swap. */
  totalIsAssumed: boolean;
  /** The machine's pages of RAM, without the reserved pages. */
  ramPages: number | null;
  /** The machine's swap. */
  swapBytes: number | null;
  swapInUse: boolean;
  /** In the order in which the kernel weighed them. */
  tasks: Task[];
  memoryUse: MemoryUse;
  /**
   * The table has its header and the victim, shows no sign of a cut, and accounts for the memory that processes held.
   */
  tableIsComplete: boolean;
  /** The table has columns for swap and page tables. */
  tableHasAllColumns: boolean;
  /** What the cgroup whose limit was hit may swap. The total leaves it out, since the log does not say how much swap there is. */
  swapLimitBytes: number | null;
  /** The line of the log at which the report starts, counted from 1. */
  firstLine: number;
  lastLine: number;
}

export function taskBadness(task: Task, totalPages: number, pageSize: number): number {
  const usedPages = task.residentPages + task.swapPages + Math.floor(task.pageTableBytes / pageSize);
  return badness(usedPages, task.oomScoreAdj, totalPages);
}
