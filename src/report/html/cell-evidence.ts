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
import { toHtml } from "../document/to-html.ts";
import {
  describeAgreement,
  describeAssumptions,
  describeFirstKillers,
  describeMargin,
  describePinned,
  describeVerdict,
  predictsVictims,
} from "../summary/cell-facts.ts";
import { cellAt, type GridRow } from "../summary/grid.ts";
import { describeChange, METHOD_NOTES } from "../summary/overview.ts";
import { containersTable } from "./containers-table.ts";
import { anchorOf, linkTo, verdictLabel } from "./links.ts";
import { liveSettings, racePrediction } from "./live-plan.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { chooseTrials, observations, rawReport } from "./trial-evidence.ts";

/** How much of a cell the page shows. Each has all that the next has, and the last still links to the logs. */
export type Depth = "with-logs" | "with-charts" | "verdict";

export function cellEvidence(cell: CellResult, row: GridRow, input: ReportInput, depth: Depth): Markup {
  const { plan, verdict, disagreements, sharedWith, trials } = cell;
  const source =
    sharedWith === undefined ? undefined : cellAt(row, { formula: sharedWith, software: describeSoftware(cell) });
  const raw = (trial: TrialResult): Content => !source && rawReport(trial, input, depth === "with-logs");
  const description = input.descriptions?.get(cell.workload);
  const change = input.changes?.find((one) => isChangeOf(cell, one));
  const invalid = trials.flatMap((trial, index) =>
    trial.valid ? [] : html`<li>Trial ${index + 1}: <span class="reason">${trial.reason}</span>${raw(trial)}</li>`,
  );
  return html`<section class="cell" id="${anchorOf(cell)}">
    <h3>${nameCell(cell)}</h3>
    ${description && depth !== "verdict" && html`<p class="muted">${description}</p>`}
    <p>${verdictLabel(verdict)}: ${describeVerdict(cell)}</p>
    ${disagreements.map((text) => html`<p class="notice alarm"><b>⚠ The model is wrong here:</b> ${text}</p>`)}
    ${change && html`<p class="notice alarm"><b>⚠ Differs from the baseline:</b> ${describeChange(change)}</p>`}
    ${depth === "verdict" && chooseTrials(cell).map(raw)}
    ${
      plan &&
      depth !== "verdict" && [
        facts(cell, plan, source),
        toHtml(containersTable(plan.containers, plan.pressure === "live")),
        plan.trigger.kind === "live" && racePrediction(plan.trigger, hasPredictedVictims(cell)),
        chooseTrials(cell).map(
          (trial) =>
            html`<h4>Observed in trial ${trials.indexOf(trial) + 1} of ${trials.length}</h4>${observations(plan, trial)}${raw(trial)}`,
        ),
      ]
    }
    ${invalid.length > 0 && html`<h4>Invalid trials, which do not count toward the verdict</h4><ul>${invalid}</ul>`}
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
    Rule: !describeVerdict(cell).includes(plan.rule) && plan.rule,
    "Pinned formula": describePinned(plan),
    Method: html`${describeMethod(plan)} <small>${METHOD_NOTES[plan.method]}</small>`,
    ...liveSettings(plan),
    Assumed: describeAssumptions(cell),
    oom_score_adj:
      scoresMatch && `the kubelet's own, which match ${scoresMatch.join(" and ") || "none of our formulas"}`,
    "Shared trials":
      sharedWith &&
      html`These are the trials of ${source ? linkTo(source, sharedWith) : sharedWith}, which gives every process the same oom_score_adj. They are not further evidence.`,
    "First to act": describeFirstKillers(cell),
    "First victim": describeKills(kills),
    Margin:
      margin &&
      html`${margin} <small>How far the victim's badness was above that of the first process whose death would have changed the verdict.</small>`,
    Predicted:
      !isLive &&
      predictsVictims(cell) &&
      hasPredictedVictims(cell) &&
      html`${describePrediction(plan)} <small>By the model, before the trial.</small>`,
    "As predicted":
      agreement &&
      html`${agreement} valid trials ${plan.method === "stand-in" && html`<small>A stand-in does not count toward the model's record.</small>`}
      ${isLive && html`<small>This checks only the first victim, and not which killer came first.</small>`}`,
  };
  return html`<dl>${Object.entries(entries).map(([label, content]) => content && html`<dt>${label}</dt><dd>${content}</dd>`)}</dl>`;
}

/** Under `--formula kubelet`, a plan has legacy's oom_score_adj values as placeholders until a trial reads the real ones. */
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
