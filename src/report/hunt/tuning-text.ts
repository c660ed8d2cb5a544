import { RANKED_MEASURES } from "../../analysis/hunt/full-nodes/measures.ts";
import type { TunedFormula, Tuning } from "../../analysis/hunt/full-nodes/tuning.ts";
import { plural } from "../../util/text.ts";
import { type Layout, paragraph, table } from "./layout.ts";
import { formatMean, MEASURE_TITLES, markOf } from "./numbers.ts";

const MOST_SHOWN = 8;

export function renderTuning({ tried, secondSeed, ranking }: Tuning, layout: Layout): string[] {
  const { paint, isFull } = layout;
  const title = paint(`Tuning: ${plural(tried, "formula")} tried, ${ranking.length} unbeaten`, "bold");
  if (ranking.length === 0)
    return [
      title,
      "No tuned formula helps: for each of them, a formula without ranges is at least as good on every measure.",
    ];
  const shown = isFull ? ranking : ranking.slice(0, MOST_SHOWN);
  const rowOf = (one: TunedFormula): string[] => [
    one.formula,
    ...RANKED_MEASURES.map(
      (measure) =>
        `${formatMean(measure, one)} ${markOf(measure, one)}${one.secondSeed ? markOf(measure, one.secondSeed) : ""}`,
    ),
    ...(one.secondSeed ? [one.secondSeed.isUnbeaten ? "unbeaten" : "beaten"] : []),
  ];
  const check = secondSeed === null ? [] : [`with\nseed ${secondSeed}`];
  return [
    title,
    ...paragraph(
      "A formula is unbeaten if no other is at least as good on every measure. Those that are worse than legacy on the fewest measures come first." +
        (secondSeed === null ? "" : ` The second mark is from seed ${secondSeed}.`),
      paint,
    ),
    ...table(["", ...RANKED_MEASURES.map((measure) => MEASURE_TITLES[measure]), ...check], shown.map(rowOf), layout),
    // Never wrapped, so that it can be pasted. An expression has no quotes.
    ...shown.map(({ choice }) => paint(`  --formula '${choice}'`)),
  ];
}
