// Whether the report of a node-wide OOM proves that more memory was used outside pods than the Node reserves.

import type { Task } from "../../kernel/log/oom-event.ts";
import { GUARANTEED_ADJ, PAUSE_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { highest, sum } from "../../util/numbers.ts";
import { leakCommand } from "../audit/commands.ts";
import type { Incident } from "./incident.ts";

export interface ReservationExceeded {
  node: string;
  /** The Node's capacity, less its allocatable memory, its huge pages and the default hard eviction threshold. */
  reservedBytes: number;
  /** A lower bound of the memory outside pods. It has the huge pages, and none of the kernel's own memory. */
  leastSystemBytes: number;
  hugePageBytes: number;
  leakCommand: string;
}

/** A report whose RAM differs from the Node's capacity by more than this share is from another machine. */
const CAPACITY_TOLERANCE = 0.02;
/** The lowest value that any release of the kubelet gives a Burstable container. */
const LOWEST_BURSTABLE_ADJ_EVER = 2;

export function findReservationExceeded(incident: Incident): ReservationExceeded | null {
  const { event, place, reservation } = incident;
  if (place !== "node" || event.isForced || !reservation || !event.ramPages || !event.pageSize) return null;
  const { node, capacityBytes, reservedBytes, manifests } = reservation;
  if (Math.abs(event.ramPages * event.pageSize - capacityBytes) > CAPACITY_TOLERANCE * capacityBytes) return null;
  const hugePageBytes = event.memoryUse.hugePagesBytes ?? 0;
  const systemBytes = hugePageBytes + leastBytesOfDaemons(incident);
  if (systemBytes <= reservedBytes) return null;
  return {
    node,
    reservedBytes,
    leastSystemBytes: systemBytes,
    hugePageBytes,
    leakCommand: leakCommand(
      { ...reservation, systemBytes: Math.max(0, systemBytes - reservation.hugePageBytes) },
      manifests,
    ),
  };
}

/**
 * Processes share pages, so the sum of the daemons' resident sizes proves nothing. Two figures do: the largest daemon
 * alone, and in a complete table the anonymous memory that the pods' processes cannot account for.
 */
function leastBytesOfDaemons(incident: Incident): number {
  const { tasks, tableIsComplete, memoryUse } = incident.event;
  const sizesOf = (some: readonly Task[]): number[] => some.map(({ residentBytes }) => residentBytes ?? 0);
  const daemons = sizesOf(tasks.filter((task) => !mayBeInPod(task, incident)));
  const podsBytes = sum(sizesOf(tasks)) - sum(daemons);
  const unexplainedBytes = tableIsComplete ? (memoryUse.anonymousBytes ?? 0) - podsBytes : 0;
  return highest([0, ...daemons, Math.min(sum(daemons), unexplainedBytes)]);
}

/** The report gives only the victim's cgroup. Other processes are told apart by their `oom_score_adj`. */
function mayBeInPod({ pid, name, oomScoreAdj }: Task, { event, victim }: Incident): boolean {
  if (pid === event.victim.pid && event.victimCgroup !== null) return victim.podUid !== null;
  // A pod's process can set its own value. kube-proxy does, and the victim shows whether its pod did.
  if (name === "kube-proxy" || (victim.podUid !== null && oomScoreAdj === victim.oomScoreAdj)) return true;
  return oomScoreAdj >= LOWEST_BURSTABLE_ADJ_EVER || oomScoreAdj === GUARANTEED_ADJ || oomScoreAdj === PAUSE_ADJ;
}
