import { isCritical, podNameOf } from "../../kubernetes/pod.ts";
import { idOf } from "../../model/kill.ts";
import {
  type Death,
  findBreach,
  firstThresholdBytes,
  type Killer,
  KUBELET_PERIOD_SECONDS,
  softWaitSeconds,
} from "../../model/race.ts";
import type { LiveTrigger, Plan } from "../../plan/plan.ts";
import { chanceOf, describeChance, NEARLY_SURE } from "../../plan/triggers/race-verdict.ts";
import type { Evidence, LiveEvidence } from "../../record/evidence.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { plural } from "../../util/text.ts";
import { KERNEL_AS_KILLER } from "../judge-kill.ts";
import { observeKill, plannedProcessesOf } from "../observe-kill.ts";
import type { Judgement, ObservedKill, TimelineEvent, TrialResult } from "../result.ts";
import { timelineOf } from "../timeline.ts";
import { findInvalidity } from "../validity.ts";
import { findUnrelatedEviction } from "./eviction.ts";
import type { TriggerJudge } from "./trigger.ts";

/** Beyond its period, for a pass on an emulated CPU. */
const LATEST_PASS_SECONDS = 5;
const LONGEST_STALL_SECONDS = 10;
/** The growth may be this far from its plan: a share, a delay and a few steps. */
const RATE_TOLERANCE = { share: 0.1, seconds: 1, bytes: 2 * MiB };

/** Judges the whole timeline, whichever killer came first. */
export const liveJudge: TriggerJudge = {
  ...KERNEL_AS_KILLER,
  action: "the first victim was",
  describeUncertainty: () => "the errors with which the kernel and the kubelet measure",

  judge(plan, evidence) {
    const { trigger } = plan;
    const { live, failure } = evidence;
    const kills = eventsOfTrial(evidence).map((report) => observeKill(plan, evidence, report, plan.mustSurvive));
    const evictions = evidence.evictions.map((eviction) => ({ ...eviction, workingSetBytes: null }));
    const judgement: Judgement = { reason: null, kills, evictions, deaths: [] };
    if (failure || !live || trigger.kind !== "live")
      return { ...judgement, reason: failure ?? "the trial has no timeline" };

    const timeline = timelineOf(plan, evidence);
    const deaths = listDeaths(plan, timeline, kills);
    const breach = findBreach(trigger.rule, deaths);
    const [first] = deaths;
    const reason =
      findWrongRate(trigger, live, timeline) ??
      findLateKubelet(plan, live, timeline) ??
      findWrongKill(plan, trigger, evidence, timeline) ??
      findUnrelatedEviction(evictions) ??
      (live.hasSettled || breach ? undefined : "the containers still grew at the trial's deadline");
    if (reason || !first) return { ...judgement, reason: reason ?? "nothing was killed or evicted" };
    const predicted = trigger.outcomes.find(({ killer }) => killer === first.killer)?.firstVictims ?? [];
    // Containers that the model ranks alike may die in either order, so the kernel's own table excuses a near tie.
    const isTie =
      first.killer === "kernel" &&
      kills[0]?.processes.some(
        ({ group, points }) =>
          predicted.includes(group) &&
          ((kills[0]?.processes[0]?.points ?? 0) - points) * plan.kernel.pageBytes <=
            plan.countingErrorBytes + plan.toleranceBytes,
      );
    return {
      ...judgement,
      deaths: [
        {
          victim: first.victim,
          predicted: isTie ? [...predicted, first.victim] : predicted,
          outcome: breach === undefined ? "met" : "broken",
        },
      ],
    };
  },

  findUndecided({ trigger }, valid) {
    if (trigger.kind !== "live") return undefined;
    const possible = trigger.outcomes.filter(({ isPossible }) => isPossible);
    const doubt = trigger.doubt ?? possible.find(({ verdict }) => verdict === "inconclusive")?.reason;
    // A trial that met the rule was lucky if another killer could have broken the rule.
    const isLucky = (trial: TrialResult): boolean =>
      trial.outcome === "met" &&
      possible.some(({ killer, verdict }) => verdict === "violated" && listRacers(trial).some((one) => one !== killer));
    const isOpen =
      possible.length > 1 &&
      possible.some(({ killer, verdict }) => verdict === "held" && chanceOf(trigger, killer) > 1 - NEARLY_SURE) &&
      possible.some(({ verdict }) => verdict === "violated");
    if (doubt || !trigger.race || valid.length === 0 || !(isOpen || valid.some(isLucky))) return doubt;
    const count = (test: (trial: TrialResult) => boolean): number => valid.filter(test).length;
    return (
      `the race decides. The kubelet was first in ${count(({ killer }) => killer === "kubelet")} of ${plural(valid.length, "valid trial")}, ` +
      `and the model gives it a chance of ${describeChance(trigger.race)}. ` +
      `The rule was met in ${count(({ outcome }) => outcome === "met")} and broken in ${count(({ outcome }) => outcome === "broken")}`
    );
  },
};

