// Puts all that a trial saw on one clock.

import { podNameOf } from "../kubernetes/pod.ts";
import type { Plan } from "../plan/plan.ts";
import type { Evidence, LiveEvidence } from "../record/evidence.ts";
import { eventsOfTrial } from "../record/trial-events.ts";
import { plannedProcessesOf, testedDomainOf } from "./observe-kill.ts";
import type { TimelineEvent } from "./result.ts";

const toTenths = (seconds: number): number => Math.round(seconds * 10) / 10;

/** In a live trial, the clock starts with the growth. In other trials it starts with the first kill, and an eviction has no time. */
export function timelineOf(plan: Plan, evidence: Evidence): TimelineEvent[] {
  const { live, evictions } = evidence;
  const [reports, planned] = [eventsOfTrial(evidence), plannedProcessesOf(plan, evidence)];
  const startSeconds = live?.kernelClockSeconds ?? Number(reports[0]?.timestamp);
  const kills = reports.map((report, killIndex): TimelineEvent => {
    const { name, oomScoreAdj, residentBytes } = report.victim;
    return {
      seconds: Number(report.timestamp) - startSeconds,
      event: "kill",
      container: planned.get(name)?.container,
      process: name,
      oomScoreAdj: oomScoreAdj ?? undefined,
      bytes: residentBytes ?? undefined,
      isAtOwnLimit: isAtOwnLimit(plan, report),
      killIndex,
    };
  });
  const growing = plan.trigger.kind === "live" ? plan.trigger.growths.map(({ group }) => group) : [];
  const mainContainerOf = (pod: string): string | undefined => {
    const own = plan.groups.filter(({ id }) => podNameOf(id) === pod);
    return (own.find(({ id }) => growing.includes(id)) ?? own[0])?.container;
  };
  const recorded = live?.events ?? evictions.map((one) => ({ seconds: null, event: "eviction" as const, ...one }));
  const others = recorded.map(
    (one): TimelineEvent => ({ ...one, ...(one.pod && { container: mainContainerOf(one.pod) }) }),
  );
  return [...others, ...(live ? listCrossings(plan, live) : []), ...kills]
    .sort((a, b) => (a.seconds ?? 0) - (b.seconds ?? 0))
    .map((one) => ({
      ...one,
      seconds: one.seconds === null || Number.isNaN(one.seconds) ? null : toTenths(one.seconds),
    }));
}

function isAtOwnLimit({ domain }: Plan, report: Parameters<typeof testedDomainOf>[0]): true | undefined {
  const mechanism = testedDomainOf(report);
  return (
    (domain.kind !== "node" && mechanism !== "pods" && /pod[0-9a-f_-]{32}/.test(report.limitCgroup ?? "")) || undefined
  );
}

/** Each time that the room fell below a threshold. A fast leak may cross a threshold and be killed between two samples. */
function listCrossings({ node: { thresholds } }: Plan, { samples }: LiveEvidence): TimelineEvent[] {
  const levels = [
    { event: "soft-threshold", bytes: thresholds?.softBytes ?? 0 },
    { event: "threshold", bytes: thresholds?.hardBytes ?? 0 },
  ] as const;
  return levels.flatMap(({ event, bytes }) =>
    samples.flatMap((sample, index) => {
      const before = samples[index - 1];
      if (!before || bytes === 0 || before.roomBytes < bytes || sample.roomBytes >= bytes) return [];
      const share = (before.roomBytes - bytes) / (before.roomBytes - sample.roomBytes);
      return { seconds: before.seconds + share * (sample.seconds - before.seconds), event, bytes };
    }),
  );
}
