import { describeLeftOut } from "../../analysis/hunt/full-nodes/cluster-nodes.ts";
import type { Comparison, FormulaMeasures } from "../../analysis/hunt/full-nodes/compare.ts";
import { MEASURES, type Measure, RANKED_MEASURES } from "../../analysis/hunt/full-nodes/measures.ts";
import type { FullNodes, Variation } from "../../analysis/hunt/full-nodes/survey.ts";
import { groupBy } from "../../util/group-by.ts";
import { plural } from "../../util/text.ts";
import { groupDigits } from "../text.ts";
import { type Layout, paragraph, table } from "./layout.ts";
import { formatDifference, formatEstimate, formatMean, MARKS_LEGEND, MEASURE_TITLES, markOf } from "./numbers.ts";

const MOST_REASONS_SHOWN = 5;

/** Sections, each a list of lines. The shapes come first, since a total over all shapes hides how the formulas differ. */
export function renderFullNodes(fullNodes: FullNodes, layout: Layout): string[][] {
  const { population, total, byShape, byNodeSize, variations } = fullNodes;
  const { isFull, hasBreakdowns } = layout;
  // Generated pods all have one priority.
  const measures = (isFull ? MEASURES : RANKED_MEASURES).filter(
    (one) => one !== "higherPriorityBystanders" || population === "manifests",
  );
  const tableOf = (part: Comparison, format = formatEstimate): string[] =>
    renderMeasures(part, measures, layout, format);
  const headline = renderHeadline(
    fullNodes,
    hasBreakdowns ? byShape.flatMap((part) => tableOf(part)) : renderBrief(byShape, layout),
    layout,
  );
  const stale = fullNodes.staleUsage.length > 0 ? [renderStale(fullNodes, layout)] : [];
  if (!hasBreakdowns) return [headline, ...stale];
  const ranks = variations.length > 0 ? [renderRanks(variations, layout)] : [];
  if (!isFull) return [headline, ...stale, renderSizes(byNodeSize, layout), ...ranks];
  return [
    headline,
    ...stale,
    tableOf({ ...total, name: "all shapes" }),
    tableOf({ ...total, name: "minus legacy" }, formatDifference),
    ...byNodeSize.map((part) => tableOf({ ...part, name: `nodes of ${part.name}` })),
    ...ranks,
    ...variations
      .slice(1)
      .flatMap(({ name, byShape }) => byShape.map((part) => tableOf({ ...part, name: `${name}, ${part.name}` }))),
  ];
}

function renderHeadline(
  { population, nodes, caveat, leftOut, exemptRunaways }: FullNodes,
  tables: string[],
  layout: Layout,
): string[] {
  const { paint } = layout;
  const isGenerated = population === "generated";
  const what = isGenerated
    ? `${groupDigits(nodes)} generated, with one runaway each`
    : `${groupDigits(nodes)} of your ${groupDigits(nodes + leftOut.length)}, with each possible runaway in turn`;
  const reasons = describeLeftOut(leftOut);
  const omissions = layout.isFull ? reasons : reasons.slice(0, MOST_REASONS_SHOWN);
  const exempt =
    exemptRunaways > 0
      ? [
          `Not tried as runaways: ${plural(exemptRunaways, "container")} with an oom_score_adj of -997, such as node-critical pods. Such a runaway outlives every Burstable pod under any formula.`,
        ]
      : [];
  return [
    paint(`Full nodes: ${what}`, "bold"),
    ...paragraph(
      "A runaway is a container that grows until the kernel kills it. A bystander is a container that the kernel kills before the runaway. " +
        `Each figure is the mean for one runaway${isGenerated ? ", and ± is a 95% interval" : ""}. ${MARKS_LEGEND}`,
      paint,
    ),
    ...tables,
    ...[...omissions, ...exempt, caveat].flatMap((text) => paragraph(text, paint, "yellow")),
  ];
}

function renderMeasures(
  { name, runaways, formulas }: Comparison,
  measures: readonly Measure[],
  layout: Layout,
  format: typeof formatEstimate,
): string[] {
  return table(
    [
      `${name}\n${groupDigits(runaways)} ${runaways === 1 ? "runaway" : "runaways"}`,
      ...measures.map((measure) => MEASURE_TITLES[measure]),
    ],
    formulas.map((one) => [one.formula, ...measures.map((measure) => format(measure, one))]),
    layout,
  );
}

function cellOf(measure: Measure, one: FormulaMeasures | undefined): string {
  return one ? `${formatMean(measure, one)} ${markOf(measure, one)}` : "";
}

/** For many formulas: two measures for each shape, in one table. */
function renderBrief(shapes: readonly Comparison[], layout: Layout): string[] {
  const titles = shapes.flatMap(({ name }) => [`${name}:\nnot BestEffort`, "their memory\nwith BestEffort"]);
  const rows = (shapes[0]?.formulas ?? []).map(({ formula }, row) => [
    formula,
    ...shapes.flatMap(({ formulas }) => [
      cellOf("nonBestEffortBystanders", formulas[row]),
      cellOf("bytesKilled", formulas[row]),
    ]),
  ]);
  return table(["bystanders", ...titles], rows, layout);
}

function renderStale({ byShape, staleUsage }: FullNodes, layout: Layout): string[] {
  const columns = [{ seenShare: 1, byShape }, ...staleUsage];
  const rows = byShape.flatMap(({ name, formulas }, shape) =>
    formulas.flatMap(({ formula }, row) => {
      const cells = columns.map((one) => cellOf("nonBestEffortBystanders", one.byShape[shape]?.formulas[row]));
      return staleUsage[0]?.formulas.includes(formula) ? [[`${formula}, ${name}`, ...cells]] : [];
    }),
  );
  return [
    ...paragraph(
      "A formula that follows usage may lag. Bystanders that are not BestEffort, by how much of the runaway's growth it has seen:",
      layout.paint,
    ),
    ...table(["growth seen", ...columns.map(({ seenShare }) => `${100 * seenShare}%`)], rows, layout),
  ];
}

function renderSizes(sizes: readonly Comparison[], layout: Layout): string[] {
  const rows = groupBy(
    sizes.flatMap(({ formulas }) => formulas),
    ({ formula }) => formula,
  );
  return [
    "Bystanders that are not BestEffort, by the node's size, over all shapes.",
    ...table(
      ["", ...sizes.map(({ name }) => name)],
      [...rows].map(([formula, cells]) => [formula, ...cells.map((one) => cellOf("nonBestEffortBystanders", one))]),
      layout,
    ),
  ];
}

function renderRanks(variations: readonly Variation[], layout: Layout): string[] {
  const measures = RANKED_MEASURES.filter((one) => one !== "higherPriorityBystanders");
  return [
    ...paragraph(
      "Ranks on the five measures above: 1, plus the number of clearly better formulas. Each row changes one assumption.",
      layout.paint,
    ),
    ...table(
      ["", ...(variations[0]?.formulas.map(({ formula }) => formula) ?? [])],
      variations.map(({ name, ranks }) => [
        name,
        ...ranks.map((own) => ` ${measures.map((measure) => own[measure]).join(" ")}`),
      ]),
      layout,
    ),
  ];
}
