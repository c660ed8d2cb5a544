import type { AuditResult } from "../../../analysis/audit/audit-result.ts";
import { type Content, html } from "../../html/markup.ts";
import { renderPage } from "../../html/page.ts";
import { describeComparison, listChanges } from "../summary/comparison.ts";
import { describeObservation, triedFindings } from "../summary/findings.ts";
import {
  AT_RISK_MEANING,
  describeAudit,
  describeBaseline,
  describeExemptRunaways,
  describeOutcome,
  overallVerdict,
  TITLE,
} from "../summary/overview.ts";
import { byCause, decidingUnjudged, describeCause, listMistakes, listReasons } from "../summary/unjudged.ts";
import { nodeSections, nodeTiles } from "./nodes.ts";
import { ownerSections } from "./owners.ts";
import { cappedList } from "./parts.ts";
import { AUDIT_STYLE } from "./style.ts";

const MOST_ITEMS = 10;
const MOST_NAMES = 4;

const CHART_LEGEND = html`<p class="muted">The kernel kills the process with the highest badness: its usage, plus a thousandth of the node's
  memory for each unit of oom_score_adj (adj). Each chart has today's usage, split equally among a container's processes ("in 4").
  Its bars start from the badness of its middle row, and a bar further to the right dies earlier. A dotted line stands for rows left out.
  A runaway is drawn at today's size, so it rises as it grows.</p>`;

export function renderAuditHtml(result: AuditResult): string {
  const sections = [
    { id: "observed", title: "Observed on a real kernel", body: observations(result) },
    { id: "nodes", title: "Nodes", body: nodeTiles(result) },
    { id: "findings", title: "Predicted to be at risk", body: ownerSections(result) },
    { id: "unjudged", title: "Could not be judged", body: unjudgedLists(result) },
    { id: "formulas", title: "Other formulas", body: comparisons(result) },
    { id: "kill-order", title: "Predicted kill order", body: [CHART_LEGEND, nodeSections(result)] },
  ].filter(({ body }) => body);
  const body = html`<h1>${TITLE}</h1>
    <p class="muted">${describeAudit(result)} Protected: ${result.protects}.</p>
    <p class="notice outcome ${overallVerdict(result)}"><b>${describeOutcome(result)}</b>${describeBaseline(result).map((text) => html`<br>${text}`)}</p>
    <p class="muted">${AT_RISK_MEANING} ${describeExemptRunaways(result, 1)}</p>
    <nav>${sections.map(({ id, title }) => html`<a href="#${id}">${title}</a>`)}</nav>
    ${sections.map(({ id, title, body }) => html`<h2 id="${id}">${title}</h2>${body}`)}`;
  return renderPage(`oomlab audit: ${TITLE}`, body, AUDIT_STYLE);
}

function observations(result: AuditResult): Content {
  const tried = triedFindings(result);
  return (
    tried.length > 0 &&
    tried.map(
      (finding) =>
        html`<p class="notice${finding.confirmed === false && " alarm"}">${describeObservation(finding)}</p>`,
    )
  );
}

function unjudgedLists(result: AuditResult): Content {
  const mistakes = listMistakes(result, MOST_NAMES);
  const lists = byCause(decidingUnjudged(result)).map(
    (group) => html`<h4>${describeCause(group)}</h4>${cappedList(listReasons(group, MOST_NAMES), MOST_ITEMS)}`,
  );
  if (mistakes.length > 0)
    lists.push(html`<h4>Nodes with mistakes in the input</h4>${cappedList(mistakes, MOST_ITEMS)}`);
  return lists.length > 0 && lists;
}

function comparisons(result: AuditResult): Content {
  const blocks = result.comparisons.map((comparison) => {
    const cards = listChanges(comparison).map(
      ([label, items]) => html`<div class="card"><b>${label}</b>${cappedList(items, MOST_ITEMS)}</div>`,
    );
    return html`<p><b>${describeComparison(comparison, result)}</b></p><div class="cards changes">${cards}</div>`;
  });
  return blocks.length > 0 && blocks;
}
