import { nameCell } from "../plan/cell-key.ts";
import { describeMethod } from "../plan/method.ts";
import type { ReportInput } from "../run/judge-folders.ts";
import { plural } from "../util/text.ts";
import type { CellResult } from "../verdict/result.ts";
import { type Blocks, join, quote, type Text, words } from "./document/document.ts";
import { toMarkdown } from "./document/to-markdown.ts";
import {
  describeAgreement,
  describeAssumptions,
  describeFirstKillers,
  describeMargin,
  validTrials,
} from "./summary/cell-facts.ts";
import { BUDGETS, overviewOf } from "./summary/document.ts";
import { arrangeGrid } from "./summary/grid.ts";
import { TITLE } from "./summary/overview.ts";
import { describeRace } from "./timeline.ts";

export function renderMarkdown(input: ReportInput): string {
  const table = {
    columns: ["Cell", "Rule", "Method", "Margin", "As predicted", "Notes"].map((title) => ({ title })),
    rows: input.results.map((cell) => ({ cells: describeCell(cell) })),
  };
  const blocks: Blocks = [
    ...overviewOf(input, arrangeGrid(input.results)),
    { summary: "Each cell's rule, method and margin", blocks: [{ table, mostCharacters: BUDGETS.cells }] },
    { paragraph: words`The evidence for each cell is in ${quote("report.html")}.` },
  ];
  return toMarkdown(TITLE, blocks, "report.html");
}

function describeCell(cell: CellResult): Text[] {
  const { plan, verdict, reason, sharedWith, trials } = cell;
  const invalidCount = trials.length - validTrials(cell).length;
  const [assumptions, firstKillers] = [describeAssumptions(cell), describeFirstKillers(cell)];
  const notes = [
    verdict !== "held" && quote(reason),
    assumptions && words`assumed: ${quote(assumptions)}`,
    invalidCount > 0 && plural(invalidCount, "invalid trial"),
    sharedWith && words`trials of ${quote(sharedWith)}`,
    firstKillers && `first to act: ${firstKillers}`,
    plan?.trigger.kind === "live" && `predicted, not observed: ${describeRace(plan.trigger.race)}`,
  ];
  return [
    quote(nameCell(cell)),
    quote(plan?.rule ?? ""),
    plan && describeMethod(plan),
    describeMargin(cell),
    plan?.method === "stand-in" ? "not counted" : describeAgreement(cell),
    join(notes, "; "),
  ];
}
