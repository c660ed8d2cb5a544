import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { toTerminal } from "../document/to-terminal.ts";
import type { Paint } from "../text.ts";
import { FULL, SCREEN } from "./outline.ts";
import { type Detail, listProblems } from "./problems.ts";
import { failureSections, headline, otherSections } from "./sections.ts";

/** The headline and whatever fails the audit should fit this many lines. */
const SCREEN_LINES = 36;

const EVERYTHING: Detail = { problems: Infinity, explained: () => Infinity, brief: Infinity };
/** The first that fits the screen is used, or else the last. */
const DETAILS: Detail[] = [
  { problems: 4, explained: () => 3, brief: 6 },
  { problems: 4, explained: () => 1, brief: 6 },
  ...[4, 3, 2, 1].flatMap((problems) =>
    [6, 3, 2, 1].map((brief) => ({ problems, explained: (index: number) => (index === 0 ? 1 : 0), brief })),
  ),
  { problems: 1, explained: () => 1, brief: 0 },
];

export function renderAudit(result: AuditResult, layout: { width: number; isFull: boolean }, paint: Paint): string {
  const { width, isFull } = layout;
  const [most, problems] = [isFull ? FULL : SCREEN, listProblems(result)];
  let top: string[] = [];
  for (const detail of isFull ? [EVERYTHING] : DETAILS) {
    top = toTerminal([headline(result), ...failureSections(result, problems, detail, most)], width, paint);
    if (top.length <= SCREEN_LINES) break;
  }
  return `${[...top, "", ...toTerminal(otherSections(result, most), width, paint)].join("\n")}\n`;
}
