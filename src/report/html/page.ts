import { nameCell } from "../../plan/cell-key.ts";
import type { ReportInput } from "../../run/judge-folders.ts";
import { formatBytes } from "../../util/quantity.ts";
import {
  COMPARISON_TERMS,
  type Comparison,
  compareWithLegacy,
  describeCase,
  describeComparison,
  listDifferences,
  NOTHING_TO_COMPARE,
} from "../summary/comparison.ts";
import { arrangeGrid } from "../summary/grid.ts";
import {
  describeRun,
  describeTrials,
  FORCED_NOTE,
  listNodes,
  listNotices,
  listScopeNotes,
  METHOD_NOTES,
  type Notice,
  TITLE,
} from "../summary/overview.ts";
import { adjPlot } from "./adj-plot.ts";
import { cellEvidence } from "./cell-evidence.ts";
import { gridTable } from "./grid-table.ts";
import { linkTo } from "./links.ts";
import { type Content, html, type Markup } from "./markup.ts";
import { STYLE } from "./style.ts";

const MOST_NOTICE_LINES = 5;

export function renderHtml(input: ReportInput): string {
  const { results, changes = [] } = input;
  const grid = arrangeGrid(results);
  const comparisons = compareWithLegacy(grid);
  const body = html`<h1>${TITLE}</h1>
    <p class="muted">${describeRun(input)}</p>
    ${listNotices(input).map(notice)}
    <h2>What each formula fixes and breaks <small>Against legacy, the oom_score_adj formula that the kubelet uses today.</small></h2>
    ${
      comparisons.length > 0
        ? html`<div class="cards">${comparisons.map(comparisonCard)}</div><p class="muted">${COMPARISON_TERMS}</p>`
        : html`<p>${NOTHING_TO_COMPARE}</p>`
    }
    <h2 id="grid">Verdicts and first victims <small>Each cell links to its evidence.</small></h2>
    ${gridTable(grid, changes)}
    ${results.some(({ method }) => method === "stand-in") && html`<p>${METHOD_NOTES["stand-in"]}</p>`}
    <p>${describeTrials(results)} ${FORCED_NOTE}</p>
    ${listScopeNotes(results).map((note) => html`<p class="scope">${note}</p>`)}
    ${listNodes(results).map((node) => html`<p class="muted">${node}</p>`)}
    ${adjPlots(input)}
    <h2>Evidence</h2>
    <p class="muted">The kernel kills the process with the highest badness: its usage (resident, swapped and page-table
    pages) plus a thousandth of the total memory for each unit of its oom_score_adj. Badness is counted in pages. Sizes are rounded to four digits.</p>
    ${grid.rows.map((row) => row.cells.map((cell) => cellEvidence(cell, row, input)))}`;
  return renderPage(`oomlab: ${TITLE}`, body);
}

/** A page that can load nothing and run nothing. */
export function renderPage(title: string, body: Markup, moreStyle?: Markup): string {
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <title>${title}</title>${STYLE}${moreStyle}</head>
    <body><main>
    ${body}
    </main></body></html>\n`.source;
}

function notice({ isAlarm, headline, items }: Notice): Markup {
  if (!isAlarm) return html`<p class="notice">${headline}</p>`;
  const lines = items.map(
    ({ key, cell, text }) => html`<li>${cell ? linkTo(cell, nameCell(key)) : nameCell(key)}: ${text}</li>`,
  );
  const [first, rest] = [lines.slice(0, MOST_NOTICE_LINES), lines.slice(MOST_NOTICE_LINES)];
  return html`<div class="notice alarm"><b>⚠ ${headline}</b>${first.length > 0 && html`<ul>${first}</ul>`}
    ${rest.length > 0 && html`<details><summary>${rest.length} more</summary><ul>${rest}</ul></details>`}</div>`;
}

function comparisonCard(comparison: Comparison): Markup {
  const lists = listDifferences(comparison).map(
    ([label, cells]) =>
      html`<div class="cases"><b>${label}:</b> ${cells.map((cell) => html`<span>${linkTo(cell, cell.workload)} <small>${describeCase(cell)}</small></span> `)}</div>`,
  );
  return html`<div class="card"><p><b>${comparison.formula}</b> ${describeComparison(comparison)}</p>${lists}</div>`;
}

/** The node size that most cells have is open, and the others fold away. */
function adjPlots({ formulas, results }: ReportInput): Content {
  const sizes = results.map(({ nodeMemoryBytes }) => nodeMemoryBytes);
  const cellsAt = (size: number): number => sizes.filter((one) => one === size).length;
  const capacities = [...new Set(sizes)].sort((a, b) => cellsAt(b) - cellsAt(a) || b - a);
  if (formulas.length === 0 || capacities.length === 0) return false;
  return html`<h2>oom_score_adj against request <small>Computed from the formulas, not measured.</small></h2>
    <p>The oom_score_adj of one Burstable container, with <span class="key unlimited"></span>&nbsp;no memory limit and with
    <span class="key limited"></span>&nbsp;a limit equal to its request.</p>
    ${capacities.map(
      (capacity, index) =>
        html`<details${index === 0 && " open"}><summary>On a node of ${formatBytes(capacity)}</summary>
        <div class="cards plots">${formulas.map((formula) => adjPlot(formula, capacity))}</div></details>`,
    )}`;
}
