import { REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { evictionOrder, listEvictablePods } from "../../kubernetes/eviction.ts";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { podNameOf } from "../../kubernetes/pod.ts";
import type { Race } from "../../model/race.ts";
import type { PredictedVerdict } from "../../model/rule.ts";
import { groupBy } from "../../util/group-by.ts";
import { type CandidateContainer, type Candidates, listCandidates, processCountOf } from "../../workload/candidates.ts";
import { atMeasuredLimit } from "../../workload/model-node.ts";
import { PRESSURES, underNeededPressures, type Workload } from "../../workload/workload.ts";
import { whyNodeDoesNotFit } from "../fit.ts";
import { describeFlips, type Flip } from "../flip.ts";
import { kernelTriggerOf, triggerOf } from "../triggers/choose-trigger.ts";
import { predictLive } from "../triggers/live.ts";
import { adviseOnViolation } from "./advice.ts";
import { findFlips, hasFlip, predictVerdict } from "./verdict.ts";

type Verdict = PredictedVerdict["verdict"];

export interface PredictedContainer extends CandidateContainer {
  /** The badness of its highest process, in pages. */
  points: number;
  processes: number;
  namespace?: string;
}

interface CheckedVerdict extends PredictedVerdict {
  /** The assumed values that leave it inconclusive. */
  flips: Flip[];
}

export interface FormulaPrediction extends CheckedVerdict {
  formula: string;
  containers: PredictedContainer[];
  /** By each container's highest badness. Processes outside any pod are in it too. */
  killOrder: string[];
  /** The first victim's process groups: all within the counting error of the top. */
  victims: string[];
  /** Whether the kernel's first victim is in another pod than the one that the kubelet would evict first. */
  killersDisagree: boolean;
  /** For a violation by the kernel's first victim: what to change, as checked in the model. */
  advice: string | null;
}

/** What the model says. Nothing here has been observed. */
export interface Prediction {
  workload: string;
  nodeMemoryBytes: number;
  /** Only where it was asked for. */
  kubernetesVersion?: string;
  rule: string;
  /** Why the workload does not fit its node. */
  misfit: string | null;
  predictions: FormulaPrediction[];
  evictionOrder: string[];
  /** Only under live pressure. Null if the growth ends before an eviction threshold and before the pods' limit. */
  race?: Race | null;
}

export function predict(stated: Workload, formulas: readonly Formula[]): Prediction {
  const workload = atMeasuredLimit(stated);
  const candidates = listCandidates(workload, legacy);
  const byKubelet =
    workload.pressure === "slow" ? candidates : listCandidates({ ...workload, pressure: "slow" }, legacy);
  const evicted = evictionOrder(listEvictablePods(workload.pods, byKubelet.containers));
  const isLive = workload.pressure === "live";
  const live = isLive && !triggerOf(workload).whyPointless?.(workload) ? predictLive(workload, candidates) : undefined;
  const evictionsFirst = inOrderOfDeath(evicted, live?.outcomes.find(({ killer }) => killer === "kubelet")?.deaths);
  const cases = PRESSURES.flatMap((pressure) =>
    underNeededPressures(workload).filter((one) => one.pressure === pressure),
  );
  // The kubelet evicts the same pods under every formula, so that is judged once.
  const fixedVerdicts = cases.map((one) => (triggerOf(one).usesOomScoreAdj ? undefined : checkVerdict(one, byKubelet)));
  return {
    workload: workload.name,
    nodeMemoryBytes: workload.nodeMemoryBytes,
    ...(workload.kubernetesVersion && { kubernetesVersion: workload.kubernetesVersion }),
    rule: cases.map((one) => triggerOf(one).describeRule(one)).join(", and "),
    misfit: triggerOf(workload).whyPointless?.(workload) ?? whyNodeDoesNotFit(workload, candidates) ?? null,
    predictions: formulas.map((formula) => {
      const underFormula = listCandidates({ ...workload, pressure: isLive ? "live" : "sudden" }, formula);
      const verdicts = cases.map((one, index) => fixedVerdicts[index] ?? checkVerdict(one, underFormula));
      const verdict = combine(verdicts);
      // Under two pressures, a fix for one pressure might leave the other violated, so no advice is given.
      const advice =
        verdict.verdict === "violated" && cases.length === 1
          ? adviseOnViolation(workload, formula, underFormula)
          : null;
      const kills = predictKills(workload, underFormula, evictionsFirst[0]);
      return {
        formula: formula.name,
        ...verdict,
        ...kills,
        ...(live && predictLiveKills(workload, underFormula, kills, evictionsFirst[0])),
        advice,
      };
    }),
    evictionOrder: evictionsFirst,
    ...(live && { race: live.race ?? null }),
  };
}

/** Those that die come first, in the order of their deaths. */
function inOrderOfDeath(ids: readonly string[], deaths: readonly string[] = []): string[] {
  return [...new Set([...deaths.filter((id) => ids.includes(id)), ...ids])];
}

/** The kernel's order once the containers have grown. */
function predictLiveKills(
  workload: Workload,
  candidates: Candidates,
  { killOrder }: Pick<FormulaPrediction, "killOrder">,
  firstEvicted: string | undefined,
): Pick<FormulaPrediction, "killOrder" | "victims" | "killersDisagree"> {
  const { outcomes, race } = predictLive(workload, candidates);
  const { deaths = [], firstVictims = [] } = outcomes.find(({ killer }) => killer === "kernel") ?? {};
  const containerOf = new Map(candidates.groups.map(({ id, container }) => [id, container]));
  return {
    killOrder: inOrderOfDeath(
      killOrder,
      deaths.map((id) => containerOf.get(id) ?? id),
    ),
    victims: firstVictims,
    killersDisagree:
      race !== undefined && firstEvicted !== undefined && !firstVictims.some((id) => podNameOf(id) === firstEvicted),
  };
}

function checkVerdict(workload: Workload, candidates: Candidates): CheckedVerdict {
  const pointless = triggerOf(workload).whyPointless?.(workload);
  if (pointless) return { verdict: "inconclusive", reason: pointless, flips: [] };
  const flips = findFlips(workload, candidates);
  const reason = describeFlips(flips);
  return { ...(reason ? { verdict: "inconclusive", reason } : predictVerdict(workload, candidates)), flips };
}

/** The verdict that `predict` gives, without the cost of its reasons and rankings. */
export function verdictUnder(workload: Workload, formula: Formula): Verdict {
  return combineVerdicts(
    underNeededPressures(atMeasuredLimit(workload)).map((one) => {
      if (triggerOf(one).whyPointless?.(one)) return "inconclusive";
      const candidates = listCandidates(one, formula);
      const { verdict } = predictVerdict(one, candidates);
      return hasFlip(one, candidates, verdict) ? "inconclusive" : verdict;
    }),
  );
}

export function reasonUnder(workload: Workload, formula: Formula): string {
  return combine(
    underNeededPressures(atMeasuredLimit(workload)).map((one) => checkVerdict(one, listCandidates(one, formula))),
  ).reason;
}

/** The verdict is held only if every part is held. */
export function combineVerdicts(parts: readonly Verdict[]): Verdict {
  return (["violated", "inconclusive"] as const).find((one) => parts.includes(one)) ?? "held";
}

function combine(parts: readonly CheckedVerdict[]): CheckedVerdict {
  const verdict = combineVerdicts(parts.map((part) => part.verdict));
  const deciding = parts.filter((part) => part.verdict === verdict);
  return {
    verdict,
    reason: deciding.map(({ reason }) => reason).join("; "),
    flips: deciding.flatMap(({ flips }) => flips),
  };
}

function predictKills(
  workload: Workload,
  candidates: Candidates,
  firstEvicted: string | undefined,
): Omit<FormulaPrediction, "formula" | "advice" | keyof CheckedVerdict> {
  const trigger = kernelTriggerOf(workload);
  // Only the first victims are shown, and under slow pressure the expectations are not about them.
  const deaths = trigger.predictDeaths(
    trigger === triggerOf(workload) ? workload : { ...workload, expect: undefined },
    candidates,
  );
  const pages = new Map<string, number>();
  for (const { item, badness } of trigger.rank(workload, candidates)) {
    if (!pages.has(item.container)) pages.set(item.container, badness / REFERENCE_KERNEL.pageBytes);
  }
  const groups = groupBy(candidates.groups, ({ container }) => container);
  const victims = deaths[0]?.predictedVictims ?? [];
  const atOwnLimits = deaths.flatMap(({ limit }) => limit?.container ?? []);
  const isInFirstEvicted = (id: string): boolean => podNameOf(id) === firstEvicted;
  return {
    containers: candidates.containers.map((container) => ({
      ...container,
      points: pages.get(container.id) ?? 0,
      processes: processCountOf(groups.get(container.id) ?? []),
      namespace: workload.namespaces.get(podNameOf(container.id)),
    })),
    killOrder: atOwnLimits.length > 0 ? atOwnLimits : [...pages.keys()],
    victims,
    killersDisagree: atOwnLimits.length === 0 && firstEvicted !== undefined && !victims.some(isInFirstEvicted),
  };
}