/** Who acted at the pods' limit. */
function listRacers({ timeline }: TrialResult): Killer[] {
  return timeline.flatMap(({ event, isAtOwnLimit }) =>
    event === "eviction" ? "kubelet" : event === "kill" && !isAtOwnLimit ? "kernel" : [],
  );
}

/** A container that dies again after its restart counts once. A kill of the runtime's own process counts for nobody. */
function listDeaths({ groups }: Plan, timeline: readonly TimelineEvent[], kills: readonly ObservedKill[]): Death[] {
  const restarted = new Set<string | undefined>();
  return timeline.flatMap(({ event, container, pod, killIndex = -1 }): Death | [] => {
    if (event === "restart") restarted.add(container);
    if (event === "eviction" && pod)
      return { killer: "kubelet", victim: pod, dead: groups.map(idOf).filter((id) => podNameOf(id) === pod) };
    const { victim, alsoKilled = [] } = kills[killIndex] ?? {};
    if (!victim?.group || restarted.has(container)) return [];
    return {
      killer: "kernel",
      victim: victim.group,
      dead: [victim, ...alsoKilled].flatMap(({ group }) => group ?? []),
    };
  });
}

/** The first moment at which the trial was no longer plain growth. */
function firstActionSeconds(timeline: readonly TimelineEvent[]): number {
  const actions = timeline.filter(
    ({ event, seconds }) => event === "kill" || event === "eviction-starts" || (event === "skip" && seconds),
  );
  return actions[0]?.seconds ?? Infinity;
}

function findWrongRate(
  { growths }: LiveTrigger,
  { samples, events }: LiveEvidence,
  timeline: readonly TimelineEvent[],
): string | undefined {
  const { share, seconds: delaySeconds, bytes: stepBytes } = RATE_TOLERANCE;
  const rate = sum(growths.map(({ bytesPerSecond }) => bytesPerSecond));
  const endSeconds = firstActionSeconds(timeline) - delaySeconds;
  const [first, last] = [
    samples[0],
    samples.findLast(({ seconds, roomBytes }) => seconds < endSeconds && roomBytes > stepBytes),
  ];
  if (!first || !last) return undefined;
  const skippedSeconds = events.find(({ event, seconds }) => event === "skip" && seconds === 0)?.skippedSeconds ?? 0;
  const grownBy = (seconds: number): number =>
    sum(growths.map(({ bytesPerSecond, mostBytes }) => Math.min(mostBytes ?? Infinity, bytesPerSecond * seconds)));
  const [plannedBytes, bytes] = [
    grownBy(skippedSeconds + last.seconds) - grownBy(skippedSeconds),
    last.reservedBytes - first.reservedBytes,
  ];
  return Math.abs(bytes - plannedBytes) > share * plannedBytes + delaySeconds * rate + stepBytes * growths.length
    ? `the containers grew by ${formatBytes(Math.max(0, bytes))} in ${Math.round(last.seconds)} s, not by the planned ${formatBytes(plannedBytes)}`
    : undefined;
}

