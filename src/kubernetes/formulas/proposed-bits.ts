import { type Formula, reachableLimit } from "./formula.ts";
import { bitLength, truncatedShare } from "./integers.ts";

export const proposedBits: Formula = {
  name: "proposed-bits",
  summary: "800 - 400*R/L - 350*len64(R)/len64(C) in integers, one reading of the proposal's bits.Len64 hint",
  burstable: (input) =>
    800 -
    truncatedShare(400, input.request, reachableLimit(input)) -
    truncatedShare(350, bitLength(input.request), bitLength(input.capacity)),
};
