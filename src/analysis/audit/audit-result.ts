import type { QosClass } from "../../kubernetes/qos.ts";
import type { RunResult } from "../../verdict/result.ts";

// A container's id is NAMESPACE/POD/CONTAINER, a runaway's NAMESPACE/OWNER/CONTAINER, and an owner's NAMESPACE/OWNER.

/** Where a manifest states something. */
export interface Location {
  file: string;
  /** Null in JSON, and in YAML too large for its lines to be tracked. */
  line: number | null;
}

/** One container at today's usage, split equally among its processes. */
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
  /** At today's usage, split equally. */
  killOrder: string[];
  /** Both are in the order of `killOrder`. */
  oomScoreAdjs: number[];
  badnessBytes: number[];
  /** The ids of the containers whose limits let them, with their replicas, fill the node. */
  runaways: string[];
  /** Those of them at -997, which Kubernetes means to outlive the others. They make no finding. */
  exemptRunaways: string[];
  /** The protected containers, by what was found. */
  counts: { atRisk: number; unjudged: number; passed: number; aboveRequest: number };
}

export interface AuditedNode {
  name: string;
  /** Null if no Node gives it. */
  capacityBytes: number | null;
  pods: number;
  requestedBytes: number;
  /** Of the containers whose usage is known. */
  usedBytes: number;
  containers: AuditedContainer[];
  /** One for each formula, or none if the node has `mistakes`. */
  predictions: NodePrediction[];
  /** What is wrong in the input for this node. */
  mistakes: string[];
}

export interface Change {
  /** As in "request 3095Mi for scheduler, with a limit to match". */
  summary: string;
  /** Across all of the owner's replicas, beyond what they request today. */
  reservedBytes: number;
}

export interface WorkingFix extends Change {
  /** A strategic merge patch for the owner. All findings of one owner share it. */
  patch: object;
  replicas: number;
  /** Another change that works, where the fix makes the pod Guaranteed. */
  alternatives: Change[];
}

export interface NoFix {
  patch: null;
  reason: string;
}

export interface Finding {
  node: string;
  formula: string;
  container: string;
  owner: string;
  ownerKind: string;
  /** NAMESPACE/OWNER/CONTAINER of the protected container, which outlasts its pods. */
  ownerContainer: string;
  priority: number;
  requestBytes: number;
  usageBytes: number;
  /** The one that it leads by most, and the others that it dies before. */
  runaway: string;
  otherRunaways: string[];
  /** How many containers die before it. */
  killsBefore: number;
  /** Its badness less the runaway's, when it is killed. */
  marginBytes: number;
  /** How the finding takes usage to be split among the processes of the container and of the runaway, in words. */
  split: string;
  fix: WorkingFix | NoFix;
  /** The alternative to the fix: a limit that stops the runaway before this node is full. Null if its usage or request rules that out. */
  runawayLimitBytes: number | null;
  location: Location | null;
  /** Only with a baseline: whether that lacks it. */
  isNew?: boolean;
  /** Whether real kills agreed, before and after the fix. Null if that was not tried, or was inconclusive. */
  confirmed: boolean | null;
  /** What the real kernel did, if it was tried. The only text here that was observed. */
  observation?: string;
}

/** A protected container that is neither shown to be at risk nor to be safe. */
export interface Unjudged {
  node: string;
  formula: string;
  container: string;
  ownerContainer: string;
  cause: "usage" | "processes" | "total" | "priority" | "tie" | "input";
  /** What it depends on, and what to collect. */
  reason: string;
  location: Location | null;
  /** Only with a baseline: whether that had a verdict for it. */
  isLost?: boolean;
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
}

/** All of it is predicted, but for `run` and a finding's `confirmed` and `observation`. */
export interface AuditResult {
  /** What was read, as in "context prod" or the files' names. It has no credentials. */
  source: string;
  formulas: string[];
  /** Which containers are protected, in words. */
  protects: string;
  nodes: AuditedNode[];
  /** Those of one formula are together, in the order of `formulas`. Within that, so are an owner's, the worst first. */
  findings: Finding[];
  unjudged: Unjudged[];
  comparisons: FormulaComparison[];
  /** With `--baseline`: how many of its findings are gone. */
  baseline?: { file: string; resolved: number; isUpdated: boolean };
  /** With `--write-patches`: each owner's file, and the command that applies it. */
  patches?: { owner: string; ownerKind: string; file: string; command: string }[];
  /** With `--confirm`. */
  run?: RunResult;
}
