import { describeFlips } from "../model/flip.ts";
import { describeMethod } from "../model/method.ts";
import { type Cell, isPlanned, KUBELET_FORMULA, type Plan } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import { formatTable, type Paint, plural } from "./text.ts";

export interface DryRun {
  cells: Cell[];
  nodes: number;
  hostMemoryBytes: number;
  estimatedSeconds: number;
}

export function renderDryRun({ cells, nodes, hostMemoryBytes, estimatedSeconds }: DryRun, paint: Paint): string {
  const [title = "", ...rows] = formatTable(
    ["workload", "formula", "cluster", "node", "method", "predicted victim"].map((name) => ({ title: name })),
    cells.map((cell) => [
      cell.workload,
      cell.formula,
      cell.cluster,
      formatBytes(cell.nodeMemoryBytes),
      ...(isPlanned(cell) ? [describeMethod(cell), describePrediction(cell)] : ["skipped", cell.skipped]),
    ]),
  );
  const cost = `${plural(nodes, "node")}, up to ${formatBytes(hostMemoryBytes)} of host memory, about ${plural(Math.ceil(estimatedSeconds / 60), "minute")}`;
  return [paint(title, "dim"), ...rows, "", `Nothing was run. This would take ${cost}.`, ""].join("\n");
}

function describePrediction({ formula, deaths, flips = [] }: Plan): string {
  if (formula === KUBELET_FORMULA) return "known once the kubelet has given its scores";
  const victims = deaths.map(({ leaders }) => leaders.join(" or ")).join(", then ");
  return flips.length > 0 ? `${victims}; no verdict, since ${describeFlips(flips)}` : victims;
}
