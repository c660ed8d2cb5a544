import { REFERENCE_KERNEL } from "./badness.ts";
import { type Contenders, listContenders, type ScoredContainer } from "./contenders.ts";
import { planDeaths } from "./deaths.ts";
import { describeEvictionRule, evictionOrder, listStandings, planEvictions } from "./eviction.ts";
import { describeRule } from "./expectation.ts";
import { findNodeMisfit } from "./fit.ts";
import type { Formula } from "./formulas/formula.ts";
import { legacy } from "./formulas/legacy.ts";
import { sum } from "./numbers.ts";
import { findNothingToTest, type PlannedDeath } from "./plan.ts";
import { isTooCloseToCall, type Ranked, rankGroups } from "./ranking.ts";
import { isOutside, type Workload } from "./workload.ts";

export interface PredictedContainer extends ScoredContainer {
  /** In pages, of its top-scoring process. */
  points: number;
}

export interface FormulaPrediction {
  formula: string;
  verdict: "held" | "violated" | "inconclusive";
  reason: string;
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
  const standings = listStandings(workload.pods, contenders.containers);
  const evicted = evictionOrder(standings);
  // The kubelet acts first then, and the same under every formula.
  const slowVerdict =
    workload.pressure === "slow" &&
    predictVerdict(planEvictions(workload, contenders.containers, standings), contenders.containers, "be evicted");
  return {
    workload: workload.name,
    nodeMemoryBytes: workload.nodeMemoryBytes,
    rule: slowVerdict ? describeEvictionRule(workload) : describeRule(workload),
    misfit: findNodeMisfit(workload, contenders) ?? null,
    predictions: formulas.map((formula) => ({ ...predictUnder(workload, formula, evicted[0]), ...slowVerdict })),
    evictionOrder: evicted,
  };
}

function predictUnder(workload: Workload, formula: Formula, firstEvicted: string | undefined): FormulaPrediction {
  const contenders = listContenders(workload, formula);
  const totalBytes = workload.podsLimitBytes ?? workload.nodeMemoryBytes;
  const deaths = planDeaths(workload, { ...contenders, totalBytes, kernel: REFERENCE_KERNEL });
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
    formula: formula.name,
    ...predictVerdict(deaths, contenders.containers, "die"),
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

function predictVerdict(
  deaths: PlannedDeath[],
  containers: ScoredContainer[],
  fate: string,
): Pick<FormulaPrediction, "verdict" | "reason"> {
  const nothingToTest = findNothingToTest({ deaths, containers });
  if (nothingToTest) return { verdict: "inconclusive", reason: nothingToTest };
  for (const { leaders, breaking } of deaths) {
    if (isTooCloseToCall(leaders, breaking)) return { verdict: "inconclusive", reason: "too close to call" };
    if (breaking.includes(leaders[0] ?? "")) return { verdict: "violated", reason: `${leaders[0]} would ${fate}` };
  }
  return { verdict: "held", reason: `${deaths.map(({ leaders }) => leaders[0]).join(", then ")} would ${fate}` };
}
