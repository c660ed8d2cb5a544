import type { Evidence } from "../model/evidence.ts";
import { KUBELET_FORMULA, type Plan } from "../model/plan.ts";
import { findKubeletDifferences, findMatchingFormulas } from "./conformance.ts";
import { judgeEvictions } from "./judge-evictions.ts";
import { judgeKills } from "./judge-kills.ts";
import type { TrialResult } from "./result.ts";

export function judgeTrial(cell: Plan, evidence: Evidence, kernelLogPath: string): TrialResult {
  const plan = evidence.plan ?? cell;
  const { trigger } = plan;
  const { reason, steps, kills, evictions } =
    trigger.kind === "eviction" ? judgeEvictions(plan, trigger.standings, evidence) : judgeKills(plan, evidence);
  const valid = reason === null;
  // Each death is planned on the understanding that those before it met the rule.
  const decisive = steps.findIndex(({ outcome }) => outcome !== "met");
  const surprise = steps
    .slice(0, decisive < 0 ? undefined : decisive + 1)
    .find(({ victim, predicted }) => !predicted.includes(victim));
  const containers = new Map(plan.groups.map(({ id, container }) => [id, container]));
  const isKubeletsOwn = plan.formula === KUBELET_FORMULA;
  const actor = trigger.kind === "eviction" ? "the kubelet evicted" : "the kernel killed";
  return {
    valid,
    reason,
    outcome: valid ? (steps[decisive]?.outcome ?? "met") : null,
    killer: kills.length > 0 ? "kernel" : evictions.length > 0 ? "kubelet" : null,
    mechanism: kills[0]?.mechanism ?? (evictions.length > 0 ? "eviction" : null),
    victim: kills[0]?.victim ?? null,
    kills,
    evicted: evictions.map(({ pod }) => pod),
    evictions,
    predicted: [...new Set(plan.deaths[0]?.leaders.map((id) => containers.get(id) ?? id))],
    modelAgrees: valid ? !surprise : null,
    disagreements: [
      ...(isKubeletsOwn ? [] : findKubeletDifferences(plan, evidence)),
      ...(valid && surprise
        ? [`${actor} ${surprise.victim}, where the model predicted ${surprise.predicted.join(" or ")}`]
        : []),
    ],
    ...(isKubeletsOwn && evidence.plan && { scoresMatch: findMatchingFormulas(plan, evidence) }),
    statuses: evidence.statuses,
    node: evidence.node,
    seconds: evidence.seconds,
    kernelLog: kernelLogPath,
  };
}

export function damagedTrial(damage: string, kernelLogPath: string): TrialResult {
  return {
    valid: false,
    reason: `its record is damaged: ${damage}`,
    outcome: null,
    killer: null,
    mechanism: null,
    victim: null,
    kills: [],
    evicted: [],
    evictions: [],
    predicted: [],
    modelAgrees: null,
    disagreements: [],
    statuses: [],
    node: null,
    seconds: 0,
    kernelLog: kernelLogPath,
  };
}
