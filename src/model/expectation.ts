import type { Contenders, ProcessGroup, ScoredContainer } from "./contenders.ts";
import { sum } from "./numbers.ts";
import { containerId, type Pod } from "./pod.ts";
import { GUARANTEED_SCORE } from "./score.ts";
import type { Expectation, Workload } from "./workload.ts";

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
export function findBreakingVictims({ expect, pods }: Workload, { containers, groups }: Contenders): string[] {
  const inverted = new Set(expect ? [] : invertedVictims(pods, containers));
  const breaks = ({ container }: ProcessGroup): boolean =>
    inverted.has(container) ||
    (expect?.survives?.includes(container) ?? false) ||
    !(expect?.victim?.includes(container) ?? true);
  return groups.filter(breaks).map((group) => group.id);
}

function invertedVictims(pods: Pod[], containers: ScoredContainer[]): string[] {
  // Containers may share a pod-level request as they like.
  const usage = new Map(containers.map(({ id, usageBytes }) => [id, usageBytes]));
  const covered = new Set(
    pods.flatMap((pod) => {
      const ids = pod.containers.map((container) => containerId(pod, container));
      return sum(ids.map((id) => usage.get(id) ?? 0)) <= (pod.resources?.requests.memory ?? 0) ? ids : [];
    }),
  );
  const isWithin = ({ id, usageBytes, requestBytes }: ScoredContainer): boolean =>
    usageBytes <= requestBytes || covered.has(id);
  const someoneIsAbove = containers.some((one) => !isWithin(one) && one.oomScoreAdj !== GUARANTEED_SCORE);
  return someoneIsAbove ? containers.filter(isWithin).map((container) => container.id) : [];
}