/** Emulation slows the kubelet's work and not its timers, which could hand the race to the kernel. */
function findLateKubelet(
  { node: { thresholds }, pods }: Plan,
  live: LiveEvidence,
  timeline: readonly TimelineEvent[],
): string | undefined {
  if (!thresholds || pods.every(isCritical)) return undefined;
  if ((live.samples[0]?.roomBytes ?? 0) < firstThresholdBytes(thresholds))
    return "the node was past its eviction threshold before the growth started";
  const dueSeconds = Math.min(
    ...timeline.flatMap(({ event, seconds }) => {
      if (event !== "threshold" && event !== "soft-threshold") return [];
      const passes = 1 + (event === "threshold" ? 0 : softWaitSeconds(thresholds) / KUBELET_PERIOD_SECONDS);
      return (seconds ?? 0) + passes * (KUBELET_PERIOD_SECONDS + 1) + LATEST_PASS_SECONDS;
    }),
  );
  const actedSeconds = Math.min(firstActionSeconds(timeline), live.samples.at(-1)?.seconds ?? 0);
  if (actedSeconds > dueSeconds)
    return `the kubelet was late: a pass was due by ${Math.round(dueSeconds)} s, and nothing happened until ${Math.round(actedSeconds)} s`;
  const gapAt = (index: number): number =>
    (live.samples[index + 1]?.seconds ?? 0) - (live.samples[index]?.seconds ?? 0);
  const stalled = live.samples.findIndex(
    ({ seconds }, index) => seconds + gapAt(index) < actedSeconds && gapAt(index) > LONGEST_STALL_SECONDS,
  );
  return stalled < 0 ? undefined : `the node stalled for ${Math.round(gapAt(stalled))} s before it ran short of memory`;
}

/** The first kill must show the planned node. Later reports also have restarted containers, which may still be growing. */
function findWrongKill(
  plan: Plan,
  { growths, formula }: LiveTrigger,
  evidence: Evidence,
  timeline: readonly TimelineEvent[],
): string | undefined {
  const reports = eventsOfTrial(evidence);
  const kills = timeline.filter(({ event }) => event === "kill");
  const stray = kills.find(
    ({ killIndex = 0, isAtOwnLimit }) =>
      !isAtOwnLimit &&
      reports[killIndex]?.limitCgroup &&
      !/kubepods(\.slice)?$/.test(reports[killIndex]?.limitCgroup ?? ""),
  );
  if (stray || reports.some(({ isAtCgroupLimit }) => isAtCgroupLimit === false))
    return "the test node itself ran out of memory";
  const [report] = reports;
  const first = timeline.find(({ event }) => event === "kill" || event === "eviction-starts");
  if (!report || first?.event !== "kill" || first.isAtOwnLimit) return undefined;
  const rows = new Map(report.tasks.map((task) => [task.name, task]));
  const growing = new Set(
    plan.groups.flatMap(({ id, container }) => (growths.some(({ group }) => group === id) ? container : [])),
  );
  const processes = [...plannedProcessesOf(plan, evidence)].flatMap(([name, group]) => {
    const row = rows.get(name);
    // A worker that the leak adds may not exist yet, or may still be growing.
    if (name.startsWith("+"))
      return row
        ? [[name, { ...group, steadyBytes: 0, oomScoreAdj: formula ? row.oomScoreAdj : group.oomScoreAdj }] as const]
        : [];
    return [
      [
        name,
        formula && row && growing.has(group.container) ? { ...group, oomScoreAdj: row.oomScoreAdj } : group,
      ] as const,
    ];
  });
  return findInvalidity(plan, evidence, report, {
    processes: new Map(processes),
    totalBytes: plan.domain.totalBytes,
    isInMidBurst: true,
  });
}
