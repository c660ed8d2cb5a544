import { requestSideOf } from "../../kubernetes/inversion.ts";
import type { QosClass } from "../../kubernetes/qos.ts";
import { nodeOwnBytes, workloadFootprintBytes } from "../../plan/capabilities.ts";
import { sum } from "../../util/numbers.ts";
import { MiB } from "../../util/quantity.ts";

/** The only container of a pod. Its processes share its usage equally. */
export interface SampleContainer {
  qos: QosClass;
  /** Zero for BestEffort. */
  requestBytes: number;
  limitBytes: number | null;
  usageBytes: number;
  processes: number;
}

/** A workload cut down to what decides the first kill, so that many can be judged quickly. Sizes are whole MiB. */
export interface Sample {
  nodeMemoryBytes: number;
  containers: SampleContainer[];
}

export const CONTAINER_NAME = "app";
/** A pod is Guaranteed only if its CPU request also equals its CPU limit. */
export const GUARANTEED_MILLICORES = 100;
export const SMALLEST_SAMPLE_PROCESS_BYTES = 4 * MiB;

export function isWithinRequest(container: SampleContainer): boolean {
  return requestSideOf(container) === "within";
}

/** Both the requests and the usage must fit beside what the node itself takes. */
export function fitsNode({ nodeMemoryBytes, containers }: Sample): boolean {
  const roomBytes =
    nodeMemoryBytes - nodeOwnBytes(containers.length, true) - workloadFootprintBytes(containers.length, []);
  return (
    sum(containers.map(({ requestBytes }) => requestBytes)) <= roomBytes &&
    sum(containers.map(({ usageBytes }) => usageBytes)) <= roomBytes
  );
}
