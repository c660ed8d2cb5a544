import { sum } from "../numbers.ts";
import type { QosClass } from "../qos.ts";
import { MiB } from "../quantity.ts";
import { NODE_BASE_BYTES, workloadFootprintBytes } from "../testbed.ts";

/** The only container of a pod. Its processes share its usage equally. */
export interface SketchedContainer {
  qos: QosClass;
  /** Zero for BestEffort. */
  requestBytes: number;
  limitBytes: number | null;
  usageBytes: number;
  processes: number;
}

/** A workload cut down to what decides the first kill, so that many can be judged quickly. Sizes are whole MiB. */
export interface Sketch {
  nodeMemoryBytes: number;
  containers: SketchedContainer[];
}

export const SMALLEST_SKETCHED_PROCESS_BYTES = 4 * MiB;

export function isWithinRequest({ usageBytes, requestBytes }: SketchedContainer): boolean {
  return usageBytes <= requestBytes;
}

/** Both the requests and the usage must fit beside what the node itself takes. */
export function fitsNode({ nodeMemoryBytes, containers }: Sketch): boolean {
  const roomBytes = nodeMemoryBytes - NODE_BASE_BYTES - workloadFootprintBytes(containers.length, []);
  return (
    sum(containers.map(({ requestBytes }) => requestBytes)) <= roomBytes &&
    sum(containers.map(({ usageBytes }) => usageBytes)) <= roomBytes
  );
}
