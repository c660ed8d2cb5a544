import type { Contenders, ProcessGroup, ScoredContainer } from "./contenders.ts";
import { GUARANTEED_SCORE } from "./score.ts";
import type { Expectation } from "./workload.ts";

const INVERSION_RULE = "no container within its memory request dies while another is above its own";

export function describeRule(expect: Expectation | undefined): string {
  if (!expect) return INVERSION_RULE;
  const { survives = [], victim } = expect;
  return [
    ...(survives.length > 0 ? [`${survives.join(" and ")} ${survives.length > 1 ? "survive" : "survives"}`] : []),
    ...(victim ? [`the victim is ${victim.join(" or ")}`] : []),
  ].join(", and ");
}

/** The ids of the process groups whose choice as the victim would break the expectation. */
export function findBreakingVictims(expect: Expectation | undefined, { containers, groups }: Contenders): string[] {
  const inverted = new Set(expect ? [] : invertedVictims(containers));
  const breaks = ({ container }: ProcessGroup): boolean =>
    inverted.has(container) ||
    (expect?.survives?.includes(container) ?? false) ||
    !(expect?.victim?.includes(container) ?? true);
  return groups.filter(breaks).map((group) => group.id);
}

function invertedVictims(containers: ScoredContainer[]): string[] {
  const isWithin = (container: ScoredContainer): boolean => container.usageBytes <= container.requestBytes;
  const someoneIsAbove = containers.some((one) => !isWithin(one) && one.oomScoreAdj !== GUARANTEED_SCORE);
  return someoneIsAbove ? containers.filter(isWithin).map((container) => container.id) : [];
}
