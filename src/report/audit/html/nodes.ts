import type { AuditedNode, AuditResult, NodePrediction } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import type { Section } from "../../document/document.ts";
import { toHtml } from "../../document/to-html.ts";
import { html, type Markup } from "../../html/markup.ts";
import { describeCounts, type NodeState } from "../nodes.ts";
import { count, firstOf } from "../outline.ts";
import { killOrderChart } from "./kill-order-chart.ts";
import { chooseRows, type Found } from "./kill-order-rows.ts";
import { nodeAnchor } from "./links.ts";
import { containersTable, type Placed } from "./tables.ts";

const MOST_MISTAKES = 5;
/** A chart's row is five times the size of a table's, so only the worst nodes get charts. */
const MOST_CHARTS = 60;
const ROWS_IN_CHART = 16;

const LEGEND =
  "The kernel kills the process with the highest badness: its usage, plus a thousandth of the node's memory for each unit of oom_score_adj (adj). Place 1 dies first. The order is for today's usage, divided equally among a container's processes unless a process table gave their sizes. A runaway moves up as it grows. Beside a place, ✗ means at risk under that formula, and ? means not judged.";
const CHART_LEGEND =
  "In a chart, a container whose bar ends further to the right dies earlier. Bars start from the badness of the middle row, and a dotted line marks rows that only the table has.";

export function killOrderSection(
  { formulas, findings, unjudged }: AuditResult,
  states: readonly NodeState[],
  placed: ReadonlyMap<AuditedNode, Placed[]>,
): Section {
  const keyOf = ({ node, formula }: { node: string; formula: string }): string => `${formula}\n${node}`;
  const [findingsAt, unjudgedAt] = [groupBy(findings, keyOf), groupBy(unjudged, keyOf)];
  const chartedCount = Math.ceil(MOST_CHARTS / formulas.length);
  const nodes = states.map(({ node, verdict, summary }, index) => {
    const figures = (index < chartedCount ? node.predictions : []).map((prediction) => {
      const key = keyOf({ node: node.name, formula: prediction.formula });
      return figure(node, prediction, { findings: findingsAt.get(key) ?? [], unjudged: unjudgedAt.get(key) ?? [] });
    });
    const lacking = node.containers.filter(({ usageBytes, processes }) => usageBytes === null || processes === null);
    const doubt = `? The real order may differ: usage or a process count is unknown for ${count(lacking.length, "container")}.`;
    const above = toHtml([
      { list: firstOf(node.mistakes, MOST_MISTAKES, "mistake", (text) => ({ text })) },
      lacking.length > 0 && { paragraph: doubt, tone: "inconclusive" },
    ]);
    const table = toHtml([node.containers.length > 0 && { table: containersTable(placed.get(node) ?? [], formulas) }]);
    // A browser opens a <details> when a link leads to something inside it.
    return html`<details class="node"${index === 0 && " open"}><summary><b>${node.name}</b> <span class="${verdict}">${summary}</span></summary>
      <div id="${nodeAnchor(node.name)}">${above}${figures}${table}</div></details>`;
  });
  const cut = states.length > chartedCount ? ` Only the ${chartedCount} worst nodes have charts.` : "";
  return {
    id: "kill-order",
    heading: "Predicted kill order",
    blocks: [{ paragraph: `${LEGEND} ${CHART_LEGEND}${cut}`, tone: "muted" }, { chart: () => html`${nodes}` }],
  };
}

function figure(node: AuditedNode, prediction: NodePrediction, found: Found): Markup {
  const { formula, counts, killOrder } = prediction;
  const rows = chooseRows(node, prediction, found, ROWS_IN_CHART);
  return html`<figure><figcaption>Under <b>${formula}</b>: ${describeCounts(counts)}.
    <small>The chart has ${rows.length} of ${count(killOrder.length, "container")}.</small>
    </figcaption>${rows.length > 0 && killOrderChart(rows)}</figure>`;
}
