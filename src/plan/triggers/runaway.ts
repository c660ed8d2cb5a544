import { countingErrorBytes, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { findInvertedVictims } from "../../kubernetes/inversion.ts";
import { sum } from "../../util/numbers.ts";
import { KiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import type { Candidates, ProcessGroup } from "../../workload/candidates.ts";
import { describeSurvivors, findSurvivors, findViolatingVictims, requestSides } from "../../workload/expectation.ts";
import type { Workload } from "../../workload/workload.ts";
import type { PlannedDeath } from "../plan.ts";
import { expectedBadnessBytes, idOf, rankGroups } from "../rank-groups.ts";
import { predictRunaway, type RankedNode } from "../runaway/full-node.ts";
import { processGrowthOf } from "../runaway/growth.ts";
import { rankWorkload, type WorkloadContainer } from "../runaway/workload-node.ts";
import { withAliasing } from "../sizing/aliasing.ts";
import { sizeForOom } from "../sizing/size-for-oom.ts";
import { suddenOom } from "./sudden-oom.ts";
import type { KernelTriggerModel } from "./trigger.ts";

/** A full node has near ties at most kills, so no margin can set it. It is added to the counting error for each side. */
const TOLERANCE_BYTES = 512 * KiB;

/** One container grows until the node is full, and takes again what each kill frees. */
export const runawayGrowth: KernelTriggerModel = {
  ...suddenOom,
  describeRule: ({ expect, runaway }) =>
    `${expect?.survives ? describeSurvivors(expect.survives) : "no container within its memory request dies"} while ${listSome(runaway?.containers ?? [], 1)} runs away`,
  predictDeaths: (workload, candidates) => predictDeaths(workload, candidates, rankWorkload(workload, candidates)),

  plan(workload, candidates, _siblings, capabilities) {
    if (capabilities.sizing === "fixed")
      return { skipped: `a runaway needs a node of true size, but ${capabilities.reason}. Use kernel` };
    const node = rankWorkload(workload, candidates);
    const deaths = predictDeaths(workload, candidates, node);
    if (deaths.length === 0) return { skipped: "the runaway's limits stop it before the node is full" };
    const replicas = replicasOf(workload, node);
    const takenBytes = node.freeBytes + sum(node.ranked.map(({ item }) => item.usageBytes));
    const groups = candidates.statedGroups.map((group) => {
      const replica = replicas.find(({ id }) => id === group.container);
      const steadyBytes = aliasedSizeOf(group);
      return withAliasing({
        ...group,
        steadyBytes,
        bytes: steadyBytes + (replica ? processGrowthOf(replica, takenBytes) : 0),
      });
    });
    const sizing = sizeForOom(workload, { ...candidates, groups }, [], capabilities);
    if ("skipped" in sizing) return sizing;
    // They are for a kubelet's figures, and would take a growing container past its limit.
    const { reservations: _, ...unreserved } = sizing;
    return {
      ...unreserved,
      trigger: {
        kind: "runaway",
        replicas: replicas.map(({ id, processes, roomBytes }) => ({ id, processes, roomBytes })),
        freeBytes: node.freeBytes,
        ...(workload.runaway?.mostKills && { mostKills: workload.runaway.mostKills }),
      },
      deaths,
      mustSurvive: findSurvivors(workload, groups).map(idOf),
      countingErrorBytes: countingErrorBytes(capabilities.kernel) + 2 * TOLERANCE_BYTES,
      toleranceBytes: TOLERANCE_BYTES,
    };
  },

  sensitivity: undefined,
};

/** An aliased process has next to no page tables, so it is that much larger, and has the badness of a real one. */
function aliasedSizeOf(group: ProcessGroup): number {
  const badnessOf = (one: ProcessGroup): number => expectedBadnessBytes(one, 0, REFERENCE_KERNEL.pageBytes);
  return group.bytes + badnessOf(group) - badnessOf(withAliasing(group));
}

function replicasOf({ runaway }: Workload, { ranked }: RankedNode<WorkloadContainer>): WorkloadContainer[] {
  return ranked.map(({ item }) => item).filter(({ id }) => runaway?.containers.includes(id));
}

/** One for each container. The judge predicts each kill again from those that are really left, with their ties. */
function predictDeaths(
  workload: Workload,
  { containers, statedGroups }: Candidates,
  node: RankedNode<WorkloadContainer>,
): PlannedDeath[] {
  const replicas = replicasOf(workload, node);
  const outcome = predictRunaway(node, replicas);
  if (!outcome) return [];
  const replicaIds = replicas.map(({ id }) => id);
  const sideOf = requestSides(workload.pods, containers);
  const inverted = workload.expect
    ? []
    : findInvertedVictims(containers, (one) => (replicaIds.includes(one.id) ? "above" : sideOf(one)));
  const violatingVictims = findViolatingVictims(workload, statedGroups, {
    inverted: new Set(inverted.map(({ id }) => id)),
    allowed: [],
  });
  const ranked = rankGroups(statedGroups, node.totalBytes, REFERENCE_KERNEL).map(({ item }) => item);
  const largestOf = (id: string): string => ranked.find(({ container }) => container === id)?.id ?? id;
  const victims = [...outcome.bystanders.map(({ id }) => [id]), replicaIds];
  const firstSurvivor = victims.findIndex(([id = ""]) => workload.expect?.survives?.includes(id));
  return victims
    .slice(0, Math.min(workload.runaway?.mostKills ?? Infinity, firstSurvivor + 1 || Infinity))
    .map((ids) => ({ predictedVictims: ids.map(largestOf), marginBytes: null, violatingVictims }));
}
