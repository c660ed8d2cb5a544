import { effectiveMemoryLimit, effectiveMemoryRequest } from "../../kubernetes/pod.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, sum } from "../../util/numbers.ts";
import type { Incident, KnownContainer, LoggedProcess } from "./incident.ts";

export function requestOf({ pod, container }: KnownContainer): number {
  return effectiveMemoryRequest(pod, container);
}

/** A container is within its request for as long as its pod keeps within a pod-level one. */
export function mostRequestOf(known: KnownContainer): number {
  return Math.max(requestOf(known), known.pod.resources?.requests.memory ?? 0);
}

export function bytesOf(rows: readonly LoggedProcess[]): number {
  return sum(rows.map(({ bytes }) => bytes));
}

/** The task table has no cgroups, so only an equal oom_score_adj suggests that two processes share a container. */
export function rowsByAdj({ rows }: Incident): Map<number, LoggedProcess[]> {
  return groupBy(rows, ({ task }) => task.oomScoreAdj);
}

/** The most that the victim's container can have held: every row with its oom_score_adj, up to its limit. */
export function mostVictimBytes(incident: Incident): number {
  const { fits, oomScoreAdj } = incident.victim;
  const limits = fits.map(({ pod, container }) => effectiveMemoryLimit(pod, container) ?? Number.POSITIVE_INFINITY);
  const alikeBytes = bytesOf(incident.rows.filter(({ task }) => task.oomScoreAdj === oomScoreAdj));
  return fits.length > 0 ? Math.min(alikeBytes, highest(limits)) : alikeBytes;
}

/** The containers that rows of one oom_score_adj could belong to, but for one that is surely the victim's. None if they are unknown. */
export function otherContainersOf(
  rows: readonly LoggedProcess[],
  { victim, manifestsCoverNode }: Incident,
): KnownContainer[] {
  if (!manifestsCoverNode) return [];
  const all = rows.find((row) => row !== victim.row)?.fits ?? [];
  return victim.fits.length === 1 ? all.filter(({ id }) => id !== victim.fits[0]?.id) : all;
}

/**
 * What a container among these rows of one oom_score_adj held at the kill, by its usage from before. It may have taken all
 * that the rows hold beyond their containers' usage, or lost all that they hold less.
 */
export function measuredBounds(
  { usageBytes }: KnownContainer,
  rows: readonly LoggedProcess[],
): { least: number; most: number } | undefined {
  if (usageBytes === undefined || rows.length === 0) return undefined;
  const alike = new Map(rows.flatMap(({ fits }) => fits).map((one) => [one.id, one.usageBytes ?? 0]));
  const growthBytes = bytesOf(rows) - sum([...alike.values()]);
  return { least: usageBytes + Math.min(0, growthBytes), most: usageBytes + Math.max(0, growthBytes) };
}
