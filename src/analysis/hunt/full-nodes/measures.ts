import type { Formula } from "../../../kubernetes/formulas/formula.ts";
import { isInversion, requestSideOf } from "../../../kubernetes/inversion.ts";
import { growthOfEach, simulate } from "../../../model/simulate.ts";
import { isWithinRequest } from "../sample.ts";
import {
  type PopulationNode,
  type RunawayStart,
  type ScoredContainer,
  type Shape,
  startRunaway,
} from "./population-node.ts";

/** Formulas are ranked by these. More is better for the first, and less for every other. */
export const RANKED_MEASURES = [
  "runawayDiesFirst",
  "bystanders",
  "withinRequest",
  "limitEqualsRequest",
  "burstableBeforeBestEffort",
] as const;
export const MEASURES = [...RANKED_MEASURES, "anyWithinRequest", "firstKillInverted"] as const;
export type RankedMeasure = (typeof RANKED_MEASURES)[number];
export type Measure = (typeof MEASURES)[number];

/** These are 0 or 1 for a runaway, so their mean is a share. The others count bystanders. */
export const SHARES: readonly Measure[] = ["runawayDiesFirst", "anyWithinRequest", "firstKillInverted"];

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

/** A change in the measure, turned so that above 0 is better. */
export function gainOf(measure: Measure, change: number): number {
  return measure === "runawayDiesFirst" ? change : -change;
}

/** Every formula sees the same runaways, in the same order. */
export function measureNodes(nodes: Iterable<PopulationNode>, formulas: readonly Formula[]): Measured {
  const runaways: Measured["runaways"] = [];
  const byFormula = new Map(formulas.map((formula) => [formula, forEachOf(MEASURES, (): number[] => [])]));
  for (const node of nodes) {
    for (const { shape } of node.runaways) runaways.push({ capacityBytes: node.capacityBytes, shape });
    for (const [formula, series] of byFormula) {
      const containers = node.containersUnder(formula);
      for (const runaway of node.runaways) {
        const values = measureRunaway(startRunaway(node, containers, runaway));
        for (const measure of MEASURES) series[measure].push(values[measure]);
      }
    }
  }
  return { runaways, byFormula };
}

/** The bystanders in their order, and then the runaway. */
export function predictVictims(start: RunawayStart): ScoredContainer[] {
  return simulate(start, { scenario: "runaway", growers: start.replicas });
}

export function measureRunaway(start: RunawayStart): Record<Measure, number> {
  const bystanders = predictVictims(start).slice(0, -1);
  let bestEffortLeft = start.containers.filter(({ qos }) => qos === "BestEffort").length;
  let burstableBeforeBestEffort = 0;
  for (const { qos } of bystanders) {
    if (qos === "BestEffort") bestEffortLeft -= 1;
    if (qos === "Burstable" && bestEffortLeft > 0) burstableBeforeBestEffort += 1;
  }
  const withinRequest = bystanders.filter(isWithinRequest).length;
  const [first] = bystanders;
  return {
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
