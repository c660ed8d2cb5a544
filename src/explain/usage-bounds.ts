import { highest, sum } from "../model/numbers.ts";
import { effectiveMemoryLimit, effectiveMemoryRequest } from "../model/pod.ts";
import type { KnownContainer, Row, Scene } from "./scene.ts";

export function requestOf({ pod, container }: KnownContainer): number {
  return effectiveMemoryRequest(pod, container);
}

/** A container is within its request for as long as its pod keeps within a pod-level one. */
export function mostRequestOf(known: KnownContainer): number {
  return Math.max(requestOf(known), known.pod.resources?.requests.memory ?? 0);
}

export function bytesOf(rows: readonly Row[]): number {
  return sum(rows.map(({ bytes }) => bytes));
}

/** The table has no cgroups, so the score is all that ties rows together. */
export function rowsByScore({ rows }: Scene): Map<number, Row[]> {
  const byScore = new Map<number, Row[]>();
  for (const row of rows) {
    const alike = byScore.get(row.task.oomScoreAdj) ?? [];
    alike.push(row);
    byScore.set(row.task.oomScoreAdj, alike);
  }
  return byScore;
}

/** The most that the victim's container can have held: every row with its score, up to its limit. */
export function mostVictimBytes(scene: Scene): number {
  const { fits, oomScoreAdj } = scene.victim;
  const limits = fits.map(({ pod, container }) => effectiveMemoryLimit(pod, container) ?? Number.POSITIVE_INFINITY);
  const alikeBytes = bytesOf(scene.rows.filter(({ task }) => task.oomScoreAdj === oomScoreAdj));
  return fits.length > 0 ? Math.min(alikeBytes, highest(limits)) : alikeBytes;
}

/** The containers that rows of one score could belong to, but for one that is surely the victim's. None if they are unknown. */
export function otherContainersOf(rows: readonly Row[], { victim, manifestsCoverNode }: Scene): KnownContainer[] {
  if (!manifestsCoverNode) return [];
  const all = rows.find((row) => row !== victim.row)?.fits ?? [];
  return victim.fits.length === 1 ? all.filter(({ id }) => id !== victim.fits[0]?.id) : all;
}
