import type { Formula } from "./formula.ts";

export const legacy: Formula = {
  name: "legacy",
  summary: "1000 - 1000*R/C in integers, as the kubelet computes it today",
  // 1000*R outgrows a double's integers at 8 TiB, and BigInt division truncates as Go's does.
  burstable: ({ request, capacity }) => 1000 - Number((1000n * BigInt(request)) / BigInt(capacity)),
};
