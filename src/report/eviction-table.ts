import { evictionOrder, type PodStanding } from "../model/eviction.ts";
import { formatBytes } from "../model/quantity.ts";
import type { TrialResult } from "../verdict/result.ts";
import { formatTable, type Paint } from "./text.ts";

/** The evicted pods at their scaled sizes, as the kubelet measured them. */
export function evictionTable(standings: readonly PodStanding[], { evictions }: TrialResult, paint: Paint): string[] {
  const predicted = evictionOrder(standings);
  const columns = [
    { title: "pod" },
    ...["priority", "request", "working set", "evicted", "predicted"].map((title) => ({ title, alignRight: true })),
  ];
  const rows = evictions.map(({ pod, workingSetBytes }, index) => {
    const { priority = 0, requestBytes = 0 } = standings.find((standing) => standing.pod === pod) ?? {};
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
