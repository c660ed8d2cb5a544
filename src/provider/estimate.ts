import type { Plan } from "../plan/plan.ts";
import { realBytesOf } from "../plan/sizing/aliasing.ts";
import { sum } from "../util/numbers.ts";
import { GiB, TiB } from "../util/quantity.ts";
import { pacedSecondsOf, processCountOf } from "../workload/candidates.ts";

/** What each part of a trial takes on one type of cluster, in seconds. */
export interface TrialRates {
  trial: number;
  pod: number;
  container: number;
  process: number;
  realGiB: number;
  aliasedTiB: number;
  kill: number;
}

/** The kubelet looks every ten seconds, and evicts one pod at a time. */
const SECONDS_PER_EVICTION = 12;
/** The lead before the first threshold, one period, and the time to settle. */
const LIVE_SECONDS = 40;

export function estimateTrialSeconds(
  { pods, containers, groups, deaths, trigger, node }: Plan,
  rates: TrialRates,
): number {
  return (
    rates.trial +
    rates.pod * pods.length +
    rates.container * containers.length +
    rates.process * processCountOf(groups) +
    (rates.realGiB * sum(groups.map((group) => group.count * realBytesOf(group)))) / GiB +
    (rates.aliasedTiB * sum(groups.map(({ count, aliasedBytes = 0 }) => count * aliasedBytes))) / TiB +
    (trigger.kind === "eviction" ? SECONDS_PER_EVICTION : rates.kill) * deaths.length +
    (node.thresholds ? LIVE_SECONDS + node.thresholds.softGraceSeconds : 0) +
    pacedSecondsOf(groups)
  );
}
