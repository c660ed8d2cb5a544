import { cannotBurst, type Formula } from "./formula.ts";
import { legacy } from "./legacy.ts";

/**
 * This is worth 5% of the node. A native sidecar inherits the reduction. With a much larger one, a leaking sidecar
 * would outlive all other containers.
 */
const REDUCTION = 50;

export const memoryGuaranteed: Formula = {
  name: "memory-guaranteed",
  summary: `legacy, minus ${REDUCTION} for a container whose memory limit equals its request; oomlab's own formula`,
  burstable: (input) => legacy.burstable(input) - (cannotBurst(input) ? REDUCTION : 0),
};
