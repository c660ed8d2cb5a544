import { formatBytes } from "../../util/quantity.ts";
import { SQUEEZE_ROOM_BYTES, type TrueSizeCapabilities } from "../capabilities.ts";
import type { Skip } from "../plan.ts";

/** What the cluster's own pods and the filler leave of the pods' limit. */
export function roomUnder(podsLimitBytes: number, { sharedKernel }: TrueSizeCapabilities): number {
  return podsLimitBytes - SQUEEZE_ROOM_BYTES - (sharedKernel?.controlPlaneBytes ?? 0);
}

/** Why pods with this footprint cannot run under the pods' limit, beside the cluster's own pods. */
export function whyPodsDoNotFit(
  footprintBytes: number,
  podsLimitBytes: number,
  capabilities: TrueSizeCapabilities,
): Skip | undefined {
  const { sharedKernel, realMemoryBytes } = capabilities;
  const roomBytes = Math.max(
    0,
    Math.min(roomUnder(podsLimitBytes, capabilities), sharedKernel ? realMemoryBytes : Infinity),
  );
  if (footprintBytes <= roomBytes) return undefined;
  const remedy = sharedKernel ? ". Use a cluster with more memory or a worker, or vm" : "";
  return {
    skipped: `with its large processes aliased it still needs ${formatBytes(footprintBytes)}, where ${formatBytes(roomBytes)} is free${remedy}`,
  };
}
