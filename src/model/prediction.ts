import { REFERENCE_KERNEL } from "./badness.ts";
import { type Contenders, listContenders, type ScoredContainer } from "./contenders.ts";
import { evictionOrder, listStandings } from "./eviction.ts";
import { describeEvictionRule } from "./eviction-rule.ts";
import { describeRule } from "./expectation.ts";
import { findFlips } from "./find-flips.ts";
import { findNodeMisfit, findPressureMisfit } from "./fit.ts";
import { describeFlips, type Flip } from "./flip.ts";
import type { Formula } from "./formulas/formula.ts";
import { legacy } from "./formulas/legacy.ts";
import { sum } from "./numbers.ts";
import { type PredictedVerdict, predictDeaths, predictVerdict } from "./predicted-verdict.ts";
import { type Ranked, rankGroups } from "./ranking.ts";
import { isOutside, oomTotalBytes, PRESSURES, underNeededPressures, type Workload } from "./workload.ts";

export interface PredictedContainer extends ScoredContainer {
  /** In pages, of its top-scoring process. */
  points: number;
}

interface CheckedVerdict extends PredictedVerdict {
  /** The assumed values that leave it inconclusive. */
  flips: Flip[];
}

export interface FormulaPrediction extends CheckedVerdict {
  formula: string;
  containers: PredictedContainer[];
  /** By each container's top-scoring process. Processes outside any pod are in it too. */
  killOrder: string[];
  /** The first victim's process groups: all within the counting error of the top. */
  victims: string[];
  /** Whether the kernel's first victim is in another pod than the one that the kubelet would evict first. */
  killersDisagree: boolean;
}

/** What the model says. Nothing here has been observed. */
export interface Prediction {
  workload: string;
  nodeMemoryBytes: number;
  rule: string;
  /** Why such a node could not hold the workload. */
  misfit: string | null;
  predictions: FormulaPrediction[];
  evictionOrder: string[];
}

export function predict(workload: Workload, formulas: readonly Formula[]): Prediction {
  const contenders = listContenders(workload, legacy);
  const evicted = evictionOrder(listStandings(workload.pods, contenders.containers));
  const cases = underNeededPressures(workload);
  const [sudden, slow] = PRESSURES.map((pressure) => cases.find((one) => one.pressure === pressure));
  // The kubelet evicts the same pods under every formula.
  const evictionVerdict = slow && checkVerdict(slow, contenders);
  return {
    workload: workload.name,
    nodeMemoryBytes: workload.nodeMemoryBytes,
    rule: [sudden && describeRule(sudden), slow && describeEvictionRule(slow)].filter(Boolean).join(", and "),
    misfit: findNodeMisfit(workload, contenders) ?? null,
    predictions: formulas.map((formula) => {
      const scored = listContenders(workload, formula);
      const verdicts = [sudden && checkVerdict(sudden, scored), evictionVerdict].filter((one) => one !== undefined);
      return { formula: formula.name, ...combine(verdicts), ...predictKills(workload, scored, evicted[0]) };
    }),
    evictionOrder: evicted,
  };
}

function checkVerdict(workload: Workload, contenders: Contenders): CheckedVerdict {
  const misfit = findPressureMisfit(workload);
  if (misfit) return { verdict: "inconclusive", reason: misfit, flips: [] };
  const flips = findFlips(workload, contenders);
  const reason = describeFlips(flips);
  return { ...(reason ? { verdict: "inconclusive", reason } : predictVerdict(workload, contenders)), flips };
}

/** Held only if every part is. */
function combine(parts: readonly CheckedVerdict[]): CheckedVerdict {
  const verdict =
    (["violated", "inconclusive"] as const).find((one) => parts.some((part) => part.verdict === one)) ?? "held";
  const deciding = parts.filter((part) => part.verdict === verdict);
  return {
    verdict,
    reason: deciding.map(({ reason }) => reason).join("; "),
    flips: deciding.flatMap(({ flips }) => flips),
  };
}

function predictKills(
  workload: Workload,
  contenders: Contenders,
  firstEvicted: string | undefined,
): Omit<FormulaPrediction, "formula" | keyof CheckedVerdict> {
  const totalBytes = oomTotalBytes(workload);
  // Under slow pressure the expectations are not about these kills.
  const expect = workload.pressure === "slow" ? undefined : workload.expect;
  const deaths = predictDeaths({ ...workload, pressure: "sudden", expect }, contenders);
  const containerOf = new Map(contenders.groups.map(({ id, container }) => [id, container]));
  const ranking =
    workload.domain === "container"
      ? rankAtOwnLimits(contenders, totalBytes)
      : rankGroups(contenders.groups, totalBytes, REFERENCE_KERNEL);
  const points = new Map<string, number>();
  for (const { id, pointsBytes } of ranking) {
    const container = containerOf.get(id) ?? id;
    if (!points.has(container)) points.set(container, pointsBytes / REFERENCE_KERNEL.pageBytes);
  }
  const victims = deaths[0]?.leaders ?? [];
  const isInFirstEvicted = (id: string): boolean => !isOutside(id) && id.startsWith(`${firstEvicted}/`);
  return {
    containers: contenders.containers.map((container) => ({ ...container, points: points.get(container.id) ?? 0 })),
    killOrder:
      workload.domain === "container" ? deaths.flatMap(({ limit }) => limit?.container ?? []) : [...points.keys()],
    victims,
    killersDisagree: workload.domain !== "container" && firstEvicted !== undefined && !victims.some(isInFirstEvicted),
  };
}

/** At a container's limit, the kernel weighs scores by that limit, and no process gets past it. */
function rankAtOwnLimits({ containers, groups }: Contenders, nodeBytes: number): Ranked[] {
  return containers.flatMap(({ id, limitBytes }) => {
    const totalBytes = limitBytes ?? nodeBytes;
    const own = groups.filter(({ container }) => container === id);
    const roomBytes = totalBytes - sum(own.map(({ count, steadyBytes }) => count * steadyBytes));
    const atMost = own.map((group) => ({ ...group, bytes: Math.min(group.bytes, group.steadyBytes + roomBytes) }));
    return rankGroups(atMost, totalBytes, REFERENCE_KERNEL);
  });
}
