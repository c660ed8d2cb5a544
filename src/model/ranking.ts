import { expectedPointsBytes, type Kernel } from "./badness.ts";
import type { ProcessGroup } from "./contenders.ts";
import { highest } from "./numbers.ts";

export interface Ranked {
  id: string;
  pointsBytes: number;
}

export interface Lead {
  /** All within the counting error of the top, the top first. */
  leaders: string[];
  /** From the top to the best of the rest; null when there is no rest. */
  marginBytes: number | null;
}

/** By the points that the kernel should give one process of each, highest first. */
export function rankGroups(groups: readonly ProcessGroup[], totalBytes: number, { pageBytes }: Kernel): Ranked[] {
  return groups
    .map((group) => ({ id: group.id, pointsBytes: expectedPointsBytes(group, totalBytes, pageBytes) }))
    .sort((a, b) => b.pointsBytes - a.pointsBytes);
}

export function findLead(entries: readonly Ranked[], countingErrorBytes: number): Lead {
  const top = highest(entries.map((entry) => entry.pointsBytes));
  const close = entries.filter((entry) => top - entry.pointsBytes <= countingErrorBytes);
  const leaders = new Set(close.sort((a, b) => b.pointsBytes - a.pointsBytes).map((entry) => entry.id));
  const rest = entries.filter((entry) => !leaders.has(entry.id)).map((entry) => entry.pointsBytes);
  return { leaders: [...leaders], marginBytes: rest.length > 0 ? top - highest(rest) : null };
}

/** True when the kernel's own imprecision could decide between a pass and a failure. */
export function isTooCloseToCall(leaders: readonly string[], breaking: readonly string[]): boolean {
  const breaks = new Set(breaking);
  return leaders.some((id) => breaks.has(id)) && leaders.some((id) => !breaks.has(id));
}
