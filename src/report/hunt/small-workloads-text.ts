import type { FormulaHunt, HuntResult } from "../../analysis/hunt/hunt-result.ts";
import type { Slice } from "../../analysis/hunt/search.ts";
import type { Count, Tally } from "../../analysis/hunt/tally.ts";
import { groupBy } from "../../util/group-by.ts";
import { formatBytes } from "../../util/quantity.ts";
import { groupDigits, type Paint } from "../text.ts";
import { type Layout, paragraph, table } from "./layout.ts";
import { formatPercent } from "./numbers.ts";

const MOST_FINDS_SHOWN = 2;

/** Sections, each a list of lines. */
export function renderSmallWorkloads(result: HuntResult, layout: Layout): string[][] {
  const { samples, countingErrorBytes, caveat, hunts } = result;
  const { paint, isFull } = layout;
  const slicesOf = ({ modelRates: { byNodeSize, byKind } }: FormulaHunt): Slice[] => [
    ...byNodeSize.map((slice) => ({ ...slice, name: `node ${slice.name}` })),
    ...byKind,
  ];
  const slices = groupBy(
    hunts.flatMap((hunt) => slicesOf(hunt).map((slice) => ({ formula: hunt.formula, slice }))),
    ({ slice }) => slice.name,
  );
  const totals = hunts.map(({ formula, modelRates }) => ({ formula, slice: modelRates.total }));
  const finds = isFull ? hunts : hunts.slice(0, hunts.length > MOST_FINDS_SHOWN ? 1 : MOST_FINDS_SHOWN);
  return [
    [
      paint(`Small workloads: the first kill in ${groupDigits(samples)} workloads of 2 to 8 containers`, "bold"),
      ...paragraph(
        "In an inversion, a container within its request dies while another is above its request. In a class inversion, a Burstable " +
          `container dies while a BestEffort container runs. A margin within the kernel's counting error of ${formatBytes(countingErrorBytes)} is too close to call.`,
        paint,
      ),
      ...renderRates("formula", totals, layout),
      ...paragraph(caveat, paint, "yellow"),
    ],
    ...(isFull ? [...slices].map(([name, rows]) => renderRates(name, rows, layout)) : []),
    ...finds.map((hunt) => renderCounterexample(hunt, paint)),
  ];
}

function renderRates(title: string, rows: readonly { formula: string; slice: Tally }[], layout: Layout): string[] {
  const outOf = (measure: "inversions" | "classInversions"): string =>
    `of ${groupDigits(rows[0]?.slice[measure].possible ?? 0)}`;
  return table(
    [title, `inversions ${outOf("inversions")}`, `class inversions ${outOf("classInversions")}`, "both", "too close"],
    rows.map(({ formula, slice: { inversions, classInversions, both } }) => [
      formula,
      formatRate(inversions),
      formatRate(classInversions),
      groupDigits(both),
      `${groupDigits(inversions.tooClose)}, ${groupDigits(classInversions.tooClose)}`,
    ]),
    layout,
  );
}

export function formatRate({ inverted, possible }: Count): string {
  if (possible === 0) return "-";
  return `${groupDigits(inverted)} ${`(${formatPercent(inverted / possible)})`.padStart("(100.0%)".length)}`;
}

function renderCounterexample({ formula, modelRates, find }: FormulaHunt, paint: Paint): string[] {
  if (!find) {
    const why =
      modelRates.total.inversions.inverted > 0
        ? "none of its inversions in this sample is clear enough to show"
        : "it has no inversion in this sample, which does not prove that it has none";
    return paragraph(`No example for ${formula}: ${why}.`, paint, "bold");
  }
  const { victim, marginBytes, scores } = find.predicted;
  const candidate = Object.entries(scores).map(([id, adj]) => `${id} ${adj}`);
  return [
    paint(`The smallest inversion found for ${formula}`, "bold"),
    paint(
      `Predicted: ${victim} would die, by a margin of ${formatBytes(marginBytes)}. oom_score_adj: ${candidate.join(", ")}.`,
    ),
    "",
    ...find.yaml
      .trimEnd()
      .split("\n")
      .map((line) => paint(line)),
  ];
}
