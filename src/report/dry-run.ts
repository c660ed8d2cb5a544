import { describeFlips } from "../plan/flip.ts";
import { describeMethod } from "../plan/method.ts";
import { describeSoftware } from "../plan/node-config.ts";
import { isPlanned, type LiveTrigger, type Plan } from "../plan/plan.ts";
import { scoreSourceKindOf } from "../plan/score-source.ts";
import { chanceOf } from "../plan/triggers/race-verdict.ts";
import type { DryRun } from "../run/dry-run.ts";
import { formatBytes } from "../util/quantity.ts";
import { plural } from "../util/text.ts";
import { formatTable, type Paint } from "./text.ts";

const MINUTE_SECONDS = 60;

export function renderDryRun({ cells, nodes, hostMemoryBytes, estimatedSeconds }: DryRun, paint: Paint): string {
  const [title = "", ...rows] = formatTable(
    ["workload", "formula", "cluster", "node", "method", "predicted victim"].map((name) => ({ title: name })),
    cells.map((cell) => [
      cell.workload,
      cell.formula,
      cell.cluster,
      [formatBytes(cell.nodeMemoryBytes), describeSoftware(cell)].filter(Boolean).join(", "),
      ...(isPlanned(cell) ? [describeMethod(cell), describePrediction(cell)] : ["skipped", cell.skipped]),
    ]),
  );
  const cost = `${plural(nodes, "node")}, up to ${formatBytes(hostMemoryBytes)} of host memory, about ${describeDuration(estimatedSeconds)}`;
  return [paint(title, "dim"), ...rows, "", `Nothing was run. This would take ${cost}.`, ""].join("\n");
}

function describeDuration(seconds: number): string {
  return seconds < 2 * MINUTE_SECONDS
    ? plural(seconds, "second")
    : plural(Math.round(seconds / MINUTE_SECONDS), "minute");
}

function describePrediction({ formula, deaths, flips, trigger }: Plan): string {
  if (scoreSourceKindOf({ formula }) === "kubelet") return "known once the kubelet has set oom_score_adj";
  if (trigger.kind === "live") return describeLivePrediction(trigger);
  const victims = deaths.map(({ predictedVictims }) => predictedVictims.join(" or ")).join(", then ");
  return flips.length > 0 ? `${victims}; no verdict, since ${describeFlips(flips)}` : victims;
}

function describeLivePrediction(trigger: LiveTrigger): string {
  const victims = trigger.outcomes
    .filter(({ isPossible }) => isPossible)
    .map(({ killer, firstVictims }) => {
      const condition = ` if the ${killer} wins the race (${Math.round(100 * chanceOf(trigger, killer))}%)`;
      return `${firstVictims.join(" or ")}${trigger.race ? condition : ""}`;
    })
    .join(", or ");
  return trigger.doubt ? `${victims}; no verdict, since ${trigger.doubt}` : victims;
}
