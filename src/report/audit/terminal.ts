import wrapAnsi from "wrap-ansi";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import type { Paint } from "../text.ts";
import { byOwner, decidingFindings } from "./summary/findings.ts";
import { count } from "./summary/names.ts";
import type { Line, Most } from "./terminal/line.ts";
import { nodeLines } from "./terminal/nodes.ts";
import { otherOwnerLines, ownerLines } from "./terminal/owners.ts";
import { comparisonLines, headLines, observationLines, unjudgedLines, writtenLines } from "./terminal/sections.ts";

const SCREEN_LINES = 40;
const HANGING_INDENT = "  ";

export function renderAudit(result: AuditResult, layout: { width: number; isFull: boolean }, paint: Paint): string {
  const { width, isFull } = layout;
  const most: Most = (onOneScreen) => (isFull ? Number.POSITIVE_INFINITY : onOneScreen);
  const render = (lines: readonly Line[]): string[] => lines.flatMap((line) => wrap(line, width, paint));
  const above = [headLines(result), nodeLines(result, width, most)].map(render);
  const below = [observationLines, unjudgedLines, comparisonLines, writtenLines].map((lines) =>
    render(lines(result, most)),
  );

  // The findings take what is left of the screen, but the worst is always shown in full.
  const owners = byOwner(decidingFindings(result));
  const findings =
    owners.length > 0
      ? render([{ text: `Predicted to be at risk: ${count(owners.length, "owner")}`, styles: ["bold"] }])
      : [];
  const room = most(SCREEN_LINES) - joinSections([...above, ...below]).length - 1;
  const othersFrom = (index: number): string[] => (isFull ? [] : render(otherOwnerLines(owners.slice(index))));
  for (const [index, owner] of owners.entries()) {
    const lines = render(ownerLines(owner, most));
    if (index > 0 && findings.length + lines.length + othersFrom(index + 1).length > room) {
      findings.push(...othersFrom(index));
      break;
    }
    findings.push(...lines);
  }
  return `${joinSections([...above, findings, ...below]).join("\n")}\n`;
}

function joinSections(sections: readonly string[][]): string[] {
  return sections.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])).slice(1);
}

function wrap({ text, indent = "", styles = [], isVerbatim }: Line, width: number, paint: Paint): string[] {
  const painted = paint(text, ...styles);
  if (isVerbatim) return [indent + painted];
  const within = (columns: number): string[] => wrapAnsi(painted, columns, { hard: true }).split("\n");
  const lines = within(width - indent.length);
  if (lines.length === 1) return [indent + painted];
  return within(width - indent.length - HANGING_INDENT.length).map(
    (line, index) => indent + (index > 0 ? HANGING_INDENT : "") + line,
  );
}
