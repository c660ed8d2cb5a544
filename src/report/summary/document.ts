// What a run's page and its Markdown both start with.

import { nameCell } from "../../plan/cell-key.ts";
import type { ReportInput } from "../../run/judge-folders.ts";
import type { CellResult } from "../../verdict/result.ts";
import { describeKills } from "../cell-section.ts";
import { type Block, type Blocks, type Item, join, quote, type Table, type Text, words } from "../document/document.ts";
import { gridTable } from "../html/grid-table.ts";
import { anchorOf } from "../html/links.ts";
import { describeAssumptions, VERDICT_MARKS } from "./cell-facts.ts";
import {
  COMPARISON_TERMS,
  type Comparison,
  compareWithLegacy,
  describeCase,
  describeComparison,
  listDifferences,
  NOTHING_TO_COMPARE,
} from "./comparison.ts";
import { cellAt, type Grid } from "./grid.ts";
import {
  describeRun,
  describeTrials,
  FORCED_NOTE,
  listNodes,
  listNotices,
  listScopeNotes,
  METHOD_NOTES,
  VERDICT_MEANINGS,
} from "./overview.ts";

/** For Markdown, in characters. With at most six long notices, the whole stays within the 65,536 of a GitHub comment. */
export const BUDGETS = { notice: 2000, comparison: 8000, grid: 16_000, cells: 22_000, nodes: 1500 };
const MOST_CASES_NAMED = 40;

export function overviewOf(input: ReportInput, grid: Grid): Blocks {
  const { results } = input;
  const cards = compareWithLegacy(grid).map(comparisonCard);
  const legend = Object.entries(VERDICT_MEANINGS).map(([verdict, meaning]) => [strong(verdict), `: ${meaning}.`]);
  return [
    { paragraph: describeRun(input), tone: "muted" },
    ...listNotices(input).map(
      ({ isAlarm, headline, items }): Block => ({
        notice: isAlarm ? `⚠ ${headline}` : headline,
        tone: isAlarm ? "violated" : undefined,
        items: items.map(({ key, cell, text }) => ({ text: words`${linked(nameCell(key), cell)}: ${quote(text)}` })),
        mostCharacters: BUDGETS.notice,
      }),
    ),
    {
      heading: "What each formula fixes and breaks",
      note: "Compared with legacy, the oom_score_adj formula that the kubelet uses today.",
      blocks:
        cards.length > 0
          ? [
              { cards, mostCharacters: BUDGETS.comparison },
              { paragraph: COMPARISON_TERMS, tone: "muted" },
            ]
          : [{ paragraph: NOTHING_TO_COMPARE }],
    },
    {
      id: "grid",
      heading: "Verdicts and first victims",
      blocks: [
        {
          chart: () => gridTable(grid, input),
          fallback: [{ table: plainGrid(grid), mostCharacters: BUDGETS.grid }, { paragraph: join(legend, " ") }],
        },
        results.some(({ method }) => method === "stand-in") && { paragraph: METHOD_NOTES["stand-in"] },
        { paragraph: `${describeTrials(results)} ${FORCED_NOTE}` },
        ...listScopeNotes(results).map((paragraph) => ({ paragraph })),
        {
          list: listNodes(results).map((node) => ({ text: quote(node), tone: "muted" })),
          mostCharacters: BUDGETS.nodes,
        },
      ],
    },
  ];
}

function strong(text: Text): Text {
  return { text, tone: "strong" };
}

function linked(name: string, cell: CellResult | undefined): Text {
  return { text: quote(name), href: cell && `#${anchorOf(cell)}` };
}

function comparisonCard(comparison: Comparison): Blocks {
  const list = listDifferences(comparison).map(([label, cells]) => {
    const children: Item[] = cells.slice(0, MOST_CASES_NAMED).map((cell) => ({
      text: words`${linked(cell.workload, cell)} ${{ text: quote(describeCase(cell)), tone: "muted" }}`,
    }));
    const rest = cells.length - children.length;
    if (rest > 0) children.push({ text: `… and ${rest} more, which the grid shows.`, tone: "muted" });
    return { text: strong(`${label}:`), children };
  });
  return [{ paragraph: words`${strong(quote(comparison.formula))} ${describeComparison(comparison)}` }, { list }];
}

function plainGrid({ columns, rows }: Grid): Table {
  return {
    columns: [{ title: "Workload" }, ...columns.map(({ title }) => ({ title, isQuoted: true }))],
    rows: rows.map((row) => {
      const entries = columns
        .map((column) => cellAt(row, column))
        .map((cell, index, cells) => {
          if (!cell) return "not in this report";
          return cell === cells[index - 1] ? "← the same, since no formula affects eviction" : gridEntry(cell);
        });
      return { cells: [[quote(row.workload), "\n", quote(row.setting)], ...entries] };
    }),
  };
}

function gridEntry(cell: CellResult): Text {
  const { verdict, method, kills, disagreements } = cell;
  const lines = [
    [
      { text: `${VERDICT_MARKS[verdict]} ${verdict}`, tone: verdict },
      method && method !== "true-size" && ` (${method})`,
    ],
    describeKills(kills) && quote(describeKills(kills)),
    describeAssumptions(cell) && "some values are assumed",
    disagreements.length > 0 && strong("⚠ the model is wrong"),
  ];
  return join(lines, "\n");
}
