import { valueAlong } from "../../analysis/sweep/steps.ts";
import {
  type FormulaSweep,
  isDecided,
  type Outcome,
  type SweepResult,
  type SweptAxis,
  type SweptFlip,
} from "../../analysis/sweep/sweep-result.ts";
import { type Content, html, type Markup } from "../html/markup.ts";
import { shareOfCell } from "./drawing.ts";
import { describeAxis, describeFlipCount, describeObservations, formatValue, OUTCOMES } from "./wording.ts";

const MOST_TICKS = 5;
const LINE_HEIGHT = 44;
const MAP_HEIGHT = 320;
/** Of the width, so that a range of a few bytes still shows. */
const NARROWEST_SHARE = 0.004;

/** Each outcome has a pattern as well as a colour. */
export const PATTERNS = html`<svg class="patterns" aria-hidden="true"><defs>${OUTCOMES.map(
  (outcome) =>
    html`<pattern id="${outcome}" class="${outcome}" width="8" height="8" patternUnits="userSpaceOnUse"><rect width="8" height="8"/><path d="${
      { held: "", violated: "M-2 2l4-4M0 8l8-8M6 10l4-4", inconclusive: "M3 4h2", impossible: "M0 4h8" }[outcome]
    }"/></pattern>`,
)}</defs></svg>`;

/** Positions are shares of the frame, so that the plot fills any width and its text keeps its size. */
export function plot(result: SweepResult, map: FormulaSweep): Markup {
  const [across, up] = result.axes as [SweptAxis, SweptAxis?];
  const label = `Predicted verdicts under ${map.formula}: ${describeFlipCount(result, map.formula)}`;
  const flips = result.flips.filter(({ formula }) => formula === map.formula);
  return html`${up && html`<small>↑ ${describeAxis(up)}</small>`}
    <div class="${up ? "frame map" : "frame"}"><svg height="${up ? MAP_HEIGHT : LINE_HEIGHT}" role="img" aria-label="${label}">
    ${up ? mapAreas(across, up, map) : lineAreas(across, map)}
    <rect class="border" width="100%" height="100%"/>
    ${ticksOf(across).map((value, index, all) => {
      const anchor = index === 0 ? "start" : index === all.length - 1 ? "end" : "middle";
      const x = percent(shareOfCell(across, value));
      return html`<svg x="${x}" y="100%"><path class="tick" d="M0 0v5"/><text y="19" text-anchor="${anchor}">${formatValue(across, value)}</text></svg>`;
    })}
    ${
      up &&
      ticksOf(up).map(
        (value) =>
          html`<svg y="${percent(1 - shareOfCell(up, value))}"><path class="tick" d="M0 0h-5"/><text x="-7" y="4" text-anchor="end">${formatValue(up, value)}</text></svg>`,
      )
    }
    ${flips.map((flip) => observations(result, flip))}
    </svg></div><small class="across">${describeAxis(across)} →</small>`;
}

export function area(outcome: Outcome, left = 0, right = 1, bottom = 0, top = 1): Markup {
  return html`<rect class="area" fill="url(#${outcome})" x="${percent(left)}" y="${percent(1 - top)}" width="${percent(right - left)}" height="${percent(top - bottom)}"/>`;
}

function lineAreas(axis: SweptAxis, { ranges = [] }: FormulaSweep): Content {
  const spans = ranges.map(({ from, to, verdict }) => {
    const [left, right] = [shareOfCell(axis, from - 0.5), shareOfCell(axis, to + 0.5)];
    const extra = isDecided(verdict) ? Math.max(0, NARROWEST_SHARE - (right - left)) : 0;
    return { verdict, left: Math.max(0, left - extra), right: Math.min(1, right + extra) };
  });
  return spans
    .toSorted((a, b) => b.right - b.left - (a.right - a.left))
    .map(({ verdict, left, right }) => area(verdict, left, right));
}

/** One rectangle for each run of equal points in a row. */
function mapAreas(across: SweptAxis, up: SweptAxis, { verdicts }: FormulaSweep): Content {
  const [xs, ys] = [edgesOf(across), edgesOf(up)];
  return verdicts.map((row, y) => {
    const starts = row.flatMap((verdict, x) => (verdict === row[x - 1] ? [] : [{ verdict, x }]));
    return starts.map(({ verdict, x }, index) =>
      area(verdict, xs[x], xs[starts[index + 1]?.x ?? row.length], ys[y], ys[y + 1]),
    );
  });
}

function edgesOf(axis: SweptAxis): number[] {
  const shares = axis.values.map((value) => shareOfCell(axis, value));
  return [0, ...shares.slice(1).map((share, index) => (share + (shares[index] ?? 0)) / 2), 1];
}

function ticksOf(axis: SweptAxis): number[] {
  const values = Array.from({ length: MOST_TICKS }, (_, index) =>
    Math.round(valueAlong(axis, index / (MOST_TICKS - 1))),
  );
  return [...new Set(values)];
}

/** The two sides of a flip are often in the same place, so a line has a row for each verdict. */
function observations(result: SweepResult, flip: SweptFlip): Content {
  if (!flip.observed) return null;
  const titles = describeObservations(result, flip);
  return [flip.observed.below, flip.observed.above].map(({ value, verdict }, index) => {
    const [x = 0, y = verdict === "held" ? 0.28 : 0.72] = result.axes.map((axis) =>
      shareOfCell(axis, axis.parameter === flip.parameter ? value : (flip.at?.value ?? 0)),
    );
    return html`<svg x="${percent(x)}" y="${percent(1 - y)}"><title>${titles[index]}</title>${marker(verdict)}</svg>`;
  });
}

export function marker(verdict: Outcome): Markup {
  if (verdict === "violated") return html`<path class="observed violated" d="M-5 0l5-5l5 5l-5 5z"/>`;
  return html`<circle class="observed ${verdict}" r="7"/>`;
}

function percent(share: number): string {
  return `${Number((100 * share).toFixed(3))}%`;
}
