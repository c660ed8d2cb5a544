import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { code, table, within } from "../markdown.ts";
import { FILE, type Format, flatten, type Section } from "./outline.ts";
import { listProblems } from "./problems.ts";
import { AT_RISK_MEANING, type Detail, failureSections, headline, otherSections, TITLE } from "./sections.ts";

/** In characters, by section. The whole stays within the 65,536 of a GitHub comment. */
const BUDGETS: Record<string, number> = { findings: 20_000, unjudged: 6000, basis: 6000 };
const USUAL_BUDGET = 3500;

const MARKDOWN: Format = { ...FILE, quote: code };
const DETAIL: Detail = { problems: 20, explained: (index) => (index === 0 ? 8 : 2), brief: 8 };

export function renderAuditMarkdown(result: AuditResult): string {
  const sections = [
    ...failureSections(result, listProblems(result), DETAIL, MARKDOWN),
    ...otherSections(result, MARKDOWN),
  ];
  const blocks = [
    `## ${TITLE}`,
    ...headline(result, MARKDOWN).map(({ text }) => `**${text}**`),
    ...sections.flatMap((section) => [
      `### ${section.title}`,
      within(BUDGETS[section.id] ?? USUAL_BUDGET, toLines(section), "audit.html"),
    ]),
    `${AT_RISK_MEANING} The patches and each node's kill order are in \`audit.html\`.`,
  ];
  return `${blocks.join("\n\n")}\n`;
}

function toLines({ table: grid, items }: Section): string[] {
  const bullets = flatten(items).map(
    ([{ text, tone }, depth]) =>
      `${"  ".repeat(depth)}- ${tone === "violated" || tone === "strong" ? `**${text}**` : text}`,
  );
  if (!grid) return bullets;
  const [titles, rows] = [grid.columns.map(({ title }) => title), grid.rows.map(({ cells }) => cells)];
  return [...table(titles, rows), ...(bullets.length > 0 ? ["", ...bullets] : [])];
}
