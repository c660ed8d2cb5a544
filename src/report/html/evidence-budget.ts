// Keeps the page of a large run small, by giving less detail for the cells that matter least.

import type { ReportInput } from "../../run/judge-folders.ts";
import { isChangeOf } from "../../verdict/baseline.ts";
import type { CellResult } from "../../verdict/result.ts";
import type { Grid, GridRow } from "../summary/grid.ts";
import { cellEvidence, type Depth } from "./cell-evidence.ts";
import { type Content, html, type Markup } from "./markup.ts";

const VERDICTS_FIRST = ["violated", "inconclusive", "held", "skipped"];

/** Every cell keeps its verdict and the links to its logs, even if those alone pass `budgetBytes`. */
export function evidenceWithin(budgetBytes: number, { rows }: Grid, input: ReportInput): Content {
  const cells = rows.flatMap((row) => row.cells.map((cell) => ({ cell, row })));
  const render = ({ cell, row }: { cell: CellResult; row: GridRow }, depth: Depth): Markup =>
    cellEvidence(cell, row, input, depth);
  const sizeOf = (markup: Markup | undefined): number => Buffer.byteLength(markup?.source ?? "");

  let leftBytes = budgetBytes;
  const whole: Markup[] = [];
  for (const one of cells) {
    whole.push(render(one, "with-logs"));
    leftBytes -= sizeOf(whole.at(-1));
    if (leftBytes < 0) break;
  }
  if (leftBytes >= 0) return whole;

  const shown = new Map(cells.map((one) => [one, render(one, "verdict")]));
  leftBytes = [...shown.values()].reduce((left, markup) => left - sizeOf(markup), budgetBytes);
  const rankOf = (cell: CellResult): number =>
    cell.disagreements.length > 0 || input.changes?.some((change) => isChangeOf(cell, change))
      ? -1
      : VERDICTS_FIRST.indexOf(cell.verdict);
  let detailedCount = 0;
  for (const one of cells.toSorted((a, b) => rankOf(a.cell) - rankOf(b.cell))) {
    const detailed = render(one, "with-charts");
    leftBytes -= sizeOf(detailed) - sizeOf(shown.get(one));
    if (leftBytes < 0) break;
    shown.set(one, detailed);
    detailedCount += 1;
  }
  const cut =
    detailedCount < cells.length &&
    `Only ${detailedCount} of the ${cells.length} cells have their charts, starting with surprises and violations. results.json has every figure.`;
  return html`<p class="notice">To keep this page small, the kernel's logs are linked and not included. The links work only beside the run folder. ${cut}</p>${[...shown.values()]}`;
}
