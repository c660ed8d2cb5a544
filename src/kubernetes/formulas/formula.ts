/**
 * All values are bytes at the workload's stated size. They are never scaled, since a formula may give another result
 * for scaled values.
 */
export interface FormulaInput {
  request: number;
  limit: number | undefined;
  capacity: number;
  /** The container's present usage, and its pod's priority. Each is absent where it is unknown. */
  usage?: number;
  priority?: number;
  isBestEffort?: boolean;
}

export interface Formula {
  name: string;
  summary: string;
  /** The oom_score_adj of a Burstable container before rounding, the sidecar cap and the clamp. */
  burstable(input: FormulaInput): number;
  /** Its value depends on the container's usage, so a node agent would have to apply it again and again. */
  followsUsage?: boolean;
  /** `burstable` also scores BestEffort containers. */
  scoresBestEffort?: boolean;
}

/** The proposal's L: a container can use no more than the node has. */
export function reachableLimit({ limit, capacity }: FormulaInput): number {
  return Math.min(limit ?? capacity, capacity);
}

export function cannotBurst({ request, limit }: FormulaInput): boolean {
  return limit !== undefined && limit <= request;
}
