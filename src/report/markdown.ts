import { nameCell } from "../plan/cell-key.ts";
import { describeMethod } from "../plan/method.ts";
import type { ReportInput } from "../run/judge-folders.ts";
import { plural, visible } from "../util/text.ts";
import type { CellResult } from "../verdict/result.ts";
import { describeKills } from "./cell-section.ts";
import {
  describeAgreement,
  describeAssumptions,
  describeFirstKillers,
  describeMargin,
  VERDICT_MARKS,
  validTrials,
} from "./summary/cell-facts.ts";
import {
  COMPARISON_TERMS,
  compareWithLegacy,
  describeCase,
  describeComparison,
  listDifferences,
  NOTHING_TO_COMPARE,
} from "./summary/comparison.ts";
import { arrangeGrid, cellAt, type Grid } from "./summary/grid.ts";
import {
  describeRun,
  describeTrials,
  FORCED_NOTE,
  listNodes,
  listNotices,
  listScopeNotes,
  METHOD_NOTES,
  TITLE,
  VERDICT_MEANINGS,
} from "./summary/overview.ts";
import { describeRace } from "./timeline.ts";

/** In characters. With at most six long notices, the whole stays within the 65,536 of a GitHub comment. */
const BUDGETS = { notice: 2000, comparison: 8000, grid: 16_000, cells: 22_000, nodes: 1500 };
const LONGEST_TEXT = 400;

export function renderMarkdown(input: ReportInput): string {
  const { results } = input;
  const grid = arrangeGrid(results);
  const legend = Object.entries(VERDICT_MEANINGS).map(([verdict, meaning]) => `**${verdict}**: ${meaning}.`);
  const blocks = [
    `## ${TITLE}`,
    describeRun(input),
    ...listNotices(input).map(({ isAlarm, headline, items }) => {
      const lines = items.map(({ key, text }) => `- ${code(nameCell(key))}: ${code(text)}`);
      return [isAlarm ? `**⚠ ${headline}**` : headline, within(BUDGETS.notice, lines)].join("\n\n").trimEnd();
    }),
    "### What each formula fixes and breaks, against legacy",
    ...renderComparisons(grid),
    "### Verdicts and first victims",
    within(BUDGETS.grid, gridLines(grid)),
    legend.join(" "),
    results.some(({ method }) => method === "stand-in") && METHOD_NOTES["stand-in"],
    `${describeTrials(results)} ${FORCED_NOTE}`,
    listScopeNotes(results).join(" "),
    "<details><summary>Each cell's rule, method and margin</summary>",
    within(BUDGETS.cells, cellLines(results)),
    "</details>",
    within(
      BUDGETS.nodes,
      listNodes(results).map((node) => `- ${code(node)}`),
    ),
    "The evidence for each cell is in `report.html`.",
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function renderComparisons(grid: Grid): string[] {
  const lines = compareWithLegacy(grid).flatMap((comparison) => [
    `- ${code(comparison.formula)} ${describeComparison(comparison)}`,
    ...listDifferences(comparison).map(
      ([label, cells]) =>
        `  - ${label}: ${cells.map((cell) => code(`${cell.workload} (${describeCase(cell)})`)).join(", ")}`,
    ),
  ]);
  return lines.length > 0 ? [within(BUDGETS.comparison, lines), COMPARISON_TERMS] : [NOTHING_TO_COMPARE];
}

function gridLines({ columns, rows }: Grid): string[] {
  return table(
    ["Workload", ...columns.map(({ title }) => code(title))],
    rows.map((row) => [
      `${code(row.workload)}<br>${code(row.setting)}`,
      ...columns
        .map((column) => cellAt(row, column))
        .map((cell, index, cells) => {
          if (!cell) return "not in this report";
          return cell === cells[index - 1] ? "← the same eviction cell" : gridCell(cell);
        }),
    ]),
  );
}

function gridCell(cell: CellResult): string {
  const { verdict, method, kills, disagreements } = cell;
  const word = `${VERDICT_MARKS[verdict]} ${verdict}`;
  return [
    `${verdict === "violated" ? `**${word}**` : word}${method && method !== "true-size" ? ` (${method})` : ""}`,
    code(describeKills(kills)),
    describeAssumptions(cell) && "some values are assumed",
    disagreements.length > 0 && "**⚠ the model is wrong**",
  ]
    .filter(Boolean)
    .join("<br>");
}

function cellLines(results: readonly CellResult[]): string[] {
  return table(
    ["Cell", "Rule", "Method", "Margin", "As predicted", "Notes"],
    results.map((cell) => {
      const { plan, verdict, reason, sharedWith, trials } = cell;
      const invalidCount = trials.length - validTrials(cell).length;
      const assumptions = describeAssumptions(cell);
      const firstKillers = describeFirstKillers(cell);
      const notes = [
        verdict !== "held" && code(reason),
        assumptions && `assumed: ${code(assumptions)}`,
        invalidCount > 0 && plural(invalidCount, "invalid trial"),
        sharedWith && `trials of ${code(sharedWith)}`,
        firstKillers && `first to act: ${firstKillers}`,
        plan?.trigger.kind === "live" && `predicted, not observed: ${describeRace(plan.trigger.race)}`,
      ];
      return [
        code(nameCell(cell)),
        code(plan?.rule ?? ""),
        plan ? describeMethod(plan) : "",
        describeMargin(cell) ?? "",
        plan?.method === "stand-in" ? "not counted" : (describeAgreement(cell) ?? ""),
        notes.filter(Boolean).join("; "),
      ];
    }),
  );
}

export function table(titles: string[], rows: string[][]): string[] {
  return [titles, titles.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
}

export function within(budget: number, lines: readonly string[], page = "report.html"): string {
  let length = 0;
  const kept = lines.filter((line) => {
    length += line.length + 1;
    return length <= budget;
  });
  const cut = lines.length - kept.length;
  return `${kept.join("\n")}${cut > 0 ? `\n\n_${plural(cut, "more line")} left out for length; see ${page}._` : ""}`;
}

/** Users' text. Only within code does GitHub leave mentions, references and addresses alone. */
export function code(text: string): string {
  const shown = visible(text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text);
  if (!/[`|<]/.test(shown)) return shown && `\`${shown}\``;
  return `<code>${shown.replace(/[!-/:-@[-`{-~]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</code>`;
}
