import type { PodStanding } from "../../model/eviction.ts";
import type { Plan } from "../../model/plan.ts";
import { describeMechanism } from "../../verdict/domain.ts";
import type { CellResult, ObservedKill, TrialResult } from "../../verdict/result.ts";
import { evictionTable } from "../eviction-table.ts";
import type { ReportInput } from "../report-input.ts";
import { validTrials } from "../summary/cell-facts.ts";
import { explainChoice } from "../why.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { pointsChart } from "./points-chart.ts";

/** The trial that decided the verdict, and the first that surprised the model if that one did not. */
export function chooseTrials(cell: CellResult): TrialResult[] {
  const valid = validTrials(cell);
  const deciding = valid.find(({ outcome }) => outcome === "broken") ?? valid.find(({ outcome }) => outcome !== "met");
  const shown = deciding ?? valid.find(({ modelAgrees }) => !modelAgrees) ?? valid[0];
  const surprise = shown?.modelAgrees ? valid.find(({ modelAgrees }) => !modelAgrees) : undefined;
  return [shown, surprise].filter((trial) => trial !== undefined);
}

export function observations(plan: Plan, trial: TrialResult): Content {
  if (plan.trigger.kind === "eviction") return evictions(plan.trigger.standings, trial);
  return trial.kills.map((kill, index) =>
    index === 0
      ? death(plan, kill)
      : html`<details><summary>Death ${index + 1}: ${nameVictim(kill)}</summary>${death(plan, kill)}</details>`,
  );
}

export function rawReport(trial: TrialResult, { kernelLogs }: ReportInput): Content {
  const log = kernelLogs.get(trial);
  if (!log?.trim()) return false;
  return html`<details class="raw"><summary>Raw kernel log <small>${trial.kernelLog}</small></summary><pre tabindex="0">${log}</pre></details>`;
}

function nameVictim({ victim }: ObservedKill): string {
  return victim.group ?? `${victim.process} (outside the workload)`;
}

function death(plan: Plan, kill: ObservedKill): Markup {
  return html`<p>The kernel killed <b>${nameVictim(kill)}</b>${kill.mechanism && `, ${describeMechanism(kill.mechanism)}`}.
    ${explainChoice(kill)}</p>
    ${pointsChart(kill, plan)}
    <p class="quoted">${kill.killedLine}</p>`;
}

function evictions(standings: readonly PodStanding[], trial: TrialResult): Markup {
  return html`<p>The kubelet evicted these pods, and the kernel killed nothing. The sizes are the scaled ones.</p>
    <pre tabindex="0">${evictionTable(standings, trial, (text) => text).join("\n")}</pre>
    ${trial.evictions.map(({ pod, message }) => html`<p class="quoted">${pod}: ${message.trim()}</p>`)}`;
}
