import { MiB } from "../../util/quantity.ts";
import { cannotBurst, type Formula } from "./formula.ts";
import { bitLength } from "./integers.ts";
import { legacy } from "./legacy.ts";

const SMALLEST_STEP_BYTES = 64 * MiB;

export const tieBreak: Formula = {
  name: "tie-break",
  summary:
    "legacy, minus a few units for a larger request and for a limit that equals the request; not known to be upstream",
  burstable: (input) => {
    const { request, capacity } = input;
    const mostDoublings = doublings(Math.floor(capacity / 1000));
    return (
      legacy.burstable(input) -
      Math.min(doublings(request), mostDoublings) -
      (cannotBurst(input) ? mostDoublings + 1 : 0)
    );
  },
};

function doublings(bytes: number): number {
  return Math.max(0, bitLength(bytes / SMALLEST_STEP_BYTES) - 1);
}
