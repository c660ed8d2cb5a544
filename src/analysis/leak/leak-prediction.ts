// What the model says of a leak on one node, and the settings that would protect the node.

import { fastestCaughtRate, hardThresholdToCatch, underPodsLimit } from "../../model/race.ts";
import { protectedUpToBytes, reservationFor, runsOutFirst } from "../../model/reservation.ts";
import { highest, roundDown, roundUp } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";
import { DEFAULT_HARD_BYTES, type KubeletMemory, thresholdsOf } from "../../workload/kubelet-memory.ts";
import { type LeakNode, withReservation } from "./leak-node.ts";

export interface LeakPrediction {
  /** `kubeReserved` and `systemReserved`. */
  reservedBytes: number;
  /** The hard threshold of `memory.available`. */
  evictionThresholdBytes: number;
  /** Null if the memory outside pods is unknown. */
  runsOutFirst: "node" | "pods" | null;
  /** With more than this outside pods, the whole node runs out before the pods' limit. */
  protectedUpToBytes: number;
  /** The kubelet always evicts a leak of up to this rate at the pods' limit. */
  fastestCaughtBytesPerSecond: number;
}

export function predictLeak(node: LeakNode): LeakPrediction {
  const { reservedBytes, thresholds, systemBytes, whySystemIsUncertain } = node;
  const atLeast = runsOutFirst(node, systemBytes ?? 0);
  return {
    reservedBytes,
    evictionThresholdBytes: thresholds.hardBytes,
    runsOutFirst: systemBytes === undefined || (atLeast === "pods" && whySystemIsUncertain) ? null : atLeast,
    protectedUpToBytes: Math.max(0, protectedUpToBytes(node)),
    fastestCaughtBytesPerSecond: fastestCaughtRate(underPodsLimit(thresholds, reservedBytes, systemBytes)),
  };
}

/** A threshold takes memory from pods all the time, so a fix spends no more than this share of the pods' limit on it. */
const LARGEST_THRESHOLD_SHARE = 0.1;
const STEP_BYTES = 16 * MiB;
/** A kubelet that is given any hard threshold drops these defaults. */
const DEFAULT_DISK_THRESHOLDS = {
  "nodefs.available": "10%",
  "nodefs.inodesFree": "5%",
  "imagefs.available": "15%",
  "imagefs.inodesFree": "5%",
};

/** The same node with the smallest reservation that has a margin, and the smallest threshold that catches the rates. */
export function fixedNode(node: LeakNode, systemBytes: number, rates: readonly number[]): LeakNode {
  // A setting that oomlab does not reproduce may depend on the present reservation, so that is never lowered.
  const reservedBytes = Math.max(
    roundUp(reservationFor(node.capacityBytes, systemBytes), STEP_BYTES),
    node.notReproduced.length > 0 ? node.reservedBytes : 0,
  );
  const podsLimitBytes = node.capacityBytes - reservedBytes;
  const catchingBytes = Math.max(
    DEFAULT_HARD_BYTES,
    Math.min(
      roundUp(hardThresholdToCatch(highest(rates)), STEP_BYTES),
      roundDown(LARGEST_THRESHOLD_SHARE * podsLimitBytes, STEP_BYTES),
    ),
  );
  const hardBytes = node.hasFixedThreshold ? node.thresholds.hardBytes : catchingBytes;
  const kubelet: KubeletMemory = {
    ...withReservation(node.kubelet, reservedBytes),
    evictionHard: { ...(node.kubelet.evictionHard ?? DEFAULT_DISK_THRESHOLDS), "memory.available": hardBytes },
  };
  return { ...node, reservedBytes, kubelet, thresholds: thresholdsOf(kubelet, podsLimitBytes) };
}
