import wrapAnsi from "wrap-ansi";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import type { Paint } from "../text.ts";
import { byOwner, decidingFindings, type Findings } from "./summary/findings.ts";
import { count } from "./summary/names.ts";
import {
  comparisonLines,
  headLines,
  type Line,
  nodeLines,
  observationLines,
  ownerLines,
  unjudgedLines,
  writtenLines,
} from "./terminal-sections.ts";

const SCREEN_LINES = 40;
const HANGING_INDENT = 2;

export function renderAudit(result: AuditResult, layout: { width: number; isFull: boolean }, paint: Paint): string {
  const { width, isFull } = layout;
  const most = (limit: number): number => (isFull ? Number.POSITIVE_INFINITY : limit);
  const render = (lines: readonly Line[]): string[] => lines.flatMap((line) => wrap(line, width, paint));
  const above = [headLines(result), nodeLines(result, width, most)].map(render);
  const below = [observationLines, unjudgedLines, comparisonLines, writtenLines].map((lines) =>
    render(lines(result, most)),
  );

  // The findings take what is left of the screen, but the worst is always shown.
  const owners = byOwner(decidingFindings(result));
  const findings =
    owners.length > 0 ? [paint(`Predicted to be at risk: ${count(owners.length, "owner")}`, "bold")] : [];
  const room = most(SCREEN_LINES) - joinSections([...above, ...below]).length - 2;
  for (const [index, owner] of owners.entries()) {
    const lines = render(ownerLines(owner, most));
    if (index > 0 && findings.length + lines.length > room) {
      findings.push(...render([moreOwnersLine(owners.slice(index))]));
      break;
    }
    findings.push(...lines);
  }
  return `${joinSections([...above, findings, ...below]).join("\n")}\n`;
}

function moreOwnersLine(owners: readonly Findings[]): Line {
  const added = owners.filter(([{ isNew }]) => isNew).length;
  return {
    text: `… and ${count(owners.length, "more owner")}${added > 0 ? `, ${added} of them NEW` : ""}. --full lists everything.`,
  };
}

function joinSections(sections: readonly string[][]): string[] {
  return sections.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])).slice(1);
}

function wrap({ text, indent = 0, styles = [], isVerbatim }: Line, width: number, paint: Paint): string[] {
  const painted = paint(text, ...styles);
  const lines = isVerbatim ? [painted] : wrapAnsi(painted, width - indent - HANGING_INDENT, { hard: true }).split("\n");
  return lines.map((line, index) => `${" ".repeat(indent + (index > 0 ? HANGING_INDENT : 0))}${line}`);
}
