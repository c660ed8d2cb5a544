import { ANY_FORMULA } from "../../model/plan.ts";
import type { CellResult, Verdict } from "../../verdict/result.ts";
import type { BaselineChange } from "../report-input.ts";
import type { Grid, Row } from "../summary/grid.ts";
import { isChangeOf, VERDICT_MEANINGS } from "../summary/overview.ts";
import { linkTo, verdictLabel } from "./links.ts";
import { html, type Markup } from "./markup.ts";

export function gridTable({ formulas, rows }: Grid, changes: readonly BaselineChange[]): Markup {
  const legend = Object.entries(VERDICT_MEANINGS).map(
    ([verdict, meaning]) => html`<li>${verdictLabel(verdict as Verdict)}: ${meaning}</li>`,
  );
  return html`<div class="scrolls"><table class="grid">
    <thead><tr><th scope="col">Workload</th>${formulas.map((formula) => html`<th scope="col">${formula}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => gridRow(row, formulas, changes))}</tbody>
    </table></div>
    <ul class="legend">${legend}</ul>`;
}

function gridRow({ workload, setting, cells }: Row, formulas: string[], changes: readonly BaselineChange[]): Markup {
  const eviction = cells.get(ANY_FORMULA);
  const entries = eviction
    ? html`<td class="${eviction.verdict} spans" colspan="${formulas.length}">${entry(eviction, changes)}</td>`
    : formulas.map((formula) => {
        const cell = cells.get(formula);
        return cell
          ? html`<td class="${cell.verdict}">${entry(cell, changes)}</td>`
          : html`<td class="absent"><span class="formula">${formula}</span><small>not in this report</small></td>`;
      });
  return html`<tr><th scope="row">${workload} <small>${setting}</small></th>${entries}</tr>\n`;
}

function entry(cell: CellResult, changes: readonly BaselineChange[]): Markup {
  const { formula, verdict, reason, method, kills, disagreements, sharedWith } = cell;
  const notes = [
    verdict === "inconclusive" && reason.split(":")[0],
    formula === ANY_FORMULA && "eviction, which no formula affects",
    method !== "true-size" && method !== "stand-in" && method,
    sharedWith && `trials of ${sharedWith}`,
  ].filter(Boolean);
  const change = changes.find((one) => isChangeOf(cell, one));
  return linkTo(cell, [
    formula !== ANY_FORMULA && html`<span class="formula">${formula}</span>`,
    verdictLabel(verdict),
    method === "stand-in" && html` <span class="tag">stand-in</span>`,
    change && html` <span class="tag">${change.was ? `was ${change.was}` : "not in the baseline"}</span>`,
    disagreements.length > 0 && html` <span class="tag loud">⚠ the model is wrong</span>`,
    Object.entries(kills).map(([victim, count]) => html`<span class="killed">${breakable(victim)} ×${count}</span>`),
    notes.length > 0 && html`<small>${notes.join("; ")}</small>`,
  ]);
}

function breakable(id: string): Markup[] {
  return id.split(/(?<=\/)/).map((part) => html`${part}<wbr>`);
}
