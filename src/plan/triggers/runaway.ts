import { countingErrorBytes, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { formulaChoice, readStoredFormula } from "../../kubernetes/formulas/index.ts";
import { findInvertedVictims } from "../../kubernetes/inversion.ts";
import { badnessOf, idOf, isOutside, type ProcessGroup, rankGroups } from "../../model/kill.ts";
import { findViolatingVictims, type PlannedDeath } from "../../model/rule.ts";
import {
  type ContainerState,
  type Grower,
  growthAtNextKill,
  type NodeState,
  type Pressure,
  processGrowthOf,
  simulate,
} from "../../model/simulate.ts";
import { JudgedNode } from "../../model/unknowns.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import { KiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { describeSurvivors, findSurvivors, killRuleOf, requestSides } from "../../workload/expectation.ts";
import { nodeOf } from "../../workload/model-node.ts";
import type { Workload } from "../../workload/workload.ts";
import type { Plan } from "../plan.ts";
import { withAliasing } from "../sizing/aliasing.ts";
import { sizeForOom } from "../sizing/size-for-oom.ts";
import { adjFollowingUsage } from "./live.ts";
import { suddenOom } from "./sudden-oom.ts";
import type { KernelTriggerModel } from "./trigger.ts";

/**
 * A full node has near ties at most kills, so the tolerance cannot be derived from a margin. It is added to the
 * counting error once for each of the two processes.
 */
const TOLERANCE_BYTES = 512 * KiB;

/** A runaway or a shared burst fills the node, and takes again what each kill frees. */
export const runawayGrowth: KernelTriggerModel = {
  ...suddenOom,
  describeRule: ({ expect, growers }) =>
    `${expect?.survives ? describeSurvivors(expect.survives) : "no container within its memory request dies"} while ${listSome(growers?.containers ?? [], 1)} ${growers?.scenario === "runaway" ? "runs away" : "burst together"}`,
  predictDeaths: (workload, candidates) => predictDeaths(workload, candidates, scenarioOf(workload, candidates)),

  plan(workload, candidates, _siblings, capabilities) {
    if (capabilities.sizing === "fixed")
      return { skipped: `a runaway needs a node of true size, but ${capabilities.reason}. Use kernel` };
    const { node, pressure } = scenarioOf(workload, candidates);
    const deaths = predictDeaths(workload, candidates, { node, pressure });
    if (deaths.length === 0) return { skipped: "the growing containers' limits stop them before the node is full" };
    const growers = new Map(pressure.growers.map((grower) => [grower.id, grower]));
    const takenBytes = node.freeBytes + sum(node.containers.map(({ usageBytes }) => usageBytes));
    const mainGroups = findMainGroups(candidates.statedGroups, node);
    const groups = candidates.statedGroups.map((group) => {
      const grower = mainGroups.has(group) ? growers.get(group.container) : undefined;
      // An aliased process has almost no page tables. It is enlarged by their size, so that it has the badness of a
      // real process.
      const steadyBytes = group.bytes + badnessOf(group.bytes, 0, 0) - badnessOf(group.bytes, 0, 0, group.bytes);
      return withAliasing({
        ...group,
        steadyBytes,
        bytes: steadyBytes + (grower ? processGrowthOf(grower, takenBytes) : 0),
      });
    });
    const sizing = sizeForOom(workload, { ...candidates, groups }, [], capabilities);
    if ("skipped" in sizing) return sizing;
    // Reservations serve only a kubelet's measurements, and here they would take a growing container past its limit.
    const { reservations: _, ...unreserved } = sizing;
    return {
      ...unreserved,
      trigger: {
        kind: "runaway",
        scenario: pressure.scenario,
        ...(candidates.formula.followsUsage && { formula: formulaChoice(candidates.formula) }),
        replicas: [...mainGroups].flatMap(({ container: id, count }) => {
          const grower = growers.get(id);
          // A count above 1 says that the container adds workers.
          return grower
            ? { id, processes: grower.growsInOneProcess ? 1 : Math.max(2, count), roomBytes: grower.roomBytes }
            : [];
        }),
        freeBytes: node.freeBytes,
        ...(workload.growers?.mostKills && { mostKills: workload.growers.mostKills }),
      },
      deaths,
      mustSurvive: findSurvivors(workload, groups).map(idOf),
      countingErrorBytes: countingErrorBytes(capabilities.kernel) + 2 * TOLERANCE_BYTES,
      toleranceBytes: TOLERANCE_BYTES,
    };
  },

  sensitivity: undefined,
};

/** Such a workload states the size and the count of every container, so the model has no ranges. */
function scenarioOf(workload: Workload, { formula }: Candidates): { node: NodeState; pressure: Pressure } {
  const { scenario = "runaway", containers: ids = [] } = workload.growers ?? {};
  const { node, daemons } = new JudgedNode(nodeOf(workload), formula, 0).best.first;
  const growers = node.containers.flatMap(
    (one) => (ids.includes(one.id) && (scenario === "runaway" ? one : one.burst)) || [],
  );
  return { node: { ...node, containers: [...node.containers, ...daemons] }, pressure: { scenario, growers } };
}

/** For each container, the group whose process the model grows. */
function findMainGroups(groups: readonly ProcessGroup[], { containers }: NodeState): Set<ProcessGroup> {
  const byContainer = groupBy(groups, ({ container }) => container);
  const isMain = (
    { bytes, hasFixedAdj, oomScoreAdj }: ProcessGroup,
    { processBytes, ownAdj }: ContainerState,
  ): boolean => bytes === processBytes && (hasFixedAdj ? oomScoreAdj : undefined) === ownAdj;
  return new Set(
    containers.flatMap((state) => {
      const own = byContainer.get(state.id) ?? [];
      return own.find((group) => isMain(group, state)) ?? own[0] ?? [];
    }),
  );
}

/**
 * Plans one death for each container. The judge predicts each kill again from the containers that are really left,
 * allowing for ties.
 */
function predictDeaths(
  workload: Workload,
  { containers, statedGroups }: Candidates,
  { node, pressure }: { node: NodeState; pressure: Pressure },
): PlannedDeath[] {
  const growers = new Set(pressure.growers.map(({ id }) => id));
  const sideOf = requestSides(workload.pods, containers);
  const inverted = workload.expect
    ? []
    : findInvertedVictims(containers, (one) => (growers.has(one.id) ? "above" : sideOf(one)));
  const violatingVictims = findViolatingVictims(
    killRuleOf(workload, new Set(inverted.map(({ id }) => id))),
    statedGroups,
  );
  const ranked = groupBy(rankGroups(statedGroups, node.totalBytes, REFERENCE_KERNEL), ({ item }) => item.container);
  const victims = simulate(node, pressure).map(({ id }) => id);
  const firstSurvivor = victims.findIndex((id) => workload.expect?.survives?.includes(id));
  return victims
    .slice(0, Math.min(workload.growers?.mostKills ?? Infinity, firstSurvivor + 1 || Infinity))
    .map((id) => ({ predictedVictims: [ranked.get(id)?.[0].item.id ?? id], marginBytes: null, violatingVictims }));
}

/**
 * Gives each group with its size and its `oom_score_adj` at the next kill, or undefined if there will be no further
 * kill. `killed` has one entry for each dead process, so a trial and its judge use the real deaths.
 */
export function groupsAtNextKill(
  { trigger, mustSurvive, containers, groups, pods, nodeMemoryBytes }: Plan,
  killed: readonly ProcessGroup[],
  killCount: number,
): ((group: ProcessGroup) => ProcessGroup) | undefined {
  if (trigger.kind !== "runaway") return undefined;
  const { scenario = "runaway", replicas, freeBytes, mostKills = Infinity } = trigger;
  if (killCount >= mostKills || killed.some(({ id }) => mustSurvive.includes(id))) return undefined;
  const [dead, all] = [killed, groups].map((some) => groupBy(some, ({ container }) => container));
  const deadShareOf = (id: string): number =>
    sum((dead?.get(id) ?? []).map(({ steadyBytes }) => steadyBytes)) /
    sum((all?.get(id) ?? []).map(({ count, steadyBytes }) => count * steadyBytes));
  const growers = new Map(
    replicas.map(({ id, processes, roomBytes }): [string, Grower] => [
      id,
      { id, growsInOneProcess: processes === 1, roomBytes },
    ]),
  );
  // With no group kill, a container in a shared burst replaces a killed worker. A runaway's scenario ends when it first
  // loses a process.
  const isDead = (id: string): boolean => (scenario === "runaway" ? deadShareOf(id) > 0 : deadShareOf(id) === 1);
  const freedBytes = containers.map(({ id, usageBytes }) =>
    growers.has(id) && !isDead(id) ? 0 : Math.round(usageBytes * deadShareOf(id)),
  );
  freedBytes.push(...killed.flatMap(({ id, steadyBytes }) => (isOutside(id) ? steadyBytes : [])));
  const growthOf = growthAtNextKill({ scenario, growers: [...growers.values()] }, isDead, freeBytes + sum(freedBytes));
  if (!growthOf) return undefined;
  const formula = trigger.formula === undefined ? undefined : readStoredFormula(trigger.formula);
  const adjOf = formula && adjFollowingUsage(formula, pods, nodeMemoryBytes, () => false);
  const adjAt = (id: string, growthBytes: number): number | undefined =>
    adjOf?.(id, (containers.find((one) => one.id === id)?.usageBytes ?? 0) + growthBytes);
  return (group) => {
    const grower = growers.get(group.container);
    if (!grower) return { ...group, bytes: group.steadyBytes };
    const growthBytes = growthOf(grower);
    const oomScoreAdj = (group.hasFixedAdj ? undefined : adjAt(grower.id, growthBytes)) ?? group.oomScoreAdj;
    const addedBytes = group.bytes > group.steadyBytes ? processGrowthOf(grower, growthBytes) : 0;
    return { ...group, bytes: group.steadyBytes + addedBytes, oomScoreAdj };
  };
}
