import type { AuditResult } from "../../../analysis/audit/audit-result.ts";
import { flatten, plain } from "../../document/document.ts";
import { toHtml, toPage } from "../../document/to-html.ts";
import { html } from "../../html/markup.ts";
import { rankNodes } from "../nodes.ts";
import { FILE } from "../outline.ts";
import { type Detail, listProblems } from "../problems.ts";
import { AT_RISK_MEANING, failureSections, headline, otherSections, TITLE } from "../sections.ts";
import { entryAnchor } from "./links.ts";
import { killOrderSection } from "./nodes.ts";
import { patchesAndNodes } from "./patches.ts";
import { SCRIPT, SEARCH_BOX } from "./search.ts";
import { AUDIT_STYLE } from "./style.ts";
import { allFindingsSection, allNodesSection, placeContainers, workloadsSection } from "./tables.ts";

const MOST_PROBLEMS = 100;
/** This many containers get a full entry with a patch, shared equally among the problems. */
const MOST_ENTRIES = 200;

export function renderAuditHtml(result: AuditResult): string {
  const [problems, states, placed] = [listProblems(result), rankNodes(result), placeContainers(result)];
  const detail: Detail = {
    problems: MOST_PROBLEMS,
    explained: () => Math.floor(MOST_ENTRIES / Math.min(problems.length, MOST_PROBLEMS)),
    brief: 10,
    boxOf: (findings) => ({ id: entryAnchor(findings[0]), aside: () => patchesAndNodes(findings, result) }),
  };
  const overview = [
    ...failureSections(result, problems, detail, FILE),
    ...otherSections(result, FILE).filter(({ id }) => id !== "nodes"),
  ];
  const items = overview.flatMap(({ blocks }) => blocks.flatMap((one) => (one && "list" in one ? one.list : [])));
  const anchors = new Set(flatten(items).flatMap(([{ box }]) => box?.id ?? []));
  const searched = [
    workloadsSection([...placed.values()].flat(), result, anchors),
    ...(result.findings.length > 0 ? [allFindingsSection(result, anchors)] : []),
    allNodesSection(states),
    killOrderSection(result, states, placed),
  ];
  const body = html`<h1>${TITLE}</h1>
    ${toHtml([headline(result), { paragraph: AT_RISK_MEANING, tone: "muted" }])}
    <nav>${[...overview, ...searched].map(({ id, heading }) => html`<a href="#${id}">${plain(heading)}</a>`)}</nav>
    ${SEARCH_BOX}<div class="overview">${toHtml(overview)}</div>${toHtml(searched)}`;
  return toPage(`oomlab audit: ${TITLE}`, body, { style: AUDIT_STYLE, script: SCRIPT });
}
