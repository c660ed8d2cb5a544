import { describeLeftOut } from "../../analysis/hunt/full-nodes/cluster-nodes.ts";
import type { Comparison } from "../../analysis/hunt/full-nodes/compare.ts";
import { MEASURES, RANKED_MEASURES } from "../../analysis/hunt/full-nodes/measures.ts";
import type { FullNodes, Variation } from "../../analysis/hunt/full-nodes/survey.ts";
import { groupBy } from "../../util/group-by.ts";
import { groupDigits } from "../text.ts";
import { type Layout, paragraph, table } from "./layout.ts";
import { formatDifference, formatEstimate, formatMean, MARKS_LEGEND, MEASURE_TITLES, markOf } from "./numbers.ts";

const MOST_REASONS_SHOWN = 5;

/** Sections, each a list of lines. */
export function renderFullNodes(fullNodes: FullNodes, layout: Layout): string[][] {
  const { total, byShape, byNodeSize, variations } = fullNodes;
  const { isFull, hasBreakdowns } = layout;
  const headline = renderHeadline(fullNodes, layout);
  if (!hasBreakdowns) return [headline];
  const ranks = variations.length > 0 ? [renderRanks(variations, layout)] : [];
  const shapes = byShape.map((part) => renderMeasures(part, layout));
  if (!isFull) return [headline, shapes.flat(), renderSizes(byNodeSize, layout), ...ranks];
  return [
    headline,
    renderMeasures({ ...total, name: "less legacy" }, layout, formatDifference),
    ...shapes,
    ...byNodeSize.map((part) => renderMeasures({ ...part, name: `nodes of ${part.name}` }, layout)),
    ...ranks,
    ...variations.slice(1).map((part) => renderMeasures(part, layout)),
  ];
}

function renderHeadline({ population, nodes, total, caveat, leftOut }: FullNodes, layout: Layout): string[] {
  const { paint } = layout;
  const isGenerated = population === "generated";
  const what = isGenerated
    ? `${groupDigits(nodes)} generated, with one runaway each`
    : `${groupDigits(nodes)} of your ${groupDigits(nodes + leftOut.length)}, with each possible runaway in turn`;
  const reasons = describeLeftOut(leftOut);
  const omissions = layout.isFull ? reasons : reasons.slice(0, MOST_REASONS_SHOWN);
  return [
    paint(`Full nodes: ${what}`, "bold"),
    ...paragraph(
      "A runaway grows until the kernel kills it. Bystanders die before it; the three columns after theirs count kinds of them. " +
        `Counts are means for one runaway${isGenerated ? ", and ± is a 95% interval" : ""}. ${MARKS_LEGEND}`,
      paint,
    ),
    ...renderMeasures(total, layout),
    ...[...omissions, caveat].flatMap((text) => paragraph(text, paint, "yellow")),
  ];
}

function renderMeasures({ name, runaways, formulas }: Comparison, layout: Layout, format = formatEstimate): string[] {
  const measures = layout.isFull ? MEASURES : RANKED_MEASURES;
  return table(
    [
      `${name}\n${groupDigits(runaways)} ${runaways === 1 ? "runaway" : "runaways"}`,
      ...measures.map((measure) => MEASURE_TITLES[measure]),
    ],
    formulas.map((one) => [one.formula, ...measures.map((measure) => format(measure, one))]),
    layout,
  );
}

function renderSizes(sizes: readonly Comparison[], layout: Layout): string[] {
  const rows = groupBy(
    sizes.flatMap(({ formulas }) => formulas),
    ({ formula }) => formula,
  );
  return table(
    ["bystanders by node size", ...sizes.map(({ name }) => name)],
    [...rows].map(([formula, cells]) => [
      formula,
      ...cells.map((one) => `${formatMean("bystanders", one)} ${markOf("bystanders", one)}`),
    ]),
    layout,
  );
}

function renderRanks(variations: readonly Variation[], layout: Layout): string[] {
  const names = variations[0]?.formulas.map(({ formula }) => formula) ?? [];
  return [
    "Ranks on the five measures as the made-up choices change. A formula ranks below only those that are clearly better.",
    ...table(
      ["", ...variations.map(({ name }) => name.replace(" ", "\n"))],
      names.map((name, row) => [
        name,
        ...variations.map(({ ranks }) => ` ${RANKED_MEASURES.map((measure) => ranks[row]?.[measure]).join(" ")}`),
      ]),
      layout,
    ),
  ];
}
