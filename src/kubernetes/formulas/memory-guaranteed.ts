import { cannotBurst, type Formula } from "./formula.ts";
import { legacy } from "./legacy.ts";

/** Worth 5% of the node. A native sidecar inherits it, and with much more one that leaks would outlive all others. */
const REDUCTION = 50;

export const memoryGuaranteed: Formula = {
  name: "memory-guaranteed",
  summary: `legacy, minus ${REDUCTION} for a container whose memory limit equals its request; oomlab's own formula`,
  burstable: (input) => legacy.burstable(input) - (cannotBurst(input) ? REDUCTION : 0),
};
