import { GUARANTEED_ADJ } from "./oom-score-adj.ts";
/** A container at -997 is exempt: Kubernetes means it to outlive the others, even above its request. */
export type RequestSide = "within" | "above" | "exempt";

export interface UsageAndRequest {
  usageBytes: number;
  requestBytes: number;
  /** Left out for a pod that the kubelet may evict, since eviction ignores it. */
  oomScoreAdj?: number;
}

export function requestSideOf({ usageBytes, requestBytes, oomScoreAdj }: UsageAndRequest): RequestSide {
  if (usageBytes <= requestBytes) return "within";
  return oomScoreAdj === GUARANTEED_ADJ ? "exempt" : "above";
}

/**
 * The inversion rule: no victim is within its request while another container is above its own. Null means unknown, in
 * the arguments and in the result.
 */
export function isInversion(victim: RequestSide | null, others: readonly (RequestSide | null)[]): boolean | null {
  if (victim !== null && victim !== "within") return false;
  if (others.includes("above")) return victim === null ? null : true;
  return others.includes(null) ? null : false;
}

/** The items whose death would be an inversion. */
export function findInvertedVictims<Item>(items: readonly Item[], sideOf: (item: Item) => RequestSide): Item[] {
  const sides = items.map(sideOf);
  return isInversion("within", sides) ? items.filter((_, index) => sides[index] === "within") : [];
}
