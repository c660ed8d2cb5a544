import { stringify } from "yaml";
import type { AuditResult, Finding } from "../../../analysis/audit/audit-result.ts";
import { type Content, html, type Markup } from "../../html/markup.ts";
import { renderPage } from "../../html/page.ts";
import { rankNodes } from "../nodes.ts";
import { FILE, type Item, type Section } from "../outline.ts";
import { listProblems } from "../problems.ts";
import { AT_RISK_MEANING, failureSections, headline, otherSections, TITLE } from "../sections.ts";
import { nodeAnchor, nodeSections, nodeTiles } from "./nodes.ts";
import { AUDIT_STYLE } from "./style.ts";

const MOST_PROBLEMS = 100;
/** The problems share these. */
const MOST_CONTAINERS = 500;
const MOST_LINKS = 4;

const CHART_LEGEND = html`<p class="muted">The kernel kills the process with the highest badness. That is its usage, plus a thousandth of the node's
  memory for each unit of oom_score_adj (adj). Each chart divides a container's usage equally among its processes.
  The bars start from the badness of the middle row. A container whose bar ends further to the right dies earlier. A dotted line marks rows that are left out.
  A runaway is drawn at today's size, and moves up as it grows.</p>`;

export function renderAuditHtml(result: AuditResult): string {
  const [problems, states] = [listProblems(result), rankNodes(result)];
  const share = Math.floor(MOST_CONTAINERS / Math.min(problems.length, MOST_PROBLEMS));
  const detail = { problems: MOST_PROBLEMS, explained: () => share, brief: 10 };
  const sections = [
    ...[...failureSections(result, problems, detail, FILE), ...otherSections(result, FILE)].map((section) => ({
      ...section,
      body: section.id === "nodes" ? nodeTiles(states) : [toTable(section), toList(section.items)],
    })),
    { id: "kill-order", title: "Predicted kill order", body: [CHART_LEGEND, nodeSections(result, states)] },
  ];
  const [outcome, ...baseline] = headline(result, FILE);
  const body = html`<h1>${TITLE}</h1>
    <p class="notice outcome ${outcome.tone}"><b>${outcome.text}</b>${baseline.map(({ text }) => html`<br>${text}`)}</p>
    <p class="muted">${AT_RISK_MEANING}</p>
    <nav>${sections.map(({ id, title }) => html`<a href="#${id}">${title.replace(/ \(.*/, "")}</a>`)}</nav>
    ${sections.map(({ id, title, body }) => html`<h2 id="${id}">${title}</h2>${body}`)}`;
  return renderPage(`oomlab audit: ${TITLE}`, body, AUDIT_STYLE);
}

function toTable({ table }: Section): Content {
  if (!table) return false;
  const rows = table.rows.map(({ cells }) => html`<tr>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`);
  return html`<div class="scrolls"><table class="stated"><tr>${table.columns.map(({ title }) => html`<th>${title}</th>`)}</tr>${rows}</table></div>`;
}

function toList(items: readonly Item[] = []): Content {
  return items.length > 0 && html`<ul class="items">${items.map(toListItem)}</ul>`;
}

function toListItem({ text, tone, isVerbatim, children, findings }: Item): Markup {
  const line = isVerbatim ? html`<code>${text}</code>` : html`<span class="${tone}">${text}</span>`;
  if (!findings) return html`<li>${line}${toList(children)}</li>`;
  return html`<li class="cell owner"><div>${line}${toList(children)}${nodeLinks(findings)}</div><div>${patchesOf(findings)}</div></li>`;
}

function nodeLinks(findings: readonly Finding[]): Markup {
  const nodes = [...new Set(findings.map(({ node }) => node))];
  const links = nodes.slice(0, MOST_LINKS).map((name) => html`<a href="#${nodeAnchor(name)}">${name}</a>`);
  return html`<nav class="muted">Kill order: ${links}${nodes.length > MOST_LINKS && `and ${nodes.length - MOST_LINKS} more`}</nav>`;
}

/** A pod may have hundreds of containers at risk, which all share one patch. */
const MOST_PATCH_CHARACTERS = 4000;
const patchTexts = new WeakMap<object, string>();

/** kubectl reads YAML 1.1, in which a container named "on" needs quotes. */
function patchesOf(findings: readonly Finding[]): Markup[] {
  return [...new Set(findings.flatMap(({ fix }) => fix.patch ?? []))].slice(0, MOST_LINKS).map((patch) => {
    const text = patchTexts.get(patch) ?? stringify(patch, { version: "1.1" });
    patchTexts.set(patch, text);
    return text.length > MOST_PATCH_CHARACTERS
      ? html`<p class="muted">The patch is too long to show. --write-patches writes it.</p>`
      : html`<pre class="patch">${text}</pre>`;
  });
}
