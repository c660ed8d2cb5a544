import type { Plan } from "../plan/plan.ts";
import { scoreSourceKindOf } from "../plan/score-source.ts";
import type { Evidence } from "../record/evidence.ts";
import { findKubeletDifferences, findMatchingFormulas } from "./conformance.ts";
import type { TrialResult } from "./result.ts";
import { timelineOf } from "./timeline.ts";
import { judgeOf } from "./triggers/choose-judge.ts";

export function judgeTrial(cell: Plan, evidence: Evidence, kernelLogPath: string): TrialResult {
  const plan = evidence.plan ?? cell;
  const { judge, action } = judgeOf(plan);
  const { deaths, kills, evictions, ...judged } = judge(plan, evidence);
  const { lostReservation } = evidence;
  const reason = lostReservation ? `the reserved memory was released early: ${lostReservation}` : judged.reason;
  const valid = reason === null;
  // Each death is planned on the understanding that those before it met the rule.
  const decisive = deaths.findIndex(({ outcome }) => outcome !== "met");
  const surprise = deaths
    .slice(0, decisive < 0 ? undefined : decisive + 1)
    .find(({ victim, predicted }) => !predicted.includes(victim));
  const containers = new Map(plan.groups.map(({ id, container }) => [id, container]));
  const isKubeletsOwn = scoreSourceKindOf(plan) === "kubelet";
  const { live } = evidence;
  const timeline = timelineOf(plan, evidence);
  const first = timeline.find(({ event }) => event === "kill" || event === "eviction");
  const isKernelFirst = kills.length > 0 && !(live && first?.event === "eviction");
  return {
    valid,
    reason,
    outcome: valid ? (deaths[decisive]?.outcome ?? "met") : null,
    killer: isKernelFirst ? "kernel" : evictions.length > 0 ? "kubelet" : null,
    mechanism: (isKernelFirst ? kills[0]?.mechanism : undefined) ?? (evictions.length > 0 ? "eviction" : null),
    victim: kills[0]?.victim ?? null,
    kills,
    evicted: evictions.map(({ pod }) => pod),
    evictions,
    ...(judged.shortage && { shortage: judged.shortage }),
    predicted: [...new Set(plan.deaths[0]?.predictedVictims.map((id) => containers.get(id) ?? id))],
    modelAgrees: valid && !plan.node.paging ? !surprise : null,
    disagreements: [
      ...(isKubeletsOwn ? [] : findKubeletDifferences(plan, evidence)),
      ...(valid && surprise
        ? [`${action} ${surprise.victim}, where the model predicted ${surprise.predicted.join(" or ")}`]
        : []),
    ],
    ...(isKubeletsOwn && evidence.plan && { scoresMatch: findMatchingFormulas(plan, evidence) }),
    timeline,
    ...(live && {
      roomLeft: live.samples.map(({ seconds, roomBytes, nodeRoomBytes = Infinity }) => ({
        seconds,
        bytes: Math.min(roomBytes, nodeRoomBytes),
      })),
      nodeStayedReady: !live.events.some(({ event }) => event === "not-ready"),
      longestStallSeconds: live.longestStallSeconds,
    }),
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
    timeline: [],
    statuses: [],
    node: null,
    seconds: 0,
    kernelLog: kernelLogPath,
  };
}
