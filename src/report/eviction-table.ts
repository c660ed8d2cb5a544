import { type EvictablePod, evictionOrder } from "../kubernetes/eviction.ts";
import { formatBytes } from "../util/quantity.ts";
import type { TrialResult } from "../verdict/result.ts";
import { formatTable, type Paint } from "./text.ts";

/** The evicted pods, as the kubelet measured them. */
export function evictionTable(
  evictablePods: readonly EvictablePod[],
  { evictions }: TrialResult,
  paint: Paint,
): string[] {
  const predicted = evictionOrder(evictablePods);
  const columns = [
    { title: "pod" },
    ...["priority", "request", "working set", "evicted", "predicted"].map((title) => ({ title, alignRight: true })),
  ];
  const rows = evictions.map(({ pod, workingSetBytes }, index) => {
    const { priority = 0, requestBytes = 0 } = evictablePods.find((evictable) => evictable.pod === pod) ?? {};
    return [
      pod,
      String(priority),
      formatBytes(requestBytes),
      formatBytes(workingSetBytes ?? 0),
      String(index + 1),
      String(predicted.indexOf(pod) + 1),
    ];
  });
  const [title = "", ...lines] = formatTable(columns, rows);
  return [paint(title, "dim"), ...lines];
}
