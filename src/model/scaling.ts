import { SMALLEST_PROCESS_BYTES } from "./assumed-usage.ts";
import { countingErrorBytes, REFERENCE_KERNEL } from "./badness.ts";
import { type ProcessGroup, totalBytesOf } from "./contenders.ts";
import { formatBytes } from "./quantity.ts";
import { findLead, type Ranked, rankGroups } from "./ranking.ts";
import { type FixedSizeTestbed, workloadFootprintBytes } from "./testbed.ts";

/** A workload under one formula, at its stated size. */
export interface Contest {
  /** What the kernel would weigh scores by. */
  totalBytes: number;
  deathCount: number;
  podCount: number;
  groups: ProcessGroup[];
  /** Without the room that is kept under a limit, which a stand-in must not make decisive. */
  statedGroups: ProcessGroup[];
}

export type Scaling = { method: "scaled" | "stand-in"; factor: number } | { skipped: string };

/** Leaves room for the tolerance of a valid trial on top of the counting error. */
const MARGIN_IN_COUNTING_ERRORS = 2;
/** Round factors, largest first, since a larger one has the wider margins. */
export const ROUND_FACTORS = Array.from({ length: 24 }, (_, power) => [1 / 2 ** power, 3 / 2 ** (power + 2)]).flat();

export function scaleGroups(groups: readonly ProcessGroup[], factor: number): ProcessGroup[] {
  return groups.map((group) => ({
    ...group,
    bytes: Math.floor(group.bytes * factor),
    steadyBytes: Math.floor(group.steadyBytes * factor),
  }));
}

/**
 * How each of one workload's contests runs on a smaller total. Scaling usage by the ratio of the totals keeps
 * the order by algebra. Where that leaves too little to measure, one other factor stands in for all of them.
 */
export function chooseScaling(contest: Contest, siblings: readonly Contest[], testbed: FixedSizeTestbed): Scaling {
  const exact = testbed.totalBytes / contest.totalBytes;
  if (!fits(contest, exact, testbed)) {
    const scaled = formatBytes(totalBytesOf(scaleGroups(contest.groups, exact)));
    const room = `${formatBytes(testbed.usableBytes)} that is free of the pods' ${formatBytes(testbed.totalBytes)}`;
    return {
      skipped: `scaled, it uses ${scaled}, which does not fit in the ${room}. Use a cluster with more memory or a worker, or vm`,
    };
  }
  const servesAll = (factor: number): boolean =>
    siblings.every((one) => fits(one, factor, testbed) && isFaithful(one, factor, testbed));
  const factor = servesAll(exact) ? undefined : ROUND_FACTORS.find(servesAll);
  if (factor) return { method: "stand-in", factor };
  if (isFaithful(contest, exact, testbed)) return { method: "scaled", factor: exact };
  const error = formatBytes(countingErrorBytes(testbed.kernel));
  return {
    skipped: `no one factor keeps the containers' order under every formula, with a margin clear of the kernel's counting error of ${error}. Use a cluster with more memory, or vm`,
  };
}

function fits({ podCount, groups }: Contest, factor: number, { usableBytes }: FixedSizeTestbed): boolean {
  return workloadFootprintBytes(podCount, scaleGroups(groups, factor)) <= usableBytes;
}

/** True if the small contest has the order and the leaders of the real one, and the kernel can tell. */
function isFaithful(contest: Contest, factor: number, testbed: FixedSizeTestbed): boolean {
  return [contest.groups, contest.statedGroups].every((groups) => keepsOrder({ ...contest, groups }, factor, testbed));
}

function keepsOrder(contest: Contest, factor: number, { totalBytes, kernel }: FixedSizeTestbed): boolean {
  const scaled = scaleGroups(contest.groups, factor);
  if (scaled.some(({ bytes }) => bytes < SMALLEST_PROCESS_BYTES)) return false;

  const real = rankGroups(contest.groups, contest.totalBytes, REFERENCE_KERNEL);
  const smallPoints = new Map(rankGroups(scaled, totalBytes, kernel).map(({ id, pointsBytes }) => [id, pointsBytes]));
  const small = real.map(({ id }) => ({ id, pointsBytes: smallPoints.get(id) ?? 0 }));
  if (small.some(({ pointsBytes }, index) => pointsBytes < (small[index + 1]?.pointsBytes ?? pointsBytes)))
    return false;

  const errorBytes = countingErrorBytes(kernel);
  return real.slice(0, contest.deathCount).every((_, position) => {
    const leaderCount = (ranked: Ranked[], withinBytes: number): number =>
      findLead(ranked.slice(position), withinBytes).leaders.length;
    const realCount = leaderCount(real, countingErrorBytes(REFERENCE_KERNEL));
    return [errorBytes, MARGIN_IN_COUNTING_ERRORS * errorBytes].every(
      (withinBytes) => leaderCount(small, withinBytes) === realCount,
    );
  });
}
