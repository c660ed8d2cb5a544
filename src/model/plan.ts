import { listSome } from "../input/spelling.ts";
import type { Kernel } from "./badness.ts";
import type { Contenders } from "./contenders.ts";
import type { PodStanding } from "./eviction.ts";
import type { Flip } from "./flip.ts";
import type { Pod } from "./pod.ts";
import type { Lead } from "./ranking.ts";
import type { DomainKind, Pressure } from "./workload.ts";

export const METHODS = ["true-size", "aliased", "scaled", "stand-in"] as const;
export type Method = (typeof METHODS)[number];

/** What a result is keyed by. */
export interface CellKey {
  workload: string;
  formula: string;
  cluster: string;
  nodeMemoryBytes: number;
  pressure: Pressure;
}

/** The node that a plan needs. Plans that need the same one share it. */
export interface NodeSpec {
  /** Absent where the cluster's nodes have one size. */
  memoryBytes?: number;
  podsLimitBytes?: number;
  groupKill: boolean;
  /** Of `memory.available`. Without one, the kubelet never evicts for memory. */
  evictionThresholdBytes?: number;
}

/** Where memory runs out, and the total that the kernel weighs scores by there. A container's is with its death. */
export interface Domain {
  kind: DomainKind;
  totalBytes: number;
}

export type Trigger =
  { kind: "squeeze" } | { kind: "limit" } | { kind: "eviction"; availableBytes: number; standings: PodStanding[] };

/**
 * One death to wait for, given that those before it met the rule: who should lead, and whose death would
 * break the rule. Both are ids of process groups, or for an eviction names of pods.
 */
export interface PlannedDeath extends Lead {
  breaking: string[];
  /** The container that runs into its own limit. */
  limit?: { container: string; bytes: number };
}

/** All that a trial will do and expects to see. It is plain data, stored before the first trial. */
export interface Plan extends CellKey, Pick<Contenders, "containers" | "groups"> {
  method: Method;
  /** What usage is multiplied by, unless it is true. Containers keep their stated sizes, and groups have the real ones. */
  factor?: number;
  /** An earlier formula that gives every process the same score. Its trials are this plan's too. */
  sharesWith?: string;
  /** What the workload states and the rest of the plan does not show. A stored plan may lack it. */
  premises?: {
    podsLimitBytes: number | null;
    pinnedScores: Record<string, number>;
    reservedBytes?: number;
    swapBytes?: number;
  };
  /** Assumed values that would change the verdict. With any, no trial can decide it. */
  flips?: Flip[];
  kernel: Kernel;
  node: NodeSpec;
  domain: Domain;
  trigger: Trigger;
  pods: Pod[];
  /** The real memory that the pods take. */
  footprintBytes: number;
  rule: string;
  deaths: PlannedDeath[];
  /** The groups that no kill may take along. */
  mustSurvive: string[];
  countingErrorBytes: number;
  /** How far a process may be from its planned size in a valid trial. */
  toleranceBytes: number;
}

export interface Skip {
  skipped: string;
  /** No cluster of this type can run it, whatever its settings and its machine. */
  isUnsupported?: boolean;
}

export type SkippedCell = CellKey & Skip;

export type Cell = Plan | SkippedCell;

/** The node's own kubelet gives the scores. Until a trial has read them, the plan has `legacy`'s in their place. */
export const KUBELET_FORMULA = "kubelet";
/** Eviction is the same under every formula. */
export const ANY_FORMULA = "any";

export function isPlanned(cell: Cell): cell is Plan {
  return !("skipped" in cell);
}

/** Why no outcome of these deaths could break the rule, if none could. */
export function findNothingToTest({ deaths, containers }: Pick<Plan, "deaths" | "containers">): string | undefined {
  if (deaths.some(({ breaking }) => breaking.length > 0)) return undefined;
  const assumed = containers.filter(({ usageAssumed }) => usageAssumed).map(({ id }) => id);
  if (assumed.length === containers.length) return "nothing to test: give usage";
  const proviso = assumed.length > 0 ? ` at the sizes assumed for ${listSome(assumed)}` : "";
  return `nothing to test: no possible victim could break the rule${proviso}`;
}

/** With nothing stated and nothing to test, a trial would only show who dies of oomlab's own assumptions. */
export function isWorthRunning(cell: Cell): cell is Plan {
  if (!isPlanned(cell)) return false;
  const statesSomething =
    cell.groups.some(({ hasFixedScore }) => hasFixedScore) || cell.containers.some(({ usageAssumed }) => !usageAssumed);
  return statesSomething || cell.formula === KUBELET_FORMULA || findNothingToTest(cell) === undefined;
}
