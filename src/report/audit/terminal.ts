import wrapAnsi from "wrap-ansi";
import type { AuditResult } from "../../analysis/audit/audit-result.ts";
import { formatTable, type Paint, type Style, VERDICT_STYLES } from "../text.ts";
import { FULL, flatten, type Item, SCREEN, type Section } from "./outline.ts";
import { listProblems } from "./problems.ts";
import { type Detail, failureSections, headline, otherSections } from "./sections.ts";

/** For the headline and what fails the audit. */
const SCREEN_LINES = 36;
const INDENT = "  ";

const STYLES: Record<NonNullable<Item["tone"]>, Style> = { ...VERDICT_STYLES, strong: "bold", muted: "dim" };

const EVERYTHING: Detail = { problems: Infinity, explained: () => Infinity, brief: Infinity };
const LEAST: Detail = { problems: 1, explained: () => 1, brief: 0 };
/** The first that fits the screen is used. */
const DETAILS: Detail[] = [
  { problems: 4, explained: () => 3, brief: 6 },
  { problems: 4, explained: () => 1, brief: 6 },
  ...[4, 3, 2, 1].flatMap((problems) =>
    [6, 3, 2, 1].map((brief) => ({ problems, explained: (index: number) => (index === 0 ? 1 : 0), brief })),
  ),
];

export function renderAudit(result: AuditResult, layout: { width: number; isFull: boolean }, paint: Paint): string {
  const { width, isFull } = layout;
  const format = isFull ? FULL : SCREEN;
  const render = (items: readonly Item[]): string[] =>
    flatten(items).flatMap(([item, depth]) => wrap(item, INDENT.repeat(depth), width, paint));
  const renderSection = ({ title, table, items }: Section): string[] => [
    "",
    ...render([{ text: title, tone: "strong" }, ...(table ? tableItems(table, width) : []), ...items]),
  ];
  const [head, problems] = [render(headline(result, format)), listProblems(result)];
  let top = head;
  for (const detail of isFull ? [EVERYTHING] : [...DETAILS, LEAST]) {
    top = [...head, ...failureSections(result, problems, detail, format).flatMap(renderSection)];
    if (top.length <= SCREEN_LINES) break;
  }
  return `${[...top, ...otherSections(result, format).flatMap(renderSection)].join("\n")}\n`;
}

/** A table that is too wide becomes a list, so that names stay whole. */
function tableItems({ columns, rows }: NonNullable<Section["table"]>, width: number): Item[] {
  const lines = formatTable(
    columns,
    rows.map(({ cells }) => cells),
  );
  if (lines.every(({ length }) => length <= width))
    return lines.map((text, index) => ({
      text,
      tone: index === 0 ? "muted" : rows[index - 1]?.tone,
      isVerbatim: true,
    }));
  return rows.map(({ cells: [name, ...cells], tone }) => ({
    text: `${name}: ${cells.map((cell, index) => `${columns[index + 1]?.title} ${cell}`).join(", ")}`,
    tone,
  }));
}

function wrap({ text, tone, isVerbatim }: Item, indent: string, width: number, paint: Paint): string[] {
  const painted = tone ? paint(text, STYLES[tone]) : paint(text);
  const columns = width - indent.length;
  if (isVerbatim) return [indent + painted];
  return wrapAnsi(painted, columns - INDENT.length, { hard: true })
    .split("\n")
    .map((line, index) => indent + (index > 0 ? INDENT : "") + line);
}
