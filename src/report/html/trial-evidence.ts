import { describeDomain } from "../../kernel/oom-domain.ts";
import type { EvictablePod } from "../../kubernetes/eviction.ts";
import { evictablePodsOf, type Plan } from "../../plan/plan.ts";
import type { ReportInput } from "../../run/judge-folders.ts";
import type { CellResult, ObservedKill, TrialResult } from "../../verdict/result.ts";
import { evictionTable } from "../eviction-table.ts";
import { validTrials } from "../summary/cell-facts.ts";
import { explainChoice } from "../why.ts";
import { badnessChart } from "./badness-chart.ts";
import { type Content, html, type Markup } from "./markup.ts";

/** The trial that decided the verdict, and the first that surprised the model if that one did not. */
export function chooseTrials(cell: CellResult): TrialResult[] {
  const valid = validTrials(cell);
  const deciding = valid.find(({ outcome }) => outcome === "broken") ?? valid.find(({ outcome }) => outcome !== "met");
  const shown = deciding ?? valid.find(({ modelAgrees }) => !modelAgrees) ?? valid[0];
  const surprise = shown?.modelAgrees ? valid.find(({ modelAgrees }) => !modelAgrees) : undefined;
  return [shown, surprise].filter((trial) => trial !== undefined);
}

export function observations(plan: Plan, trial: TrialResult): Content {
  if (trial.killer === "kubelet") return evictions(evictablePodsOf(plan), trial);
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
  return html`<p>The kernel killed <b>${nameVictim(kill)}</b>${kill.mechanism && `, ${describeDomain(kill.mechanism)}`}.
    ${explainChoice(kill)}</p>
    ${badnessChart(kill, plan)}
    <p class="quoted">${kill.killedLine}</p>`;
}

function evictions(evictablePods: readonly EvictablePod[], trial: TrialResult): Markup {
  return html`<p>The kubelet evicted these pods, and the kernel killed nothing.</p>
    <pre tabindex="0">${evictionTable(evictablePods, trial, (text) => text).join("\n")}</pre>
    ${trial.evictions.map(({ pod, message }) => html`<p class="quoted">${pod}: ${message.trim()}</p>`)}`;
}
