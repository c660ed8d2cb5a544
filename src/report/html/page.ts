import type { ReportInput } from "../../run/judge-folders.ts";
import { groupBy } from "../../util/group-by.ts";
import { formatBytes } from "../../util/quantity.ts";
import { plural } from "../../util/text.ts";
import { toHtml, toPage } from "../document/to-html.ts";
import { overviewOf } from "../summary/document.ts";
import { arrangeGrid } from "../summary/grid.ts";
import { TITLE } from "../summary/overview.ts";
import { adjPlot } from "./adj-plot.ts";
import { evidenceWithin } from "./evidence-budget.ts";
import { type Content, html } from "./markup.ts";

const MOST_PAGE_BYTES = 4_500_000;
const MOST_PLOTTED_SIZES = 12;

export function renderHtml(input: ReportInput): string {
  const grid = arrangeGrid(input.results);
  const top = html`<h1>${TITLE}</h1>${toHtml(overviewOf(input, grid))}${adjPlots(input)}
    <h2>Evidence</h2>
    <p class="muted">The kernel kills the process with the highest badness: its usage (resident, swapped and page-table
    pages) plus a thousandth of the total memory for each unit of its oom_score_adj. Badness is counted in pages. Sizes are rounded to four digits.</p>`;
  const evidence = evidenceWithin(MOST_PAGE_BYTES - Buffer.byteLength(top.source), grid, input);
  return toPage(`oomlab: ${TITLE}`, [top, evidence], {});
}

/** The node size that most cells have is open, and the others fold away. */
function adjPlots({ formulas, results }: ReportInput): Content {
  const capacities = [...groupBy(results, ({ nodeMemoryBytes }) => nodeMemoryBytes)]
    .sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || b - a)
    .map(([capacity]) => capacity);
  const unplotted = capacities.splice(MOST_PLOTTED_SIZES).length;
  if (formulas.length === 0 || capacities.length === 0) return false;
  return html`<h2>oom_score_adj against request <small>Computed from the formulas, not measured.</small></h2>
    <p>The oom_score_adj of one Burstable container, with <span class="key unlimited"></span>&nbsp;no memory limit and with
    <span class="key limited"></span>&nbsp;a limit equal to its request.</p>
    ${capacities.map(
      (capacity, index) =>
        html`<details${index === 0 && " open"}><summary>On a node of ${formatBytes(capacity)}</summary>
        <div class="cards plots">${formulas.map((formula) => adjPlot(formula, capacity))}</div></details>`,
    )}
    ${unplotted > 0 && html`<p class="muted">The plots leave out ${plural(unplotted, "less common node size")}.</p>`}`;
}
