import { freemem } from "node:os";

/** What the host can give without swapping, within any cgroup limit on this process. */
export function availableHostBytes(): number {
  return Math.min(freemem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}
