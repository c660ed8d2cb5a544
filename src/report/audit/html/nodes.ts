import { createHash } from "node:crypto";
import type { AuditedNode, AuditResult, NodePrediction } from "../../../analysis/audit/audit-result.ts";
import { groupBy } from "../../../util/group-by.ts";
import { type Content, html, type Markup } from "../../html/markup.ts";
import { VERDICT_MARKS } from "../../summary/cell-facts.ts";
import { describeCounts, describeOtherNodes, type NodeState, nodeFigures, UNKNOWN } from "../nodes.ts";
import { count, firstOf } from "../outline.ts";
import { killOrderChart } from "./kill-order-chart.ts";
import { chooseRows, type Found } from "./kill-order-rows.ts";

const MOST_LARGE_TILES = 9;
const MOST_OPEN_NODES = 3;
const MOST_MISTAKES = 5;
/** The charts share the page's rows, which keeps it to a few MB. */
const ROWS = { onPage: 8000, leastInChart: 6, mostInChart: 24 };

/** Made from the name alone, so that a link to a node still finds it in the next audit's page. */
export function nodeAnchor(name: string): string {
  return `node-${createHash("sha256").update(name).digest("hex").slice(0, 12)}`;
}

export function nodeTiles(sorted: readonly NodeState[]): Markup {
  const large = sorted.slice(0, MOST_LARGE_TILES).map(
    ({ node, verdict, summary }) => html`<a class="tile ${verdict}" href="#${nodeAnchor(node.name)}"><b>${node.name}</b>
      <span class="state">${summary}</span><small>${describeFigures(node)}</small></a>`,
  );
  const rest = sorted.slice(MOST_LARGE_TILES);
  const small = rest.map(
    ({ node, verdict, summary }) =>
      html`<a class="tile ${verdict}" href="#${nodeAnchor(node.name)}" title="${node.name}: ${summary}">${VERDICT_MARKS[verdict]}${node.predictions[0]?.counts.atRisk || ""}</a>`,
  );
  return html`<div class="tiles">${large}</div>${rest.length > 0 && html`<p>${describeOtherNodes(rest)}.</p><div class="small-tiles">${small}</div>`}`;
}

function describeFigures(node: AuditedNode): string {
  const [memory, , requested, used] = nodeFigures(node);
  return `${memory}, ${count(node.pods, "pod")}, ${requested} requested, ${used === UNKNOWN ? "usage unknown" : `${used} used`}`;
}

export function nodeSections(
  { nodes, formulas, findings, unjudged }: AuditResult,
  states: readonly NodeState[],
): Content {
  const keyOf = ({ node, formula }: { node: string; formula: string }): string => `${formula}\n${node}`;
  const [findingsAt, unjudgedAt] = [groupBy(findings, keyOf), groupBy(unjudged, keyOf)];
  const share = Math.floor(ROWS.onPage / (nodes.length * formulas.length));
  return states.map(({ node, verdict, summary }, index) => {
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
    const mistakes = firstOf(node.mistakes, MOST_MISTAKES, "mistake", (text) => ({ text }));
    // A browser opens a <details> for a link to something within it.
    return html`<details class="node"${index < MOST_OPEN_NODES && " open"}><summary class="${verdict}"><b>${node.name}</b>
      <span class="state">${summary}</span> <small>${describeFigures(node)}</small></summary>
      <div id="${nodeAnchor(node.name)}">${mistakes.map(({ text }) => html`<p>${text}</p>`)}${figures}</div></details>`;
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
