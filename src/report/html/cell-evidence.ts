import { nameCell } from "../../plan/cell-key.ts";
import { describeMethod } from "../../plan/method.ts";
import { describeSoftware } from "../../plan/node-config.ts";
import type { Plan } from "../../plan/plan.ts";
import { scoreSourceKindOf } from "../../plan/score-source.ts";
import type { ReportInput } from "../../run/judge-folders.ts";
import { formatBytes } from "../../util/quantity.ts";
import { isChangeOf } from "../../verdict/baseline.ts";
import type { CellResult, TrialResult } from "../../verdict/result.ts";
import { describeKills } from "../cell-section.ts";
import { describeAgreement, describeAssumptions, describeFirstKillers, describeMargin } from "../summary/cell-facts.ts";
import { cellAt, type GridRow } from "../summary/grid.ts";
import { describeChange, METHOD_NOTES } from "../summary/overview.ts";
import { anchorOf, linkTo, verdictLabel } from "./links.ts";
import { liveSettings, racePrediction } from "./live-plan.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { chooseTrials, observations, rawReport } from "./trial-evidence.ts";

export function cellEvidence(cell: CellResult, row: GridRow, input: ReportInput): Markup {
  const { plan, verdict, reason, disagreements, sharedWith, trials } = cell;
  const source =
    sharedWith === undefined ? undefined : cellAt(row, { formula: sharedWith, software: describeSoftware(cell) });
  const raw = (trial: TrialResult): Content => !source && rawReport(trial, input);
  const change = input.changes?.find((one) => isChangeOf(cell, one));
  const invalid = trials.flatMap((trial, index) =>
    trial.valid ? [] : html`<li>Trial ${index + 1}: <span class="reason">${trial.reason}</span>${raw(trial)}</li>`,
  );
  return html`<section class="cell" id="${anchorOf(cell)}">
    <h3>${nameCell(cell)}</h3>
    <p>${verdictLabel(verdict)}: ${reason}</p>
    ${disagreements.map((text) => html`<p class="notice alarm"><b>⚠ The model is wrong here:</b> ${text}</p>`)}
    ${change && html`<p class="notice alarm"><b>⚠ Differs from the baseline:</b> ${describeChange(change)}</p>`}
    ${
      plan && [
        facts(cell, plan, source),
        statedContainers(plan),
        plan.trigger.kind === "live" && racePrediction(plan.trigger, hasPredictedVictims(cell)),
        chooseTrials(cell).map(
          (trial) =>
            html`<h4>Observed in trial ${trials.indexOf(trial) + 1} of ${trials.length}</h4>${observations(plan, trial)}${raw(trial)}`,
        ),
      ]
    }
    ${invalid.length > 0 && html`<h4>Invalid trials, which count for nothing</h4><ul>${invalid}</ul>`}
    ${source && html`<p>${linkTo(source, `The raw kernel logs are with ${source.formula}.`)}</p>`}
    <p><a href="#grid">↑ Back to the grid</a></p></section>\n`;
}

function facts(cell: CellResult, plan: Plan, source: CellResult | undefined): Markup {
  const { kills, sharedWith, trials } = cell;
  const margin = describeMargin(cell);
  const agreement = describeAgreement(cell);
  const scoresMatch = trials.find((trial) => trial.scoresMatch)?.scoresMatch;
  const isLive = plan.trigger.kind === "live";
  const entries: Record<string, Content> = {
    Rule: plan.rule,
    Method: html`${describeMethod(plan)} <small>${METHOD_NOTES[plan.method]}</small>`,
    ...liveSettings(plan),
    Assumed: describeAssumptions(cell),
    Adjs: scoresMatch && `the kubelet's own, which match ${scoresMatch.join(" and ") || "none of our formulas"}`,
    "Shared trials":
      sharedWith &&
      html`These are the trials of ${source ? linkTo(source, sharedWith) : sharedWith}, which gives every process the same oom_score_adj. They are not further evidence.`,
    "First to act": describeFirstKillers(cell),
    "First victim": describeKills(kills),
    Margin:
      margin &&
      html`${margin} <small>The victim's margin over the highest process whose death would have given the other verdict.</small>`,
    Predicted:
      !isLive &&
      hasPredictedVictims(cell) &&
      html`${describePrediction(plan)} <small>By the model, before the trial.</small>`,
    "As predicted":
      agreement &&
      html`${agreement} valid trials ${plan.method === "stand-in" && html`<small>Left out of the model's record, as a stand-in.</small>`}
      ${isLive && html`<small>This checks only the first victim, and not which killer came first.</small>`}`,
  };
  return html`<dl>${Object.entries(entries).map(([label, content]) => content && html`<dt>${label}</dt><dd>${content}</dd>`)}</dl>`;
}

/** Until a trial has read the kubelet's oom_score_adj values, the plan has legacy's in their place. */
function hasPredictedVictims(cell: CellResult): boolean {
  return scoreSourceKindOf(cell) !== "kubelet" || cell.trials.some(({ scoresMatch }) => scoresMatch);
}

function describePrediction({ deaths }: Plan): string {
  return deaths
    .map(({ predictedVictims, marginBytes }) => {
      const hasMargin = predictedVictims.length === 1 && marginBytes !== null;
      return `${predictedVictims.join(" or ")}${hasMargin ? ` (${formatBytes(marginBytes)} ahead of the next)` : ""}`;
    })
    .join(", then ");
}

function statedContainers({ containers, pressure }: Plan): Markup {
  const amount = (bytes: number | null): string => (bytes ? formatBytes(bytes) : "none");
  const rows = containers.map(
    ({ id, qos, requestBytes, limitBytes, usageBytes, usageAssumed }) =>
      html`<tr><td>${id} <small>${qos}</small></td><td>${amount(requestBytes)}</td><td>${amount(limitBytes)}</td><td>${formatBytes(usageBytes)}${usageAssumed && " (assumed)"}</td></tr>`,
  );
  return html`<div class="scrolls"><table class="stated">
    <tr><th>As the workload states it</th><th>Request</th><th>Limit</th><th>${pressure === "live" ? "Starting usage" : "Usage"}</th></tr>${rows}</table></div>`;
}
