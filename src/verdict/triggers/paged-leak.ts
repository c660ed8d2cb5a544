// Judges a leak on a node that can hang.

import { podNameOf } from "../../kubernetes/pod.ts";
import { extraWatermarkBytesOf } from "../../model/reservation.ts";
import type { LiveEvidence } from "../../record/evidence.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { highest } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { plural } from "../../util/text.ts";
import { KERNEL_AS_KILLER } from "../judge-kill.ts";
import { observeKill } from "../observe-kill.ts";
import type { CellResult, Judgement, TrialResult } from "../result.ts";
import { findUnrelatedEviction } from "./eviction.ts";
import type { TriggerJudge } from "./trigger.ts";

/** The shortage has reached the daemons once they read this much of their programs again. */
const REREAD_BYTES = 4 * MiB;
/** Until this little is left, the kernel has no need to drop a page that a program uses. */
const AMPLE_BYTES = 384 * MiB;
/** An emulated CPU may hold the leak back by this share of its growth, and by a delay. */
const RATE_TOLERANCE = { share: 0.25, seconds: 2 };
const LONGEST_STALL_SECONDS = 10;
/** How often a kubelet renews its lease. */
const RENEWAL_SECONDS = 10;
const SYSTEM_TOLERANCE_BYTES = 32 * MiB;

export const pagedLeakJudge: TriggerJudge = {
  ...KERNEL_AS_KILLER,
  describeUncertainty: () => "the kernel's counting error",

  judge(plan, evidence) {
    const { live, failure } = evidence;
    const kills = eventsOfTrial(evidence).map((report) => observeKill(plan, evidence, report, plan.mustSurvive));
    const evictions = evidence.evictions.map((eviction) => ({ ...eviction, workingSetBytes: null }));
    const judgement: Judgement = { reason: null, kills, evictions, deaths: [] };
    const hasHung = live?.events.some(({ event }) => event === "not-ready");
    // A hung guest may also fail to answer the questions that follow the trial.
    if ((failure && !hasHung) || !live || plan.trigger.kind !== "paged-leak")
      return { ...judgement, reason: failure ?? "the trial has no timeline" };

    const { leak, bytesPerSecond } = plan.trigger;
    const victims = [
      ...kills.map(({ victim }) => victim.group ?? victim.process),
      ...evictions.map(({ pod }) => (pod === podNameOf(leak) ? leak : pod)),
    ];
    const bystander = victims.find((victim) => victim !== leak);
    const wasShort = hasReachedDaemons(live, kills);
    const reason =
      findEarlyTrouble(live, bytesPerSecond, AMPLE_BYTES + extraWatermarkBytesOf(plan.nodeMemoryBytes)) ??
      findUnrelatedEviction(evictions) ??
      (hasHung && !wasShort ? "the node went NotReady before its daemons were short of memory" : undefined) ??
      (live.hasSettled && victims.length === 0 ? "the leak ended, though nothing killed or evicted it" : undefined) ??
      (live.hasSettled || wasShort || bystander ? undefined : "the leak still grew at the trial's deadline");
    if (reason) return { ...judgement, reason };
    const victim = bystander ?? leak;
    return {
      ...judgement,
      deaths: [{ victim, predicted: [victim], outcome: hasHung || bystander ? "broken" : "met" }],
      shortage: {
        hasReachedDaemons: wasShort,
        rereadBytes: rereadBytesOf(live),
        systemBytes: live.systemBytes ?? 0,
        longestLeaseGapSeconds: live.longestLeaseGapSeconds ?? 0,
      },
    };
  },

  findUndecided({ trigger, node }, valid) {
    if (trigger.kind !== "paged-leak" || !node.paging) return undefined;
    if (valid.some(({ outcome }) => outcome === "broken")) {
      const usedBytes = highest(valid.map(({ shortage }) => shortage?.systemBytes ?? 0));
      return usedBytes > node.paging.systemBytes + SYSTEM_TOLERANCE_BYTES
        ? `the guest's own kernel and daemons use ${formatBytes(usedBytes)}, which is more than the stated ${formatBytes(node.paging.systemBytes)}, so the trial was harsher than the node`
        : undefined;
    }
    const { length } = valid.filter(({ shortage }) => shortage?.hasReachedDaemons);
    const stallSeconds = highest(
      valid.flatMap(({ longestStallSeconds = 0, shortage }) => [
        longestStallSeconds,
        (shortage?.longestLeaseGapSeconds ?? 0) - RENEWAL_SECONDS,
      ]),
    );
    if (length === 0 && stallSeconds > LONGEST_STALL_SECONDS)
      return `the node stayed Ready, but its kubelet stalled for ${Math.round(stallSeconds)} s`;
    return length > 0
      ? `the node stayed Ready, but its daemons ran short of memory in ${length} of ${plural(valid.length, "trial")}. A slower disk may hang the node. So may a slower leak, since the shortage then lasts longer`
      : trigger.doubt;
  },
};

