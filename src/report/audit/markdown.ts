import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { quote, words } from "../document/document.ts";
import { toMarkdown } from "../document/to-markdown.ts";
import { FILE } from "./outline.ts";
import { type Detail, listProblems } from "./problems.ts";
import { AT_RISK_MEANING, failureSections, headline, otherSections, TITLE } from "./sections.ts";

/** In characters, by section. The whole stays within the 65,536 of a GitHub comment. */
const BUDGETS: Record<string, number> = { findings: 20_000, unjudged: 6000, basis: 6000 };
const USUAL_BUDGET = 3500;
const DETAIL: Detail = { problems: 20, explained: (index) => (index === 0 ? 8 : 2), brief: 8 };

export function renderAuditMarkdown(result: AuditResult): string {
  const sections = [...failureSections(result, listProblems(result), DETAIL, FILE), ...otherSections(result, FILE)];
  const blocks = [
    headline(result),
    ...sections.map((section) => ({ ...section, mostCharacters: BUDGETS[section.id ?? ""] ?? USUAL_BUDGET })),
    { paragraph: words`${AT_RISK_MEANING} The patches and each node's kill order are in ${quote("audit.html")}.` },
  ];
  return toMarkdown(TITLE, blocks, "audit.html");
}
