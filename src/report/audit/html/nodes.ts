import type { AuditedNode, AuditResult, NodePrediction } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { type Content, html, type Markup } from "../../html/markup.ts";
import { VERDICT_MARKS } from "../../summary/cell-facts.ts";
import { count } from "../summary/names.ts";
import {
  describeCounts,
  describeNode,
  describeOtherNodes,
  nodeFigures,
  UNKNOWN,
  verdictOf,
  worstFirst,
} from "../summary/nodes.ts";
import { killOrderChart } from "./kill-order-chart.ts";
import { chooseRows, type Found } from "./kill-order-rows.ts";
import { cappedList, nodeAnchor } from "./parts.ts";

const MOST_LARGE_TILES = 9;
const MOST_OPEN_NODES = 3;
const MOST_MISTAKES = 5;
/** The charts share the page's rows, which keeps it to a few MB. */
const ROWS = { onPage: 8000, leastInChart: 6, mostInChart: 24 };

export function nodeTiles({ nodes }: AuditResult): Markup {
  const sorted = worstFirst(nodes);
  const large = sorted.slice(0, MOST_LARGE_TILES).map(
    (node) => html`<a class="tile ${verdictOf(node)}" href="#${nodeAnchor(node.name)}"><b>${node.name}</b>
      <span class="state">${describeNode(node)}</span><small>${describeFigures(node)}</small></a>`,
  );
  const rest = sorted.slice(MOST_LARGE_TILES);
  const small = rest.map(
    (node) =>
      html`<a class="tile ${verdictOf(node)}" href="#${nodeAnchor(node.name)}" title="${node.name}: ${describeNode(node)}">${VERDICT_MARKS[verdictOf(node)]}${node.predictions[0]?.counts.atRisk || ""}</a>`,
  );
  return html`<div class="tiles">${large}</div>${rest.length > 0 && html`<p>${describeOtherNodes(rest)}.</p><div class="small-tiles">${small}</div>`}`;
}

function describeFigures(node: AuditedNode): string {
  const [memory, , requested, used] = nodeFigures(node);
  return `${memory}, ${count(node.pods, "pod")}, ${requested} requested, ${used === UNKNOWN ? "usage unknown" : `${used} used`}`;
}

export function nodeSections({ nodes, formulas, findings, unjudged }: AuditResult): Content {
  const keyOf = ({ node, formula }: { node: string; formula: string }): string => `${formula}\n${node}`;
  const [findingsAt, unjudgedAt] = [groupBy(findings, keyOf), groupBy(unjudged, keyOf)];
  const share = Math.floor(ROWS.onPage / (nodes.length * formulas.length));
  return worstFirst(nodes).map((node, index) => {
    const mostRows =
      index < MOST_LARGE_TILES ? ROWS.mostInChart : Math.min(ROWS.mostInChart, Math.max(ROWS.leastInChart, share));
    const figures = node.predictions.map((prediction) => {
      const key = keyOf({ node: node.name, formula: prediction.formula });
      return figure(
        node,
        prediction,
        { findings: findingsAt.get(key) ?? [], unjudged: unjudgedAt.get(key) ?? [] },
        mostRows,
      );
    });
    // A browser opens a <details> for a link to something within it.
    return html`<details class="node"${index < MOST_OPEN_NODES && " open"}><summary class="${verdictOf(node)}"><b>${node.name}</b>
      <span class="state">${describeNode(node)}</span> <small>${describeFigures(node)}</small></summary>
      <div id="${nodeAnchor(node.name)}">${cappedList(node.mistakes, MOST_MISTAKES)}${figures}</div></details>`;
  });
}

function figure(node: AuditedNode, prediction: NodePrediction, found: Found, mostRows: number): Markup {
  const { formula, counts, killOrder } = prediction;
  const rows = chooseRows(node, prediction, found, mostRows);
  const lacking = node.containers.filter(
    ({ usageBytes, processes }) => usageBytes === null || processes === null,
  ).length;
  return html`<figure><figcaption>Under <b>${formula}</b>: ${describeCounts(counts)}.
    <small>${rows.length} of ${count(killOrder.length, "container")} shown.</small>
    ${lacking > 0 && html`<span class="inconclusive state">? The real order may differ: usage or a process count is unknown for ${count(lacking, "container")}.</span>`}
    </figcaption>${rows.length > 0 && killOrderChart(rows)}</figure>`;
}
