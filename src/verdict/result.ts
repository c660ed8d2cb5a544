import type { TestedDomain } from "../kernel/oom-domain.ts";
import type { CellKey } from "../plan/cell-key.ts";
import type { Method, Plan } from "../plan/plan.ts";
import type { ContainerStatus, Eviction, NodeFacts, RecordedEvent } from "../record/evidence.ts";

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

/** One choice of the kernel's, from its report. */
export interface ObservedKill {
  mechanism: TestedDomain | "other" | null;
  victim: Victim;
  /** Those that ended with it, by a group kill or because it was their container's process 1. */
  alsoKilled: Victim[];
  killedLine: string;
  /** Highest badness first. */
  processes: ObservedProcess[];
  totalBytes: number | null;
  marginBytes: number | null;
  /** The highest process whose death would have given the other verdict, or with none, the highest of another group. */
  runnerUp: ObservedProcess | null;
  /** The victim's margin over the highest process whose death would have given the other verdict. */
  ruleMarginBytes: number | null;
}

export interface ObservedEviction extends Eviction {
  workingSetBytes: number | null;
}

export interface TimelineEvent extends Omit<RecordedEvent, "seconds" | "event"> {
  /** Null where a trial that is not live recorded no time. */
  seconds: number | null;
  event: RecordedEvent["event"] | "threshold" | "soft-threshold" | "kill";
  /** Of a kill: the victim's name, and the kill's place in the trial's `kills`. `container` is absent if the victim is not the workload's. */
  process?: string;
  killIndex?: number;
  isAtOwnLimit?: true;
}

export type Outcome = "met" | "broken" | "too-close" | "outsider";

/** One planned death, judged. */
export interface JudgedDeath {
  victim: string;
  predicted: string[];
  outcome: Outcome;
}

export interface Judgement {
  /** Why the trial does not count. */
  reason: string | null;
  deaths: JudgedDeath[];
  kills: ObservedKill[];
  evictions: ObservedEviction[];
  /** Only on a node that can hang. `rereadBytes` is what the daemons read again after the kernel had dropped it. */
  shortage?: { hasReachedDaemons: boolean; rereadBytes: number; systemBytes: number; longestLeaseGapSeconds: number };
}

export interface TrialResult extends Omit<Judgement, "deaths"> {
  valid: boolean;
  /** Null unless the trial is valid. */
  outcome: Outcome | null;
  /** The first one. */
  killer: "kernel" | "kubelet" | null;
  mechanism: TestedDomain | "other" | "eviction" | null;
  /** The kernel's first. */
  victim: Victim | null;
  evicted: string[];
  predicted: string[];
  /** Null unless the trial is valid, and null on a node that can hang, of which the model predicts no outcome. */
  modelAgrees: boolean | null;
  /** Where the real kernel or kubelet did not do what the model says. */
  disagreements: string[];
  /** Under `--formula kubelet`: our formulas that give the same oom_score_adj values. */
  scoresMatch?: string[];
  /** In the order of time. */
  timeline: TimelineEvent[];
  /** These three are only in a live trial. The room is the pods' limit less their working set. */
  roomLeft?: { seconds: number; bytes: number }[];
  nodeStayedReady?: boolean;
  longestStallSeconds?: number;
  statuses: ContainerStatus[];
  /** Null if the trial's record is damaged. */
  node: NodeFacts | null;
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
  /** The formula whose trials these are, where it gives every process the same oom_score_adj as this one. */
  sharedWith?: string;
  /** It is skipped, and no cluster of this type could run it. */
  isUnsupported?: boolean;
  /** Fewer were valid than wanted, in a cell that trials could decide. */
  lacksTrials: boolean;
  plan: Plan | null;
  trials: TrialResult[];
}

export interface RunResult {
  directory: string;
  results: CellResult[];
  /** Such as "2/4". */
  missingShards: string[];
}
