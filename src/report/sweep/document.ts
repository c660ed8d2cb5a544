// What a sweep says, on a terminal and on its page.

import {
  type FormulaSweep,
  type SweepResult,
  type SweptAxis,
  type SweptFlip,
  wasTried,
} from "../../analysis/sweep/sweep-result.ts";
import { type Block, type Blocks, type Item, quote, words } from "../document/document.ts";
import { toHtml } from "../document/to-html.ts";
import { html } from "../html/markup.ts";
import { drawLine, drawMap, MARKS_LEGEND, toneOf } from "./drawing.ts";
import { legend, plot } from "./plot.ts";
import {
  describeConfirmations,
  describeFlip,
  describeFlipCount,
  describeObservations,
  describeScan,
  describeStatus,
  listExplanations,
  rangesOfMap,
} from "./wording.ts";

const MOST_LISTED = 20;
const INDENT = "  ";

export function sweepBlocks(result: SweepResult): Blocks {
  const { axes, maps, notes, flips, run } = result;
  const tried = flips.filter(wasTried);
  const logs = words`${{ text: "The run's report", href: "report.html" }} has the kernel's logs.`;
  return [
    { paragraph: quote([describeScan(result), ...notes].join(" ")) },
    { notice: describeConfirmations(result) },
    tried.some(({ confirmed }) => confirmed === false) && {
      notice: words`A real node disagrees with the model. Trust ${{ text: "what was observed", href: "#observed" }}.`,
      tone: "violated",
    },
    {
      heading: "Predicted",
      blocks: [
        { chart: () => legend(result), fallback: [{ paragraph: MARKS_LEGEND }] },
        { cards: maps.map((map) => [formulaSection(result, map)]), isWide: axes.length > 1 },
      ],
    },
    tried.length > 0 && {
      id: "observed",
      heading: "Observed",
      note: "Each side of a flip was run at the nearest value at which a trial can give a verdict.",
      blocks: [run && { paragraph: logs }, ...tried.map((flip) => confirmation(result, flip))],
    },
  ];
}

function formulaSection(result: SweepResult, map: FormulaSweep): Block {
  const [across, up] = result.axes as [SweptAxis, SweptAxis?];
  const explanations = listExplanations(result, map).map(({ verdict, where, reason }) => ({
    text: words`${{ text: verdict, tone: toneOf(verdict) }}, ${where}: ${quote(reason)}`,
  }));
  const flips = result.flips
    .filter(({ formula, at }) => formula === map.formula && !at)
    .map((flip): Item => ({ text: `Flip: ${describeFlip(result, flip)}`, tone: "strong" }));
  const ranges: Blocks = [
    up && {
      summary: words`The map as ranges of ${quote(across.parameter)}`,
      blocks: [{ table: rangesOfMap(across, up, map) }],
    },
  ];
  return {
    heading: words`${quote(map.formula)}, predicted: ${describeFlipCount(result, map.formula)}`,
    blocks: [
      {
        chart: () => html`${plot(result, map)}${toHtml(ranges)}`,
        draw: (width, paint) => {
          const room = width - INDENT.length;
          const lines = up ? drawMap(across, up, map, room, paint) : drawLine(across, map.ranges ?? [], room, paint);
          return lines.map((line) => INDENT + line);
        },
      },
      { list: [...atMost(explanations), ...atMost(flips)] },
    ],
  };
}

function confirmation(result: SweepResult, flip: SweptFlip & { reason: string }): Block {
  const lines = [`Predicted: ${describeFlip(result, flip)}`, ...describeObservations(result, flip)];
  return {
    notice: words`${describeStatus(flip)} for ${quote(flip.formula)}: ${quote(flip.reason)}`,
    tone: flip.confirmed ? "strong" : flip.confirmed === null ? "inconclusive" : "violated",
    items: lines.map((line) => ({ text: quote(line) })),
  };
}

function atMost(items: readonly Item[]): Item[] {
  const rest = items.length - MOST_LISTED;
  return [...items.slice(0, MOST_LISTED), ...(rest > 0 ? [{ text: `… and ${rest} more, which --json lists.` }] : [])];
}
