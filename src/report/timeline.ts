// A live trial's events, as sentences.

import type { Race } from "../model/race.ts";
import type { Plan } from "../plan/plan.ts";
import { describeChance } from "../plan/triggers/race-verdict.ts";
import { formatBytes } from "../util/quantity.ts";
import type { TimelineEvent, TrialResult } from "../verdict/result.ts";
import { formatTable, type Paint } from "./text.ts";

const MOST_EVENTS_SHOWN = 40;

export function describeEvent(plan: Plan, one: TimelineEvent): string {
  const { container, pod, process, oomScoreAdj, bytes = 0, skippedSeconds = 0, isAtOwnLimit } = one;
  const adj = oomScoreAdj === undefined ? "" : `oom_score_adj ${oomScoreAdj}`;
  switch (one.event) {
    case "growth":
      return describeGrowth(plan);
    case "skip":
      return `oomlab skipped ${describeDuration(skippedSeconds)} of growth, by adding ${formatBytes(bytes)} at once`;
    case "threshold":
    case "soft-threshold":
      return `the room left fell below the ${one.event === "threshold" ? "hard" : "soft"} eviction threshold of ${formatBytes(bytes)}`;
    case "eviction-starts":
      return `the kubelet started to evict pod ${pod}`;
    case "eviction":
      return `the kubelet evicted pod ${pod}`;
    case "kill":
      return `the kernel killed ${container ?? `${process}, which is not a process of the workload`}${isAtOwnLimit ? " at its own limit" : ""} (${[formatBytes(bytes), adj].filter(Boolean).join(", ")})`;
    case "restart":
      return `${container} restarted${adj && `, with ${adj}`}`;
    case "memory-pressure":
      return "the node reported MemoryPressure";
    case "memory-pressure-ends":
      return "the node no longer reported MemoryPressure";
    case "not-ready":
      return "the node became NotReady";
  }
}

function describeGrowth({ trigger }: Plan): string {
  const growths =
    trigger.kind === "live"
      ? trigger.growths
      : trigger.kind === "paged-leak"
        ? [{ ...trigger, group: trigger.leak }]
        : [];
  const [first] = growths;
  const others = growths.length > 1 ? `, and ${growths.length - 1} more started to grow` : "";
  return `${first?.group} started to grow by ${formatBytes(first?.bytesPerSecond ?? 0)} a second${others}`;
}

export function describeDuration(seconds: number): string {
  const [size, unit] = (
    [
      [86_400, "days"],
      [3600, "hours"],
      [60, "minutes"],
    ] as const
  ).find(([one]) => seconds >= 2 * one) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

export function timelineTable(plan: Plan, { timeline }: TrialResult, paint: Paint): string[] {
  const shown =
    timeline.length > MOST_EVENTS_SHOWN
      ? [...timeline.slice(0, MOST_EVENTS_SHOWN - 5), undefined, ...timeline.slice(-5)]
      : timeline;
  const rows = shown.map((one) =>
    one
      ? [one.seconds?.toFixed(1) ?? "", describeEvent(plan, one)]
      : ["", `… ${timeline.length - MOST_EVENTS_SHOWN} more events, which --json lists`],
  );
  const [title = "", ...lines] = formatTable([{ title: "seconds", alignRight: true }, { title: "event" }], rows);
  return [paint(title, "dim"), ...lines];
}

export function describeNodeHealth({ nodeStayedReady, longestStallSeconds }: TrialResult): string {
  return `${nodeStayedReady ? "stayed Ready" : "became NotReady"}, and its slowest answer took ${longestStallSeconds?.toFixed(1)} s`;
}

/** What the model says of the race. Nothing in it was observed. */
export function describeRace(race: Race | null | undefined): string {
  if (!race) return "The growth ends before an eviction threshold, so the kubelet takes no part.";
  const caught = race.fastestCaughtBytesPerSecond;
  return [
    `At ${formatBytes(race.bytesPerSecond)} a second, the chance that the kubelet evicts before the kernel kills is ${describeChance(race)}.`,
    caught > 0
      ? `The kubelet always catches a leak of up to ${formatBytes(caught)} a second.`
      : "The kubelet has no memory threshold, or no pod that it may evict.",
  ].join(" ");
}
