import type { QosClass } from "../../kubernetes/qos.ts";
import type { Scenario } from "../../model/simulate.ts";
import type { Doubt } from "../../model/unknowns.ts";
import type { RunResult } from "../../verdict/result.ts";

// A container's id is NAMESPACE/POD/CONTAINER, a runaway's NAMESPACE/OWNER/CONTAINER, and an owner's NAMESPACE/OWNER.

/** Where a manifest states something. */
export interface Location {
  file: string;
  /** Null in JSON, and in YAML too large for its lines to be tracked. */
  line: number | null;
}

/** Its usage is the estimate of what the OOM killer counts, at the peak of a history. */
export interface AuditedContainer {
  id: string;
  /** NAMESPACE/OWNER/CONTAINER. */
  ownerContainer: string;
  qos: QosClass;
  requestBytes: number;
  limitBytes: number | null;
  /** Both are null where nothing measured or stated them. */
  usageBytes: number | null;
  processes: number | null;
  isProtected: boolean;
}

export interface NodePrediction {
  formula: string;
  /** At today's usage. Without a process table, a container's usage is split equally. A daemon is `host:NAME-PID`. */
  killOrder: string[];
  /** Both are in the order of `killOrder`. */
  oomScoreAdjs: number[];
  badnessBytes: number[];
  /** The ids of the containers whose limits let them, with their replicas, fill the node. */
  runaways: string[];
  /** Those of them at -997, which Kubernetes means to outlive the others. They make no finding. */
  exemptRunaways: string[];
  /** The protected containers, by what was found. */
  counts: { atRisk: number; unjudged: number; passed: number };
}

export interface AuditedNode {
  name: string;
  /** Null if no Node gives it. */
  capacityBytes: number | null;
  /** What the Node keeps from its pods, and the working set outside pods. Each is null if it is unknown. */
  reservedBytes: number | null;
  systemBytes: number | null;
  /** Only `ps` measured `systemBytes`, and it does not show the kernel's own memory. */
  systemBytesIsLowerBound: boolean;
  hugePageBytes: number;
  /** What a leak in a pod would exhaust first: the whole node, or the pods' limit. Null if the input does not show it. */
  runsOutFirst: "node" | "pods" | null;
  /** From a process table: how many processes have an `oom_score`, and for how many of them the model gives another. */
  oomScores: { compared: number; differing: number } | null;
  pods: number;
  requestedBytes: number;
  /** Of the containers whose usage is known. */
  usedBytes: number;
  containers: AuditedContainer[];
  /** One for each formula, or none if the node has `mistakes` or no pod. */
  predictions: NodePrediction[];
  /** What is wrong in the input for this node. */
  mistakes: string[];
}

/** Nodes with the same capacity, reservation and huge pages, within rounding. The sizes are those of the worst node. */
export interface ReservationGroup {
  nodes: string[];
  capacityBytes: number;
  reservedBytes: number;
  hugePageBytes: number;
  /** The largest `systemBytes` at which the pods' limit comes first on all of them. Negative if it never does. */
  protectedUpToBytes: number;
  /** How many have a `runsOutFirst` of "node", and how many of null. */
  atRisk: number;
  unmeasured: number;
  /** The node that uses the most outside pods, compared with what its reservation protects. */
  worst: { node: string; systemBytes: number | null; systemBytesIsLowerBound: boolean };
  /** Tries a leak on a copy of that node. */
  leakCommand: string;
}

export interface Change {
  /** As in "request 3095Mi for scheduler, with a limit equal to that request". */
  summary: string;
  /** Across all of the owner's replicas, beyond what they request today. */
  reservedBytes: number;
}

export interface CheckedChange extends Change {
  replicas: number;
  /** The usage up to which the fix keeps this container safe. */
  holdsUpToBytes: number;
  /** A VerticalPodAutoscaler manages the owner, and would undo the fix. */
  isAutoscaled: boolean;
  /** Other changes that work. A change that needs a new CPU limit is only ever listed here. */
  alternatives: Change[];
}

export interface WorkingFix extends CheckedChange {
  /** A strategic merge patch for the owner. All findings of one owner share it. */
  patch: object;
}

export interface NoFix {
  patch: null;
  reason: string;
  /** The change that the reason asks for, where one works but no patch can make it. */
  byHand?: CheckedChange;
}