function rereadBytesOf({ samples }: LiveEvidence): number {
  return highest([0, ...samples.map(({ rereadBytes = 0 }) => rereadBytes)]);
}

function hasReachedDaemons(live: LiveEvidence, kills: Judgement["kills"]): boolean {
  return rereadBytesOf(live) >= REREAD_BYTES || kills.some(({ mechanism }) => mechanism === "node");
}

/** While memory is ample, the leak must keep its rate and the guest must answer. */
function findEarlyTrouble(
  { samples, events }: LiveEvidence,
  bytesPerSecond: number,
  ampleBytes: number,
): string | undefined {
  const evictedSeconds = events.find(({ event }) => event === "eviction")?.seconds ?? Infinity;
  const count = samples.findIndex(
    ({ seconds, roomBytes, nodeRoomBytes = 0, leakBytes }) =>
      roomBytes < AMPLE_BYTES || nodeRoomBytes < ampleBytes || !leakBytes || seconds >= evictedSeconds,
  );
  const calm = samples.slice(0, count < 0 ? undefined : count);
  const [first, last] = [calm[0], calm.at(-1)];
  if (!first || !last) return undefined;
  if (calm.some(({ seconds }, index) => seconds - (calm[index - 1]?.seconds ?? 0) > LONGEST_STALL_SECONDS))
    return "the guest stalled before it ran short of memory";
  const seconds = last.seconds - first.seconds;
  const bytes = (last.leakBytes ?? 0) - (first.leakBytes ?? 0);
  return bytes < bytesPerSecond * ((1 - RATE_TOLERANCE.share) * seconds - RATE_TOLERANCE.seconds)
    ? `the leak grew by ${formatBytes(bytes)} in ${Math.round(seconds)} s, not by the planned ${formatBytes(bytesPerSecond * seconds)}`
    : undefined;
}

/** Emulation slows the CPU and not the kubelet's timers, so it could invent a hang. A hang counts only if its control stayed Ready. */
export function besideControl(cell: CellResult, all: readonly CellResult[]): CellResult {
  const { trigger } = cell.plan ?? {};
  // An invalid trial is run again, which must not hide a node that went NotReady.
  if (cell.verdict === "held" && cell.trials.some(({ nodeStayedReady }) => nodeStayedReady === false))
    return { ...cell, verdict: "inconclusive", reason: "the rule was met, but the node went NotReady in a trial" };
  const validOf = (one?: CellResult): TrialResult[] => one?.trials.filter(({ valid }) => valid) ?? [];
  const hangs = validOf(cell).filter(({ nodeStayedReady }) => !nodeStayedReady);
  if (trigger?.kind !== "paged-leak" || cell.verdict !== "violated" || hangs.length === 0) return cell;
  const reason = `the node went NotReady in ${hangs.length} of ${plural(validOf(cell).length, "valid trial")}`;
  if (trigger.control === undefined) return { ...cell, reason };
  const control = all.find(
    ({ workload, nodeMemoryBytes }) => workload === trigger.control && nodeMemoryBytes === cell.nodeMemoryBytes,
  );
  const isCounted =
    validOf(control).length > 0 && control?.trials.every(({ nodeStayedReady }) => nodeStayedReady !== false);
  if (isCounted) return { ...cell, reason: `${reason}, and a second test node with an ample reservation stayed Ready` };
  return validOf(cell).some(({ outcome, nodeStayedReady }) => outcome === "broken" && nodeStayedReady)
    ? cell
    : {
        ...cell,
        verdict: "inconclusive",
        reason: `${reason}, but the same node with an ample reservation was not seen to stay Ready. This machine may be too busy`,
      };
}
