import type { ReportInput } from "../../run/judge-folders.ts";
import { type BaselineChange, isChangeOf } from "../../verdict/baseline.ts";
import type { CellResult, Verdict } from "../../verdict/result.ts";
import { cellAt, type Grid, type GridColumn, type GridRow, isEviction } from "../summary/grid.ts";
import { VERDICT_MEANINGS } from "../summary/overview.ts";
import { linkTo, verdictLabel } from "./links.ts";
import { html, type Markup } from "./markup.ts";

export function gridTable({ columns, rows }: Grid, { changes = [], descriptions }: ReportInput): Markup {
  const legend = Object.entries(VERDICT_MEANINGS).map(
    ([verdict, meaning]) => html`<li>${verdictLabel(verdict as Verdict)}: ${meaning}</li>`,
  );
  return html`<div class="scrolls"><table class="grid">
    <thead><tr><th scope="col">Workload</th>${columns.map(({ title }) => html`<th scope="col">${title}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => gridRow(row, columns, changes, descriptions?.get(row.workload)))}</tbody>
    </table></div>
    <ul class="legend">${legend}<li>Each cell links to its evidence.</li></ul>`;
}

function gridRow(
  row: GridRow,
  columns: readonly GridColumn[],
  changes: readonly BaselineChange[],
  description?: string,
): Markup {
  const cells = columns.map((column) => cellAt(row, column));
  const entries = columns.map(({ title }, index) => {
    const cell = cells[index];
    if (!cell)
      return html`<td class="absent"><span class="formula">${title}</span><small>not in this report</small></td>`;
    if (!isEviction(cell)) return html`<td class="${cell.verdict}">${entry(cell, title, changes)}</td>`;
    const span = cells.filter((one) => one === cell).length;
    return (
      cells.indexOf(cell) === index &&
      html`<td class="${cell.verdict} spans" colspan="${span}">${entry(cell, title, changes)}</td>`
    );
  });
  return html`<tr><th scope="row">${row.workload} <small>${row.setting}</small>${description && html`<small>${description}</small>`}</th>${entries}</tr>\n`;
}

function entry(cell: CellResult, title: string, changes: readonly BaselineChange[]): Markup {
  const { verdict, reason, method, kills, disagreements, sharedWith } = cell;
  const notes = [
    verdict === "inconclusive" && reason.split(/:|\. /)[0],
    isEviction(cell) && "eviction, which no formula affects",
    method !== "true-size" && method !== "stand-in" && method,
    sharedWith && `trials of ${sharedWith}`,
  ].filter(Boolean);
  const change = changes.find((one) => isChangeOf(cell, one));
  return linkTo(cell, [
    !isEviction(cell) && html`<span class="formula">${title}</span>`,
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
