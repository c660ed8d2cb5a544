import { type Formula, reachableLimit } from "./formula.ts";

export const proposed: Formula = {
  name: "proposed",
  summary: "800 - 400*R/L - 350*log2(1+R)/log2(1+C), as proposed in kubernetes#142230",
  burstable: (input) =>
    800 -
    400 * (input.request / reachableLimit(input)) -
    350 * (Math.log2(1 + input.request) / Math.log2(1 + input.capacity)),
};