export interface Finding {
  node: string;
  formula: string;
  scenario: Scenario;
  container: string;
  owner: string;
  ownerKind: string;
  /** NAMESPACE/OWNER/CONTAINER of the protected container, which outlasts its pods. */
  ownerContainer: string;
  priority: number;
  oomScoreAdj: number;
  requestBytes: number;
  /** Null if the container dies first at any usage, and nothing measured its usage. */
  usageBytes: number | null;
  isAboveRequest: boolean;
  /** The runaway that the container leads by most. In a shared burst, the grower with the most room that outlives the container. */
  runaway: string;
  /** The ids of that runaway's containers on the node. In a shared burst, up to ten growers with the most room. */
  runawayContainers: string[];
  runawayOomScoreAdj: number;
  /** Up to 100 other runaways that the container dies before. `hasMoreRunaways` says that the list is cut. */
  otherRunaways: string[];
  hasMoreRunaways: boolean;
  /** How many containers die before it. */
  killsBefore: number;
  /** Its badness less the runaway's, when it is killed. */
  marginBytes: number;
  /** The sizes of processes that the finding rests on, as sentences. It says which sizes are estimates. */
  split: string;
  /** For a runaway that adds workers: the size of worker above which the finding no longer holds. */
  holdsBelowWorkerBytes: number | null;
  /** A change to the protected container. */
  fix: WorkingFix | NoFix;
  /** A limit that stops the runaway before this node is full. Null in a shared burst, or if the runaway's usage or request is above every such limit. */
  runawayLimitBytes: number | null;
  /** Whether the container still dies in a shared burst once the runaway has that limit. */
  leavesSharedBurst: boolean | null;
  location: Location | null;
  /** Only with a baseline: whether that lacks it. */
  isNew?: boolean;
  /** Whether real kills agreed, before and after the fix. Null if that was not tried, or was inconclusive. */
  confirmed: boolean | null;
  /** What the real kernel did, if it was tried. The only text here that was observed. */
  observation?: string;
  /** The kernel's log of each trial, relative to the run folder. */
  kernelLogs?: { stage: "before" | "after"; file: string }[];
}

/** A protected container that is neither shown to be at risk nor to be safe. */
export interface Unjudged {
  node: string;
  formula: string;
  container: string;
  ownerContainer: string;
  cause: Doubt | "total" | "priority" | "tie" | "input";
  /** What it depends on, and what to collect. */
  reason: string;
  location: Location | null;
  /** Only with a baseline: whether that had a verdict for it. */
  isLost?: boolean;
}

export interface ProtectedContainer {
  node: string;
  container: string;
  formula: string;
  status: "at-risk" | "passed" | "not-judged";
  /** The size up to which its largest process survives every scenario. Null if nothing can fill the node, or if it is unknown. */
  safeUpToBytes: number | null;
}

/** Harm that a rendered template does to a protected container, under the first formula. */
export interface Regression {
  ownerContainer: string;
  code: "qos-falls" | "adj-rises" | "limit-below-usage";
  /** The new QoS class, request or limit. A baseline accepts a regression only with this value. */
  to: string;
  reason: string;
  location: Location | null;
}

/** A container's place in its node's kill order, from 1, under the first formula and under another. */
export interface Move {
  node: string;
  container: string;
  isProtected: boolean;
  from: number;
  to: number;
}

/** A later formula against the first. */
export interface FormulaComparison {
  formula: string;
  against: string;
  /** Ids of the containers that it puts at risk, and of those at risk that it passes. */
  added: string[];
  removed: string[];
  /** The largest moves each way, the largest first. Only one replica of a container is listed. */
  earlier: Move[];
  later: Move[];
  /** How many containers with a known usage move each way, counting every replica. */
  earlierCount: number;
  laterCount: number;
}

/** All of it is predicted, but for `run` and a finding's `confirmed`, `observation` and `kernelLogs`. */
export interface AuditResult {
  /** What was read, as in "context prod" or the files' names. It has no credentials. */
  source: string;
  /** The files and servers that gave the usage. */
  usageSources: string[];
  /** What the result rests on that was not measured, as sentences. */
  assumptions: string[];
  formulas: string[];
  /** Which containers are protected, in words. */
  protects: string;
  nodes: AuditedNode[];
  /** Of the nodes whose capacity and reservation are known. They never change the exit code. */
  reservations: ReservationGroup[];
  /** Every protected container, under each formula. */
  protected: ProtectedContainer[];
  /** Those of one formula are together, in the order of `formulas`. Within that, so are an owner's, the highest priority first. */
  findings: Finding[];
  /** Those that no baseline accepts. */
  regressions: Regression[];
  unjudged: Unjudged[];
  comparisons: FormulaComparison[];
  /** With `--baseline`: how many of its findings are gone. */
  baseline?: { file: string; resolved: number; isUpdated: boolean };
  /** With `--write-patches`: each owner's file, and the command that applies it. */
  patches?: { owner: string; ownerKind: string; file: string; command: string }[];
  /** With `--confirm`. */
  run?: RunResult;
}
