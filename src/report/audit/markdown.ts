import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { code, table, within } from "../markdown.ts";
import { describeComparison, listChanges } from "./summary/comparison.ts";
import {
  baselineLabel,
  byOwner,
  decidingFindings,
  describeObservation,
  describeOwner,
  explainFindings,
  triedFindings,
} from "./summary/findings.ts";
import { listNames } from "./summary/names.ts";
import { describeNode, NODE_COLUMNS, nodeFigures, tallyNodes, worstFirst } from "./summary/nodes.ts";
import {
  AT_RISK_MEANING,
  describeAudit,
  describeBaseline,
  describeExemptRunaways,
  describeOutcome,
  TITLE,
} from "./summary/overview.ts";
import { byCause, decidingUnjudged, describeCause, listMistakes, listReasons } from "./summary/unjudged.ts";

/** In characters. With the few lines that have no budget, the whole stays within the 65,536 of a GitHub comment. */
const BUDGETS = { observed: 5000, findings: 18_000, cause: 1500, mistakes: 3000, comparisons: 5000, nodes: 5000 };
const MOST_NAMES = 3;

export function renderAuditMarkdown(result: AuditResult): string {
  const observed = triedFindings(result).map((finding) => {
    const text = describeObservation(finding, code);
    return finding.confirmed === false ? `- **${text}**` : `- ${text}`;
  });
  const findings = byOwner(decidingFindings(result)).flatMap((group) => [
    `- **${`${baselineLabel(group[0])} ${describeOwner(group, code)}`.trim()}**`,
    ...explainFindings(group, MOST_NAMES, code).map((line) => `  - ${line}`),
  ]);
  const causes = byCause(decidingUnjudged(result)).flatMap((group) => [
    `**${describeCause(group)}**`,
    list(BUDGETS.cause, listReasons(group, MOST_NAMES, code).map(bullet)),
  ]);
  const comparisons = result.comparisons.flatMap((comparison) => [
    bullet(describeComparison(comparison, result, code)),
    ...listChanges(comparison, code).map(([label, items]) => `  - ${label}: ${listNames(items, MOST_NAMES)}`),
  ]);
  const nodes = worstFirst(result.nodes).map((node) => [code(node.name), ...nodeFigures(node), describeNode(node)]);
  const blocks = [
    `## ${TITLE}`,
    `**${describeOutcome(result)}**`,
    ...describeBaseline(result, code),
    `${describeAudit(result, code)} Protected: ${code(result.protects)}.`,
    ...section("Observed on a real kernel", list(BUDGETS.observed, observed)),
    ...section("Predicted to be at risk", list(BUDGETS.findings, findings)),
    ...section("Could not be judged", causes.join("\n\n")),
    ...section("Mistakes in the input", list(BUDGETS.mistakes, listMistakes(result, MOST_NAMES, code).map(bullet))),
    ...section("Other formulas", list(BUDGETS.comparisons, comparisons)),
    `<details><summary>Nodes: ${tallyNodes(result.nodes) || "none"}</summary>`,
    list(BUDGETS.nodes, table(NODE_COLUMNS, nodes)),
    "</details>",
    ...describeExemptRunaways(result, 1, code),
    `${AT_RISK_MEANING} The patches and each node's kill order are in \`audit.html\`.`,
  ];
  return `${blocks.join("\n\n")}\n`;
}

function section(title: string, body: string): string[] {
  return body ? [`### ${title}`, body] : [];
}

function list(budget: number, lines: readonly string[]): string {
  return within(budget, lines, "audit.html");
}

function bullet(text: string): string {
  return `- ${text}`;
}
