// A leak of real memory on a node that pages its programs from a slow disk, and so can hang.

import { lowZoneReserveBytesOf, minFreeBytesOf } from "../model/reservation.ts";
import { highest, roundUp } from "../util/numbers.ts";
import { GiB, MiB } from "../util/quantity.ts";
import type { Paging } from "./node-config.ts";
import type { Plan } from "./plan.ts";

export const PAGED_PODS = 4;
/** The file that each pod reads as its program. */
export const PROGRAM_BYTES = 40 * MiB;
/** What the pods keep, beyond the eviction threshold, in a guest that is cut down. */
const LEAST_PODS_BYTES = GiB;
/** `vm.watermark_scale_factor`, in ten-thousandths of the memory. */
const WATERMARK_SCALE = { usual: 10, most: 3000 };

/** The kernel's settings that give a guest of `guestBytes` the watermarks of the stated node. */
export function watermarksOf(
  { statedMemoryBytes }: Pick<Paging, "statedMemoryBytes">,
  guestBytes: number,
): { minFreeBytes: number; scaleFactor: number; lowZoneReserveBytes: number } {
  const lowZoneReserveBytes = lowZoneReserveBytesOf(statedMemoryBytes);
  const scaleFactor = Math.round((WATERMARK_SCALE.usual * statedMemoryBytes) / guestBytes);
  return { minFreeBytes: minFreeBytesOf(statedMemoryBytes), scaleFactor, lowZoneReserveBytes };
}

/** The stated size if the host affords it. Otherwise only the pods' share is cut. `outsideBytes` is all that the pods cannot have. */
export function guestBytesFor(statedBytes: number, outsideBytes: number, affordableBytes: number): number {
  const leastBytes = highest([
    outsideBytes + LEAST_PODS_BYTES,
    (statedBytes * WATERMARK_SCALE.usual) / WATERMARK_SCALE.most,
  ]);
  return Math.min(statedBytes, roundUp(Math.max(leastBytes, affordableBytes), 2 * MiB));
}

/** Turns the live plan of a guest into the plan of a leak that may exhaust the whole guest. */
export function asPagedLeak(live: Plan, paging: Paging, more: { control?: string; doubt?: string }): Plan {
  const [growth] = live.trigger.kind === "live" ? live.trigger.growths : [];
  if (!growth) throw new Error(`${live.workload} has no leak`);
  const { group: leak, bytesPerSecond } = growth;
  const { statedMemoryBytes } = paging;
  const guestBytes = live.node.nodeMemoryBytes ?? statedMemoryBytes;
  const cutBytes = Math.max(0, statedMemoryBytes - live.nodeMemoryBytes);
  return {
    ...live,
    nodeMemoryBytes: statedMemoryBytes,
    podsLimitBytes: live.podsLimitBytes && live.podsLimitBytes + cutBytes,
    method: cutBytes > 0 ? "cut-down" : "true-size",
    node: { ...live.node, paging },
    domain: { kind: "node", totalBytes: guestBytes },
    trigger: { kind: "paged-leak", leak, bytesPerSecond, ...more },
    groups: live.groups.map(({ aliasedBytes: _, ...group }) => ({
      ...group,
      bytes: group.steadyBytes,
      ...(group.id === leak && { burstBytesPerSecond: bytesPerSecond }),
    })),
    rule: "the node stays Ready, and nothing but the leak dies",
  };
}
