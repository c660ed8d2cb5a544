import { countingErrorBytes, type Kernel, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import type { Ranked } from "../../kernel/ranking.ts";
import { type ProcessGroup, rankGroups } from "../../model/kill.ts";
import { findViolatingVictims, type PlannedDeath } from "../../model/rule.ts";
import { InputError } from "../../util/errors.ts";
import { roundDown, sum } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { type CandidateContainer, type Candidates, overrunsLimit } from "../../workload/candidates.ts";
import { describeKillRule, killRuleOf } from "../../workload/expectation.ts";
import type { Workload } from "../../workload/workload.ts";
import { resolveIds } from "../../workload/workload.ts";
import { whyProviderDoesNotFit } from "../fit.ts";
import { sizeAtOwnLimits } from "../sizing/size-at-own-limits.ts";
import { nodeConfigOfKill, planKills } from "./kernel-kill.ts";
import type { KernelTriggerModel } from "./trigger.ts";

/** What a cgroup may be charged for beside its processes' pages. */
const UNCERTAIN_SHARE_OF_LIMIT = 0.02;
const UNCERTAIN_BYTES = 4 * MiB;

/** Each container that bursts past its own limit does so in turn. */
export const ownLimit: KernelTriggerModel = {
  fate: "die",
  usesOomScoreAdj: true,
  nodeConfigOf: nodeConfigOfKill,
  describeRule: (workload) => describeKillRule(workload, " and "),
  whyProviderDoesNotFit,
  rank: ({ nodeMemoryBytes }, { containers, groups }) =>
    containers.flatMap(({ id, limitBytes }) =>
      rankAtLimit(
        groups.filter(({ container }) => container === id),
        limitBytes ?? nodeMemoryBytes,
        REFERENCE_KERNEL,
        "most",
      ),
    ),
  predictDeaths: (workload, candidates) => predictDeaths(workload, candidates, REFERENCE_KERNEL),
  plan(workload, candidates, _siblings, capabilities) {
    const sizing = sizeAtOwnLimits(workload, candidates, capabilities);
    if ("skipped" in sizing) return sizing;
    // This uses the stated sizes, since any process may be the one that grows first.
    const deaths = predictDeaths(workload, candidates, capabilities.kernel);
    return { ...planKills(workload, sizing, deaths, capabilities.kernel), trigger: { kind: "own-limit" } };
  },
};

/**
 * The kill happens during the burst. This ranks one container's groups at the largest or the smallest size that each
 * may have reached by then.
 */
function rankAtLimit(
  own: readonly ProcessGroup[],
  limitBytes: number,
  kernel: Kernel,
  growth: "most" | "least",
): Ranked<ProcessGroup>[] {
  const roomBytes = limitBytes - sum(own.map(({ count, steadyBytes }) => count * steadyBytes));
  const sureRoomBytes = roomBytes - limitBytes * UNCERTAIN_SHARE_OF_LIMIT - UNCERTAIN_BYTES;
  const allGrowthBytes = sum(own.map((group) => group.count * (group.bytes - group.steadyBytes)));
  // The other groups can take no more than their own growth, so this group must take the rest.
  const growthOf = ({ count, bytes, steadyBytes }: ProcessGroup): number =>
    growth === "most" ? roomBytes : (sureRoomBytes - allGrowthBytes) / count + bytes - steadyBytes;
  const grown = own.map((group) => ({
    ...group,
    bytes: Math.min(group.bytes, group.steadyBytes + Math.max(0, growthOf(group))),
  }));
  return rankGroups(grown, limitBytes, kernel);
}

function predictDeaths(workload: Workload, { containers, groups }: Candidates, kernel: Kernel): PlannedDeath[] {
  // A kill at a container's own limit is never an inversion.
  const rule = killRuleOf(workload);
  return inBurstOrder(workload, containers.filter(overrunsLimit), groups).map(({ id, limitBytes }, position) => {
    const bytes = roundDown(limitBytes ?? 0, kernel.pageBytes);
    const own = groups.filter(({ container }) => container === id);
    const floor = (rankAtLimit(own, bytes, kernel, "least")[0]?.badness ?? 0) - countingErrorBytes(kernel);
    return {
      predictedVictims: rankAtLimit(own, bytes, kernel, "most")
        .filter(({ badness }) => badness >= floor)
        .map(({ item }) => item.id),
      marginBytes: null,
      violatingVictims: findViolatingVictims(rule, own, position),
      limit: { container: id, bytes },
    };
  });
}

/** A trial bursts the containers one at a time, so `expect.order` can only say which process dies in each. */
function inBurstOrder(
  workload: Workload,
  overrunning: readonly CandidateContainer[],
  groups: readonly ProcessGroup[],
): CandidateContainer[] {
  const { name, expect } = workload;
  const order = resolveIds(workload, expect?.order ?? []);
  const refusal = (fault: string): InputError =>
    new InputError(`${name}: expect.order: with domain: container, ${fault}`);
  if (order.length > (expect?.order?.length ?? 0))
    throw refusal("an owner's name matches several containers. Name one container");
  const listed = order.map((id) => {
    const container = overrunning.find((one) => id === one.id || id.startsWith(`${one.id}/`));
    if (!container) throw refusal(`${id} cannot die, since its container does not burst past its limit`);
    return container;
  });
  if (new Set(listed).size < listed.length) throw refusal("only the first victim in each container is judged");
  const isPaced = groups.some((group) => group.burstBytesPerSecond && listed.some(({ id }) => id === group.container));
  if (listed.length > 1 && (isPaced || listed.every(({ id }) => order.includes(id)))) {
    throw refusal(
      "the containers burst one at a time, so which dies first is not tested. Use victim, or name the process that dies in each and give no burstRate",
    );
  }
  return [...new Set([...listed, ...overrunning])];
}
