// Live pressure: the node keeps its eviction thresholds, containers grow at their rates, and killed containers restart.

import { countingErrorBytes, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { listEvictablePods, type MemoryThresholds } from "../../kubernetes/eviction.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { formulaChoice } from "../../kubernetes/formulas/index.ts";
import { findInvertedVictims, requestSideOf } from "../../kubernetes/inversion.ts";
import { podOomScoreAdjs } from "../../kubernetes/oom-score-adj.ts";
import { containerId, type Pod, podNameOf, runningContainers, totalMemoryRequest } from "../../kubernetes/pod.ts";
import { idOf, isOutside, type ProcessGroup } from "../../model/kill.ts";
import {
  type Death,
  findBreach,
  firstThresholdBytes,
  type Growth,
  KILLERS,
  type Killer,
  type LiveRule,
  listPossibleKillers,
  playRace,
  type RacingNode,
  underPodsLimit,
} from "../../model/race.ts";
import type { PlannedDeath } from "../../model/rule.ts";
import { roundDown, sum } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import type { Candidates } from "../../workload/candidates.ts";
import { describeKillRule, killRuleOf, requestSides } from "../../workload/expectation.ts";
import { lacksSoftGrace, reservedBytesOf, thresholdsOf } from "../../workload/kubelet-memory.ts";
import { growingProcessOf } from "../../workload/measured-processes.ts";
import { limitsOf, systemBytesOf, whyOverfull } from "../../workload/model-node.ts";
import { processId, resolveIds, type Workload } from "../../workload/workload.ts";
import { type Capabilities, workloadFootprintBytes } from "../capabilities.ts";
import { whyProviderDoesNotFit } from "../fit.ts";
import type { LiveTrigger } from "../plan.ts";
import { withAliasing } from "../sizing/aliasing.ts";
import { withTokenCpu } from "../sizing/deployed-pod.ts";
import { roomUnder, whyPodsDoNotFit } from "../sizing/pods-cgroup.ts";
import { whyKubeletCannotRun } from "../sizing/size-for-eviction.ts";
import { nodeConfigOfKill } from "./kernel-kill.ts";
import { NEVER_SHORT, verdictOfRace } from "./race-verdict.ts";
import type { TriggerModel } from "./trigger.ts";

const TOLERANCE_BYTES = 4 * MiB;
/** Each live process has a little real memory, and each grower may start workers. `stress/live.c` has the amounts. */
const REAL_BYTES_PER_PROCESS = MiB;
const REAL_BYTES_PER_GROWER = 16 * MiB;

export const livePressure: TriggerModel = {
  fate: "die",
  usesOomScoreAdj: true,
  nodeConfigOf: (workload) => nodeConfigOfKill({ ...workload, podsLimitBytes: podsLimitOf(workload) }),
  describeRule: (workload) =>
    [
      ...(workload.expect?.evicted && Object.keys(workload.expect).length === 1
        ? []
        : [describeKillRule(workload, ", then ")]),
      ...(workload.expect?.evicted ? [`the kubelet evicts ${workload.expect.evicted.join(", then ")}`] : []),
    ].join(", and "),
  whyPointless,
  whyProviderDoesNotFit(workload, candidates, capabilities) {
    if (workload.swapBytes > 0)
      return { skipped: "live pressure does not support a node with swap", isUnsupported: true };
    return (
      whyKubeletCannotRun(workload, capabilities) ??
      whyProviderDoesNotFit({ ...workload, domain: "pods" }, candidates, capabilities)
    );
  },
  predictDeaths: (workload, candidates) => [firstDeathOf(predictLive(workload, candidates))],
  predictVerdict: (workload, candidates) => verdictOfRace(predictLive(workload, candidates)),

  plan(workload, candidates, _siblings, capabilities) {
    if (capabilities.sizing === "fixed")
      return { skipped: `live pressure needs a node of true size, but ${capabilities.reason}` };
    const trigger = predictLive(workload, candidates, capabilities);
    if (trigger.outcomes.every(({ deaths }) => deaths.length === 0)) return { skipped: NEVER_SHORT };
    const node = racingNodeOf(workload, candidates);
    const podsLimitBytes = roundDown(node.podsLimitBytes, capabilities.kernel.pageBytes);
    const growths = new Map(node.growths.map((growth) => [growth.group, growth]));
    const groups = node.groups.map((group) => {
      const growth = growths.get(group.id);
      const addedBytes = !growth || growth.addsWorkers ? 0 : (growth.mostBytes ?? podsLimitBytes) / group.count;
      return withAliasing({ ...group, bytes: Math.ceil(group.bytes + addedBytes) });
    });
    const footprintBytes =
      workloadFootprintBytes(workload.pods.length, groups) +
      REAL_BYTES_PER_PROCESS * sum(groups.map(({ count }) => count)) +
      REAL_BYTES_PER_GROWER * growths.size;
    const roomBytes = roomUnder(podsLimitBytes, capabilities) - firstThresholdBytes(node.thresholds) - footprintBytes;
    if (heldBytesOf(node.groups) > roomBytes)
      return {
        skipped: `the pods start with ${formatBytes(heldBytesOf(node.groups))}, and the test node has only ${formatBytes(Math.max(0, roomBytes))} for them above the eviction threshold`,
      };
    return (
      whyPodsDoNotFit(footprintBytes, podsLimitBytes, capabilities) ?? {
        method: "aliased",
        node: {
          nodeMemoryBytes: roundDown(workload.nodeMemoryBytes, capabilities.kernel.pageBytes),
          podsLimitBytes,
          groupKill: workload.groupKill,
          thresholds: node.thresholds,
        },
        domain: { kind: "pods", totalBytes: podsLimitBytes },
        trigger,
        pods: workload.pods.map(withTokenCpu),
        groups,
        footprintBytes,
        deaths: [firstDeathOf(trigger)],
        mustSurvive: trigger.rule.survivingGroups,
        countingErrorBytes: countingErrorBytes(capabilities.kernel),
        toleranceBytes: TOLERANCE_BYTES,
      }
    );
  },
};

/** A workload's own settings and a Node's reservation both override the cluster file's settings. */
export function withClusterKubelet(workload: Workload, { kubeletMemory = {} }: Capabilities): Workload {
  if (workload.pressure !== "live") return workload;
  const own = workload.kubeletMemory ?? {};
  const reservedBytes = reservedBytesOf(own) ?? (workload.reservedBytes || reservedBytesOf(kubeletMemory)) ?? 0;
  return { ...workload, kubeletMemory: { ...kubeletMemory, ...own }, reservedBytes };
}

function podsLimitOf({ podsLimitBytes, nodeMemoryBytes, reservedBytes }: Workload): number {
  return podsLimitBytes ?? nodeMemoryBytes - reservedBytes;
}

/** With no measurement outside pods, a soft threshold counts only as far as it is sure to be crossed. */
function podThresholdsOf(workload: Workload, systemBytes = systemBytesOf(workload)): MemoryThresholds {
  const podsLimitBytes = podsLimitOf(workload);
  const stated = thresholdsOf(workload.kubeletMemory ?? {}, podsLimitBytes);
  return underPodsLimit(stated, workload.nodeMemoryBytes - podsLimitBytes, systemBytes);
}

/** The kubelet may cross a soft threshold earlier than the model takes it to. Only a rule that holds either way is decided. */
function findSoftDoubt(workload: Workload, outcomes: LiveTrigger["outcomes"]): string | undefined {
  const isUncertain =
    systemBytesOf(workload) === undefined &&
    podThresholdsOf(workload, Infinity).softBytes > podThresholdsOf(workload).softBytes;
  const matters = outcomes.some(
    ({ killer, isPossible, verdict }) => verdict !== "held" && (isPossible || killer === "kubelet"),
  );
  return isUncertain && matters
    ? "a soft threshold applies to the whole node, so the verdict depends on the memory outside pods. Give --usage a process table"
    : undefined;
}

function heldBytesOf(groups: readonly ProcessGroup[]): number {
  return sum(groups.map(({ count, bytes, unchargedBytes = 0 }) => count * (bytes - unchargedBytes)));
}

function whyPointless(workload: Workload): string | undefined {
  const { kubeletMemory = {}, pods, usage } = workload;
  if (listGrowths(workload).length === 0)
    return "nothing grows under live pressure. Give a container a leakRate, or a burstRate with a burstTo";
  if (lacksSoftGrace(kubeletMemory))
    return "a kubelet refuses evictionSoft without an evictionSoftGracePeriod for memory.available";
  const podsLimitBytes = podsLimitOf(workload);
  const thresholds = podThresholdsOf(workload);
  const allocatableBytes = podsLimitBytes - thresholds.hardBytes;
  if (totalMemoryRequest(pods) > allocatableBytes || allocatableBytes <= 0)
    return `the pods request ${formatBytes(totalMemoryRequest(pods))}, and the reservations and the eviction threshold leave ${formatBytes(Math.max(0, allocatableBytes))} allocatable`;
  const startBytes = sum(
    Array.from(usage.values(), ({ processes, heldShare = 1, burstBytesPerSecond }) =>
      sum(
        processes.map(({ count, bytes, burstBytes }) => heldShare * count * (burstBytesPerSecond ? bytes : burstBytes)),
      ),
    ),
  );
  if (startBytes >= podsLimitBytes - firstThresholdBytes(thresholds))
    return `the pods start with ${formatBytes(startBytes)}, which is already past the eviction threshold. Use slow pressure to see what the kubelet evicts`;
  return whyOverfull(workload);
}

function listGrowths({ usage }: Workload): Growth[] {
  return [...usage].flatMap(([id, stated]): Growth[] => {
    const { leakBytesPerSecond, burstBytesPerSecond, processes } = stated;
    const leaking = leakBytesPerSecond ? growingProcessOf(stated) : undefined;
    if (leakBytesPerSecond && leaking)
      return [
        {
          group: processId(id, leaking.spec),
          bytesPerSecond: leakBytesPerSecond,
          mostBytes: null,
          addsWorkers: leaking.addsWorkers,
        },
      ];
    const bursts = processes.map((spec) => ({ spec, mostBytes: spec.count * (spec.burstBytes - spec.bytes) }));
    const allBytes = sum(bursts.map(({ mostBytes }) => mostBytes));
    return bursts.flatMap(({ spec, mostBytes }) =>
      burstBytesPerSecond && mostBytes > 0
        ? {
            group: processId(id, spec),
            bytesPerSecond: (burstBytesPerSecond * mostBytes) / allBytes,
            mostBytes,
            addsWorkers: false,
          }
        : [],
    );
  });
}

/** What a formula that follows usage gives a container. A pod that is pinned to another formula keeps its value. */
export function adjFollowingUsage(
  formula: Formula,
  pods: readonly Pod[],
  capacityBytes: number,
  isPinned: (container: string) => boolean,
): (container: string, usageBytes: number) => number | undefined {
  return (id, usageBytes) => {
    const pod = pods.find(({ name }) => name === podNameOf(id));
    const spec = pod?.containers.find((one) => containerId(pod, one) === id);
    return pod && spec && !isPinned(id) ? podOomScoreAdjs(formula, pod, capacityBytes)(spec, usageBytes) : undefined;
  };
}

function racingNodeOf(workload: Workload, { groups, formula }: Candidates): RacingNode {
  const { pods, groupKill, nodeMemoryBytes, pinnedFormulas } = workload;
  const podsLimitBytes = podsLimitOf(workload);
  const limits = pods.flatMap((pod) => {
    const own = runningContainers(pod).map((one) => ({
      containers: [containerId(pod, one)],
      bytes: one.resources.limits.memory ?? 0,
    }));
    return [
      ...own,
      { containers: own.flatMap(({ containers }) => containers), bytes: pod.resources?.limits.memory ?? 0 },
    ];
  });
  return {
    pods,
    // A burst with no rate has ended before the trial starts.
    groups: groups.flatMap((group) => {
      const { heldShare = 1 } = workload.usage.get(group.container) ?? {};
      const unchargedBytes = Math.floor(group.bytes * Math.max(0, 1 - heldShare));
      return isOutside(group.id)
        ? []
        : { ...group, steadyBytes: group.bytes, ...(unchargedBytes > 0 && { unchargedBytes }) };
    }),
    growths: listGrowths(workload),
    limits: limits.filter(({ bytes }) => bytes > 0),
    podsLimitBytes,
    thresholds: podThresholdsOf(workload),
    groupKill,
    adjAt: formula.followsUsage
      ? adjFollowingUsage(formula, pods, nodeMemoryBytes, (id) => pinnedFormulas.has(podNameOf(id)))
      : undefined,
  };
}

/**
 * With no expectation, the rule is that nothing within its request may die while a growing container exceeds its own
 * request.
 */
function ruleOf(workload: Workload, { containers }: Candidates, { groups, growths, pods }: RacingNode): LiveRule {
  const grown = containers.map((one) => {
    const own = growths.filter(({ group }) => groups.some(({ id, container }) => id === group && container === one.id));
    return { ...one, usageBytes: one.usageBytes + sum(own.map(({ mostBytes }) => mostBytes ?? Infinity)) };
  });
  const { mustSurvive, mayBeVictim, order = [] } = killRuleOf(workload);
  const inverted = new Set(
    workload.expect ? [] : findInvertedVictims(grown, requestSides(pods, grown)).map(({ id }) => id),
  );
  const named = groups.filter(mustSurvive).map(idOf);
  return {
    survivingGroups: [...named, ...groups.filter(({ container }) => inverted.has(container)).map(idOf)],
    survivingPods: workload.expect
      ? [...new Set(named.map(podNameOf))]
      : findInvertedVictims(listEvictablePods(pods, grown), requestSideOf).map(({ pod }) => pod),
    order: order.map(({ isExpected }) => groups.filter(isExpected).map(idOf)),
    ...(mayBeVictim && { firstIsOneOf: groups.filter(mayBeVictim).map(idOf) }),
    evicted: (workload.expect?.evicted ?? []).map((name) => resolveIds(workload, [name])),
  };
}

/** What the model expects of a live trial, with each killer as the winner. */
export function predictLive(
  workload: Workload,
  candidates: Candidates,
  { kernel } = { kernel: REFERENCE_KERNEL },
): LiveTrigger {
  const node = racingNodeOf(workload, candidates);
  const rule = ruleOf(workload, candidates, node);
  const causes = new Set([...node.growths.map(({ group }) => group), ...(rule.firstIsOneOf ?? rule.order[0] ?? [])]);
  const errorBytes = countingErrorBytes(kernel) + TOLERANCE_BYTES;
  const plays = KILLERS.map((killer) => {
    const playWith = (sign: 1 | -1): ReturnType<typeof playRace> =>
      playRace(node, killer, { sign, errorBytes, isCause: ({ id }) => causes.has(id) });
    return { killer, early: playWith(1), late: playWith(-1) };
  });
  const [byKernel, byKubelet] = plays;
  const race = byKernel?.early.race;
  const possible = listPossibleKillers(node, race, byKubelet?.late.deaths ?? []);
  const outcomes = plays.map(({ killer, early, late }): LiveTrigger["outcomes"][number] => {
    const [breach, lateBreach] = [findBreach(rule, early.deaths), findBreach(rule, late.deaths)];
    const isClose = (breach === undefined) !== (lateBreach === undefined);
    return {
      killer,
      isPossible: possible.includes(killer),
      deaths: early.deaths.map(({ victim }) => victim),
      firstVictims: [...new Set([early, late].flatMap(({ deaths }) => deaths[0]?.victim ?? []))],
      verdict: isClose ? "inconclusive" : breach === undefined ? "held" : "violated",
      reason: isClose ? `it is too close to call whom the ${killer} takes` : describeDeaths(breach, early.deaths),
    };
  });
  const doubt = findDoubt(workload, candidates, node, rule, possible) ?? findSoftDoubt(workload, outcomes);
  return {
    kind: "live",
    ...(candidates.formula.followsUsage && { formula: formulaChoice(candidates.formula) }),
    growths: [...node.growths],
    rule,
    ...(race && { race }),
    outcomes,
    ...(doubt && { doubt }),
  };
}

function describeDeaths(breach: Death | null | undefined, deaths: readonly Death[]): string {
  if (breach === null) return "fewer would die than the rule names";
  const { killer, victim } = breach ?? deaths.at(-1) ?? {};
  const earlier = deaths
    .slice(
      0,
      deaths.findIndex((one) => one.victim === victim),
    )
    .map((one) => one.victim);
  return `the ${killer} would ${killer === "kernel" ? "kill" : "evict"} ${victim}${earlier.length > 0 ? `, after ${listSome(earlier)}` : ""}`;
}

/** Why neither the model nor a trial can give a verdict. A long sequence of deaths can depend on any value, so none is varied. */
function findDoubt(
  workload: Workload,
  { containers }: Candidates,
  node: RacingNode,
  rule: LiveRule,
  killers: readonly Killer[],
): string | undefined {
  const unsized = containers.filter(({ usageAssumed }) => usageAssumed).map(({ id }) => id);
  const uncounted = containers
    .filter(({ processesAssumed, splitAssumed }) => processesAssumed || splitAssumed)
    .map(({ id }) => id);
  const classes = [...workload.unknownPriorityClasses, ...workload.unknownRuntimeClasses.keys()];
  if (workload.measuredNode?.fault) return workload.measuredNode.fault;
  if (unsized.length > 0)
    return `a live verdict needs the usage of ${listSome(unsized)}. Give --usage ID=SIZE, or a process table`;
  if (uncounted.length > 0 && killers.includes("kernel"))
    return `a live verdict needs the sizes of the processes in ${listSome(uncounted)}. Give --usage ID=processes=N, or a process table`;
  if (classes.length > 0 && killers.includes("kubelet"))
    return `a live verdict needs the class ${listSome(classes)}. Add it to the manifests`;
  const isMeasured = workload.hugePageBytes || (workload.systemBytes ?? workload.measuredNode) !== undefined;
  if (isMeasured && limitsOf(workload).podsBytes < node.podsLimitBytes)
    return "more memory is used outside pods than is reserved, so the whole node would run out before the pods' cgroup. Live pressure tests only the pods' cgroup. To test that cgroup anyway, state node.podsLimit";
  const { survivingGroups, survivingPods, order, firstIsOneOf, evicted } = rule;
  return [survivingGroups, survivingPods, order, firstIsOneOf ?? [], evicted].flat().length === 0
    ? "nothing to test: no possible victim could break the rule"
    : undefined;
}

/** For the parts of a plan that record only first victims. The whole prediction is in the trigger. */
function firstDeathOf({ outcomes, rule }: LiveTrigger): PlannedDeath {
  const predictedVictims = outcomes.flatMap(({ isPossible, firstVictims }) => (isPossible ? firstVictims : []));
  return {
    predictedVictims: [...new Set(predictedVictims)],
    marginBytes: null,
    violatingVictims: [...rule.survivingGroups, ...rule.survivingPods],
  };
}
