// What a leak exhausts first: the pods' cgroup, which spares the node's daemons, or the whole node, which may hang it.

import { GiB, KiB, MiB } from "../util/quantity.ts";

/** With transparent huge pages, khugepaged raises `min_free_kbytes` to this on a machine with three zones. */
const HUGE_PAGE_MIN_FREE_BYTES = 66 * MiB;
const LARGEST_MIN_FREE_BYTES = 256 * MiB;
/** The usual size of the DMA32 zone, and the default `lowmem_reserve_ratio` by which the kernel shields that zone. */
const LOW_ZONE = { bytes: 3 * GiB, reserveRatio: 256 };

/** The default `vm.min_free_kbytes` of a machine of this size, in bytes. */
export function minFreeBytesOf(capacityBytes: number): number {
  const bySize = Math.min(LARGEST_MIN_FREE_BYTES, Math.floor(4 * Math.sqrt(capacityBytes / KiB)) * KiB);
  return Math.max(bySize, Math.min(HUGE_PAGE_MIN_FREE_BYTES, Math.floor(capacityBytes / 20 / KiB) * KiB));
}

/** What the kernel keeps free in the DMA32 zone for devices, on a machine of this size. */
export function lowZoneReserveBytesOf(capacityBytes: number): number {
  const bytes = Math.min(LOW_ZONE.bytes, Math.max(0, capacityBytes - LOW_ZONE.bytes) / LOW_ZONE.reserveRatio);
  return Math.floor(bytes / MiB) * MiB;
}

/** The memory that no process can have, though the kubelet counts it as available. */
export function keptFreeBytesOf(capacityBytes: number): number {
  return minFreeBytesOf(capacityBytes) + lowZoneReserveBytesOf(capacityBytes);
}

export interface Reservation {
  capacityBytes: number;
  /** `kubeReserved` and `systemReserved`. The pods' cgroup is limited to the rest. */
  reservedBytes: number;
}

/** The most that may be used outside pods while the pods' limit still comes first. It is negative if the node always runs out first. */
export function protectedUpToBytes({ capacityBytes, reservedBytes }: Reservation): number {
  return reservedBytes - keptFreeBytesOf(capacityBytes);
}

export function runsOutFirst(node: Reservation, systemBytes: number): "node" | "pods" {
  return systemBytes > protectedUpToBytes(node) ? "node" : "pods";
}

/** A margin for the page cache that the daemons need, and for the system to grow. */
const MARGIN = { leastBytes: 256 * MiB, share: 0.25 };

/**
 * kswapd drops programs' pages until the high watermark is free, which is 0.2% of the memory above the minimum.
 * This is how much further that is than on a small node, where the gap is half of the minimum.
 */
export function extraWatermarkBytesOf(capacityBytes: number): number {
  return Math.max(0, Math.ceil(capacityBytes / 500 - minFreeBytesOf(capacityBytes) / 2));
}

/** The smallest reservation with which the pods' limit comes well before the node runs out. */
export function reservationFor(capacityBytes: number, systemBytes: number): number {
  const marginBytes = Math.max(MARGIN.leastBytes, Math.ceil(MARGIN.share * systemBytes));
  return systemBytes + keptFreeBytesOf(capacityBytes) + extraWatermarkBytesOf(capacityBytes) + marginBytes;
}
