import type { Kernel } from "./badness.ts";
import type { Contenders } from "./contenders.ts";
import type { Pod } from "./pod.ts";
import type { Lead } from "./ranking.ts";

export const METHODS = ["true-size", "scaled", "stand-in"] as const;
export type Method = (typeof METHODS)[number];

/** What a result is keyed by. */
export interface CellKey {
  workload: string;
  formula: string;
  cluster: string;
  nodeMemoryBytes: number;
  pressure: "sudden";
}

/** Where memory runs out, and the total that the kernel weighs scores by there. */
export interface Domain {
  kind: "node" | "pods";
  totalBytes: number;
}

/** One death to wait for: who should lead, and whose death would break the rule. Both are process group ids. */
export interface PlannedDeath extends Lead {
  breaking: string[];
}

/** All that a trial will do and expects to see. It is plain data, stored before the first trial. */
export interface Plan extends CellKey, Pick<Contenders, "containers" | "groups"> {
  method: Method;
  /** What usage is multiplied by, unless it is true. Containers keep their stated sizes, and groups have the real ones. */
  factor?: number;
  kernel: Kernel;
  domain: Domain;
  trigger: { kind: "squeeze" };
  pods: Pod[];
  rule: string;
  deaths: [PlannedDeath, ...PlannedDeath[]];
  countingErrorBytes: number;
  /** How far a process may be from its planned size in a valid trial. */
  toleranceBytes: number;
}

export interface SkippedCell extends CellKey {
  skipped: string;
}

export type Cell = Plan | SkippedCell;

export function isPlanned(cell: Cell): cell is Plan {
  return !("skipped" in cell);
}
