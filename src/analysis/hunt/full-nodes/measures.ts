import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { isInversion, requestSideOf } from "../../../kubernetes/inversion.ts";
import { GUARANTEED_ADJ } from "../../../kubernetes/oom-score-adj.ts";
import { growthOfEach, simulate } from "../../../model/simulate.ts";
import { highest, sum } from "../../../util/numbers.ts";
import { isWithinRequest } from "../sample.ts";
import {
  type PopulationNode,
  type RunawayStart,
  type ScoredContainer,
  type Shape,
  startRunaway,
} from "./population-node.ts";

/**
 * The measures of harm, by which formulas are ranked. BestEffort containers are meant to die first, so their count is
 * not included.
 */
export const RANKED_MEASURES = [
  "nonBestEffortBystanders",
  "bytesKilled",
  "higherPriorityBystanders",
  "withinRequest",
  "limitEqualsRequest",
  "burstableBeforeBestEffort",
] as const;
export const MEASURES = [
  ...RANKED_MEASURES,
  "onlyBestEffortDies",
  "runawayDiesFirst",
  "bystanders",
  "anyWithinRequest",
  "firstKillInverted",
] as const;
export type RankedMeasure = (typeof RANKED_MEASURES)[number];
export type Measure = (typeof MEASURES)[number];

/** These are 0 or 1 for a runaway, so their mean is a share. The others count bystanders or their bytes. */
export const SHARES: readonly Measure[] = [
  "onlyBestEffortDies",
  "runawayDiesFirst",
  "anyWithinRequest",
  "firstKillInverted",
];

/** One formula's value for each runaway. */
export type Series = Record<Measure, number[]>;

export interface Measured {
  runaways: { capacityBytes: number; shape: Shape }[];
  byFormula: Map<Formula, Series>;
}

export function forEachOf<Key extends Measure, Value>(
  measures: readonly Key[],
  valueFor: (measure: Key) => Value,
): Record<Key, Value> {
  return Object.fromEntries(measures.map((measure) => [measure, valueFor(measure)])) as Record<Key, Value>;
}

/** A change in the measure, with its sign chosen so that a positive value is better. */
export function gainOf(measure: Measure, change: number): number {
  return measure === "runawayDiesFirst" || measure === "onlyBestEffortDies" ? change : -change;
}

/** Every formula sees the same runaways, in the same order. */
export function measureNodes(nodes: Iterable<PopulationNode>, formulas: readonly Formula[], seenShare = 1): Measured {
  const runaways: Measured["runaways"] = [];
  const byFormula = new Map(formulas.map((formula) => [formula, forEachOf(MEASURES, (): number[] => [])]));
  for (const node of nodes) {
    for (const { shape } of node.runaways) runaways.push({ capacityBytes: node.capacityBytes, shape });
    for (const [formula, series] of byFormula) {
      const containers = node.containersUnder(formula);
      for (const runaway of node.runaways) {
        const values = measureRunaway(startRunaway(node, containers, runaway, seenShare));
        for (const measure of MEASURES) series[measure].push(values[measure]);
      }
    }
  }
  return { runaways, byFormula };
}

/**
 * The bystanders in the order of their deaths, and then the runaway. The runaway is left out if it stops growing before
 * it is killed.
 */
export function predictVictims(start: RunawayStart): ScoredContainer[] {
  const { replicas, freeBytes, overshootBytes } = start;
  if (overshootBytes === undefined) return simulate(start, { scenario: "runaway", growers: replicas });
  const growers = replicas.map((one) => ({ ...one, roomBytes: Math.min(one.roomBytes, freeBytes + overshootBytes) }));
  return simulate(start, { scenario: "shared-burst", growers });
}

/** A node-critical pod is at -997 whatever its class, so it is not meant to die first. */
function isMeantToDieFirst({ qos, oomScoreAdj }: ScoredContainer): boolean {
  return qos === "BestEffort" && oomScoreAdj !== GUARANTEED_ADJ;
}

export function measureRunaway(start: RunawayStart): Record<Measure, number> {
  const bystanders = predictVictims(start).filter((one) => !start.replicas.includes(one));
  const runawayPriority = highest(start.replicas.map(({ priority }) => priority));
  let bestEffortLeft = start.containers.filter(isMeantToDieFirst).length;
  let [burstableBeforeBestEffort, nonBestEffortBystanders] = [0, 0];
  for (const one of bystanders) {
    if (isMeantToDieFirst(one)) bestEffortLeft -= 1;
    else nonBestEffortBystanders += 1;
    if (one.qos === "Burstable" && bestEffortLeft > 0) burstableBeforeBestEffort += 1;
  }
  const withinRequest = bystanders.filter(isWithinRequest).length;
  const [first] = bystanders;
  return {
    nonBestEffortBystanders,
    bytesKilled: sum(bystanders.map(({ usageBytes }) => usageBytes)),
    higherPriorityBystanders: bystanders.filter(({ priority }) => priority > runawayPriority).length,
    onlyBestEffortDies: Number(nonBestEffortBystanders === 0),
    runawayDiesFirst: Number(!first),
    bystanders: bystanders.length,
    withinRequest,
    limitEqualsRequest: bystanders.filter(({ limitBytes, requestBytes }) => limitBytes === requestBytes).length,
    burstableBeforeBestEffort,
    anyWithinRequest: Number(withinRequest > 0),
    firstKillInverted: Number(first !== undefined && isFirstKillInverted(first, start)),
  };
}

function isFirstKillInverted(victim: ScoredContainer, { containers, replicas, freeBytes }: RunawayStart): boolean {
  if (!isWithinRequest(victim)) return false;
  const growthBytes = growthOfEach(replicas, freeBytes);
  const grown = replicas.map((one) => ({ ...one, usageBytes: one.usageBytes + Math.min(one.roomBytes, growthBytes) }));
  return isInversion("within", [...containers, ...grown].map(requestSideOf)) === true;
}
