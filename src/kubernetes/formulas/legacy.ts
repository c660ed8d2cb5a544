import type { Formula } from "./formula.ts";
import { truncatedShare } from "./integers.ts";

export const legacy: Formula = {
  name: "legacy",
  summary: "1000 - 1000*R/C in integers, as the kubelet computes it today",
  burstable: ({ request, capacity }) => 1000 - truncatedShare(1000, request, capacity),
};
