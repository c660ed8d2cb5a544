import wrapAnsi from "wrap-ansi";
import {
  type FormulaSweep,
  type SweepResult,
  type SweptAxis,
  type SweptFlip,
  wasTried,
} from "../../analysis/sweep/sweep-result.ts";
import type { Paint, Style } from "../text.ts";
import { drawLegend, drawLine, drawMap, OUTCOME_STYLES } from "./drawing.ts";
import {
  describeConfirmations,
  describeFlip,
  describeFlipCount,
  describeObservations,
  describeScan,
  describeStatus,
  describeSubject,
  listExplanations,
} from "./wording.ts";

const INDENT = "  ";
const MOST_LISTED = 20;

export function renderSweep(result: SweepResult, width: number, paint: Paint): string {
  const { notes, maps, flips, run, page } = result;
  const lines = [
    paint(describeSubject(result), "bold"),
    ...[describeScan(result), ...notes].map((text) => paint(text)),
    drawLegend(paint),
    ...maps.flatMap((map) => ["", ...renderFormula(result, map, width, paint)]),
    ...flips.filter(wasTried).flatMap((flip) => ["", ...renderConfirmation(result, flip, paint)]),
    "",
    paint(describeConfirmations(result)),
  ];
  // A path stays whole, so that it can be copied.
  const paths = [...(run ? [`Run folder: ${run.directory}`] : []), ...(page ? [`Page: ${page}`] : [])];
  return [...lines.map((line) => wrap(line, width)), ...paths.map((line) => paint(line)), ""].join("\n");
}

function renderFormula(result: SweepResult, map: FormulaSweep, width: number, paint: Paint): string[] {
  const [across, up] = result.axes as [SweptAxis, SweptAxis?];
  const room = width - INDENT.length;
  const explanations = listExplanations(result, map).map(
    ({ verdict, where, reason }) => `${paint(verdict, OUTCOME_STYLES[verdict])}, ${where}: ${paint(reason)}`,
  );
  const flips = result.flips
    .filter(({ formula, at }) => formula === map.formula && !at)
    .map((flip) => paint(`Flip: ${describeFlip(result, flip)}`, "bold"));
  const body = [
    ...(up ? drawMap(across, up, map, room, paint) : drawLine(across, map.ranges ?? [], room, paint)),
    ...atMost(explanations),
    ...atMost(flips),
  ];
  return [
    `${paint(map.formula, "bold")}, predicted: ${describeFlipCount(result, map.formula)}`,
    ...body.map((line) => INDENT + line),
  ];
}

function renderConfirmation(result: SweepResult, flip: SweptFlip & { reason: string }, paint: Paint): string[] {
  const colour: Style[] = flip.confirmed ? [] : [flip.confirmed === null ? "yellow" : "red"];
  return [
    paint(`${describeStatus(flip)} for ${flip.formula}: ${flip.reason}`, "bold", ...colour),
    ...[`Predicted: ${describeFlip(result, flip)}`, ...describeObservations(result, flip)].map(
      (line) => INDENT + paint(line),
    ),
  ];
}

function atMost(lines: readonly string[]): string[] {
  const restCount = lines.length - MOST_LISTED;
  return [...lines.slice(0, MOST_LISTED), ...(restCount > 0 ? [`and ${restCount} more, which --json lists`] : [])];
}

/** A drawing fits already, and keeps its spaces. */
function wrap(line: string, width: number): string {
  if (!wrapAnsi(line, width, { hard: true, trim: false }).includes("\n")) return line;
  const indent = line.startsWith(INDENT) ? INDENT : "";
  const wrapped = wrapAnsi(line, width - 2 * indent.length, { hard: true });
  return indent + wrapped.replaceAll("\n", `\n${indent}${indent}`);
}
