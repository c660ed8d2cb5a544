import { countingErrorBytes, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { findPossibleVictims, type Ranked } from "../../kernel/ranking.ts";
import { idOf, type ProcessGroup, rankGroups } from "../../model/kill.ts";
import { formatBytes } from "../../util/quantity.ts";
import { SMALLEST_PROCESS_BYTES } from "../../workload/assumed-usage.ts";
import { totalBytesOf } from "../../workload/candidates.ts";
import { type FixedSizeCapabilities, workloadFootprintBytes } from "../capabilities.ts";

/** A workload under one formula, at its stated size. */
export interface UnscaledOom {
  /** The total by which the kernel would multiply oom_score_adj. */
  totalBytes: number;
  deathCount: number;
  podCount: number;
  groups: ProcessGroup[];
  /**
   * The groups at their stated sizes, with no memory kept free under a limit. In a stand-in, that memory must not
   * decide the victim.
   */
  statedGroups: ProcessGroup[];
}

export type Scaling = { method: "scaled" | "stand-in"; factor: number } | { skipped: string };

/** Leaves room for the tolerance of a valid trial on top of the counting error. */
const MARGIN_IN_COUNTING_ERRORS = 2;
/** Round factors, largest first, since a larger one has the wider margins. */
const ROUND_FACTORS = Array.from({ length: 24 }, (_, power) => [1 / 2 ** power, 3 / 2 ** (power + 2)]).flat();

export function scaleGroups(groups: readonly ProcessGroup[], factor: number): ProcessGroup[] {
  return groups.map((group) => ({
    ...group,
    bytes: Math.floor(group.bytes * factor),
    steadyBytes: Math.floor(group.steadyBytes * factor),
  }));
}

/**
 * Chooses how each plan of one workload runs on a smaller total. Scaling usage by the ratio of the totals always keeps
 * the kill order. If the processes would then be too small to measure, a larger stand-in factor is used. All formulas
 * share that factor if they can.
 */
export function chooseScaling(
  oom: UnscaledOom,
  siblings: readonly UnscaledOom[],
  capabilities: FixedSizeCapabilities,
): Scaling {
  const exact = capabilities.totalBytes / oom.totalBytes;
  if (!fits(oom, exact, capabilities)) {
    const scaled = formatBytes(totalBytesOf(scaleGroups(oom.groups, exact)));
    const room = `${formatBytes(capabilities.usableBytes)} that is free of the pods' ${formatBytes(capabilities.totalBytes)}`;
    return {
      skipped: `scaled, it uses ${scaled}, which does not fit in the ${room}. Use a cluster with more memory or a worker, or vm`,
    };
  }
  const serves = (one: UnscaledOom, factor: number): boolean =>
    fits(one, factor, capabilities) && isFaithful(one, factor, capabilities);
  const factors = [exact, ...ROUND_FACTORS];
  const factor =
    factors.find((shared) => siblings.every((one) => serves(one, shared))) ?? factors.find((own) => serves(oom, own));
  if (factor) return { method: factor === exact ? "scaled" : "stand-in", factor };
  const error = formatBytes(countingErrorBytes(capabilities.kernel));
  return {
    skipped: `no factor keeps the containers' order, with a margin clear of the kernel's counting error of ${error}. Use a cluster with more memory, or vm`,
  };
}

function fits({ podCount, groups }: UnscaledOom, factor: number, { usableBytes }: FixedSizeCapabilities): boolean {
  return workloadFootprintBytes(podCount, scaleGroups(groups, factor)) <= usableBytes;
}

/**
 * True if the scaled workload has the same ranking and victims as the real one, by more than the kernel's counting
 * error.
 */
function isFaithful(oom: UnscaledOom, factor: number, capabilities: FixedSizeCapabilities): boolean {
  return [oom.groups, oom.statedGroups].every((groups) => keepsOrder({ ...oom, groups }, factor, capabilities));
}

function keepsOrder(oom: UnscaledOom, factor: number, { totalBytes, kernel }: FixedSizeCapabilities): boolean {
  const scaled = scaleGroups(oom.groups, factor);
  if (scaled.some(({ bytes }) => bytes < SMALLEST_PROCESS_BYTES)) return false;

  const real = rankGroups(oom.groups, oom.totalBytes, REFERENCE_KERNEL);
  const smallById = new Map(rankGroups(scaled, totalBytes, kernel).map((entry) => [entry.item.id, entry]));
  const small = real.flatMap(({ item }) => smallById.get(item.id) ?? []);
  if (small.some(({ badness }, index) => badness < (small[index + 1]?.badness ?? badness))) return false;

  const errorBytes = countingErrorBytes(kernel);
  return real.slice(0, oom.deathCount).every((_, position) => {
    const victimCount = (ranked: Ranked<ProcessGroup>[], withinBytes: number): number =>
      findPossibleVictims(ranked.slice(position), idOf, withinBytes).ids.length;
    const realCount = victimCount(real, countingErrorBytes(REFERENCE_KERNEL));
    return [errorBytes, MARGIN_IN_COUNTING_ERRORS * errorBytes].every(
      (withinBytes) => victimCount(small, withinBytes) === realCount,
    );
  });
}
