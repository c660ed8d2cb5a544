import { describeDomain } from "../../kernel/oom-domain.ts";
import type { EvictablePod } from "../../kubernetes/eviction.ts";
import { evictablePodsOf, type Plan } from "../../plan/plan.ts";
import type { ReportInput } from "../../run/judge-folders.ts";
import type { CellResult, ObservedKill, TrialResult } from "../../verdict/result.ts";
import { evictionTable } from "../eviction-table.ts";
import { validTrials } from "../summary/cell-facts.ts";
import { explainChoice, explainOtherDeaths } from "../why.ts";
import { badnessChart } from "./badness-chart.ts";
import { linkToFile } from "./links.ts";
import { liveTimeline } from "./live-timeline.ts";
import { type Content, html, type Markup } from "./markup.ts";

/** The trial that decided the verdict, the first that surprised the model, and the first in which the other killer won a race. */
export function chooseTrials(cell: CellResult): TrialResult[] {
  const valid = validTrials(cell);
  const deciding = valid.find(({ outcome }) => outcome === "broken") ?? valid.find(({ outcome }) => outcome !== "met");
  const shown = deciding ?? valid.find(({ modelAgrees }) => !modelAgrees) ?? valid[0];
  const surprise = shown?.modelAgrees ? valid.find(({ modelAgrees }) => !modelAgrees) : undefined;
  const otherKiller = valid.find(({ killer }) => killer !== shown?.killer);
  return [...new Set([shown, surprise, otherKiller])].filter((trial) => trial !== undefined);
}

export function observations(plan: Plan, trial: TrialResult): Content {
  if (plan.trigger.kind === "live" || plan.trigger.kind === "paged-leak")
    return [
      liveTimeline(plan, trial),
      trial.kills.map((kill, index) => {
        const seconds = trial.timeline.find(({ killIndex }) => killIndex === index)?.seconds;
        return html`<details class="kill"${index === 0 && " open"}><summary>Kill ${index + 1}${typeof seconds === "number" && `, at ${seconds.toFixed(1)} s`}: ${nameVictim(kill)}</summary>${death(plan, kill)}</details>`;
      }),
      evictionMessages(trial),
    ];
  if (trial.killer === "kubelet") return evictions(evictablePodsOf(plan), trial);
  return trial.kills.map((kill, index) =>
    index === 0
      ? death(plan, kill)
      : html`<details><summary>Death ${index + 1}: ${nameVictim(kill)}</summary>${death(plan, kill)}</details>`,
  );
}

export function rawReport(trial: TrialResult, { kernelLogs }: ReportInput, isIncluded: boolean): Content {
  const log = kernelLogs.get(trial);
  if (!log?.trim()) return false;
  if (!isIncluded) return html`<p class="raw"><a href="${linkToFile(trial.kernelLog)}">Raw kernel log</a></p>`;
  return html`<details class="raw"><summary>Raw kernel log <small>${trial.kernelLog}</small></summary><pre tabindex="0">${log}</pre></details>`;
}

function nameVictim({ victim }: ObservedKill): string {
  return victim.group ?? `${victim.process} (outside the workload)`;
}

function death(plan: Plan, kill: ObservedKill): Markup {
  return html`<p>The kernel killed <b>${nameVictim(kill)}</b>${kill.mechanism && `, ${describeDomain(kill.mechanism)}`}.
    ${explainChoice(kill)} ${explainOtherDeaths(plan, kill)}</p>
    ${kill.processes.length > 0 && badnessChart(kill, plan)}
    <p class="quoted">${kill.killedLine}</p>`;
}

function evictions(evictablePods: readonly EvictablePod[], trial: TrialResult): Markup {
  return html`<p>The kubelet evicted these pods, and the kernel killed nothing.</p>
    <pre tabindex="0">${evictionTable(evictablePods, trial, (text) => text).join("\n")}</pre>
    ${evictionMessages(trial)}`;
}

function evictionMessages(trial: TrialResult): Content {
  return trial.evictions.map(({ pod, message }) => html`<p class="quoted">${pod}: ${message.trim()}</p>`);
}
