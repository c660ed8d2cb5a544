import type { ContainerStatus, NodeFacts } from "../model/evidence.ts";
import type { CellKey, Method, Plan } from "../model/plan.ts";
import type { Mechanism } from "./domain.ts";

export type Verdict = "held" | "violated" | "inconclusive" | "skipped";

export interface Victim {
  /** Null for a process that is not the workload's. */
  container: string | null;
  group: string | null;
  process: string;
  pid: number;
  oomScoreAdj: number | null;
}

/** A workload process as the kernel's report shows it. */
export interface ObservedProcess {
  container: string;
  group: string;
  process: string;
  pid: number;
  residentBytes: number;
  oomScoreAdj: number;
  /** The kernel's badness, in pages, recomputed from its table. */
  points: number;
}

export interface TrialResult {
  valid: boolean;
  /** Why the trial does not count. */
  reason: string | null;
  /** Null unless the trial is valid. */
  outcome: "met" | "broken" | "too-close" | "outsider" | null;
  killer: "kernel" | null;
  mechanism: Mechanism | null;
  victim: Victim | null;
  alsoKilled: Victim[];
  killedLine: string | null;
  predicted: string[];
  /** Null unless the trial is valid. */
  modelAgrees: boolean | null;
  /** Where the cluster's own scores or classes differ from `legacy`. */
  kubeletDifferences: string[];
  /** Highest points first. */
  processes: ObservedProcess[];
  totalBytes: number | null;
  marginBytes: number | null;
  evicted: string[];
  statuses: ContainerStatus[];
  node: NodeFacts;
  seconds: number;
  /** The raw report, relative to the run folder. */
  kernelLog: string;
}

export interface CellResult extends CellKey {
  method: Method | null;
  /** What usage was multiplied by. */
  factor: number | null;
  verdict: Verdict;
  reason: string;
  /** Valid trials by the victim's container. */
  kills: Record<string, number>;
  /** Each is a place where the real kernel or kubelet did not do what the model says. */
  disagreements: string[];
  plan: Plan | null;
  trials: TrialResult[];
}

export interface RunResult {
  directory: string;
  results: CellResult[];
}
