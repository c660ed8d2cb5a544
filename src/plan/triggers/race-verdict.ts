// The predicted verdict of a live plan, from each killer's chance and outcome.

import type { Killer, Race } from "../../model/race.ts";
import type { PredictedVerdict } from "../../model/rule.ts";
import type { LiveTrigger } from "../plan.ts";

/** A violation counts as the verdict if the killer that causes it is at least this likely. */
export const NEARLY_SURE = 0.9;
export const NEVER_SHORT =
  "the containers stop growing before any eviction threshold or memory limit, so nothing would die";

/** The chance that this killer comes first, as estimated. */
export function chanceOf({ race }: LiveTrigger, killer: Killer): number {
  const chance = race?.kubeletFirst.estimate ?? 0;
  return killer === "kubelet" ? chance : 1 - chance;
}

/** The estimate, with its range where a slower or a faster kubelet would change it. */
export function describeChance({ kubeletFirst: { least, estimate, most } }: Race): string {
  const percentOf = (chance: number): string => `${Math.round(100 * chance)}%`;
  return percentOf(least) === percentOf(most)
    ? percentOf(estimate)
    : `${percentOf(estimate)} (${percentOf(least)} to ${percentOf(most)})`;
}

/** A rule holds only if it holds whichever killer can come first. */
export function verdictOfRace(trigger: LiveTrigger): PredictedVerdict {
  const possible = trigger.outcomes
    .filter(({ isPossible }) => isPossible)
    .sort((a, b) => chanceOf(trigger, b.killer) - chanceOf(trigger, a.killer));
  const [likely, other] = possible;
  if (!likely || likely.deaths.length === 0) return { verdict: "inconclusive", reason: NEVER_SHORT };
  if (trigger.doubt) return { verdict: "inconclusive", reason: trigger.doubt };
  if (!other || !trigger.race) return { verdict: likely.verdict, reason: likely.reason };
  const isDecided =
    other.verdict === likely.verdict ||
    (likely.verdict === "violated" && chanceOf(trigger, likely.killer) >= NEARLY_SURE);
  return {
    verdict: isDecided ? likely.verdict : "inconclusive",
    reason: `${isDecided ? "" : "the race decides: "}${likely.reason}, or else ${other.reason}. The chance that the kubelet is first is ${describeChance(trigger.race)}`,
  };
}
