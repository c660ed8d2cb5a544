import { scaleLinear } from "d3-scale";
import {
  type FormulaSweep,
  isDecided,
  type Outcome,
  type SweepResult,
  type SweptAxis,
  type SweptFlip,
} from "../../analysis/sweep/sweep-result.ts";
import { MiB } from "../../util/quantity.ts";
import { type Content, html, type Markup } from "../html/markup.ts";
import { shareOfCell } from "./drawing.ts";
import { describeAxis, describeFlipCount, describeObservations, formatValue, OUTCOMES } from "./wording.ts";

const MOST_TICKS = 6;
/** A label this near to the end of an axis is aligned to stay inside the frame. */
const EDGE_SHARE = 0.03;
const LINE_HEIGHT = 44;
const MAP_HEIGHT = 320;
/** A range is drawn at least this share of the width, so that one of a few bytes still shows. */
const NARROWEST_SHARE = 0.004;

/** Each outcome has a pattern as well as a colour. */
export const PATTERNS = html`<svg class="patterns" aria-hidden="true"><defs>${OUTCOMES.map(
  (outcome) =>
    html`<pattern id="${outcome}" class="${outcome}" width="8" height="8" patternUnits="userSpaceOnUse"><rect width="8" height="8"/><path d="${
      { held: "", violated: "M-2 2l4-4M0 8l8-8M6 10l4-4", inconclusive: "M3 4h2", impossible: "M0 4h8" }[outcome]
    }"/></pattern>`,
)}</defs></svg>`;

export function legend({ flips }: SweepResult): Markup {
  const observed = new Set(flips.flatMap((flip) => Object.values(flip.observed ?? {}).map(({ verdict }) => verdict)));
  return html`<p class="muted">The areas come from the model.${observed.size > 0 && " Only the marks were observed."}</p><ul class="legend">
    ${OUTCOMES.map((outcome) => html`<li><svg aria-hidden="true">${area(outcome)}</svg> ${outcome}${outcome === "impossible" && ": no node could run it"}</li>`)}
    ${[...observed].map((verdict) => html`<li><svg aria-hidden="true" viewBox="-12 -8 24 16">${marker(verdict)}</svg> observed: ${verdict}</li>`)}
    </ul>`;
}

/** Positions are shares of the frame, so that the plot fills any width and its text keeps its size. */
export function plot(result: SweepResult, map: FormulaSweep): Markup {
  const [across, up] = result.axes as [SweptAxis, SweptAxis?];
  const label = `Predicted verdicts under ${map.formula}: ${describeFlipCount(result, map.formula)}`;
  const flips = result.flips.filter(({ formula }) => formula === map.formula);
  return html`${up && html`<small>↑ ${describeAxis(up)}</small>`}
    <div class="${up ? "frame map" : "frame"}"><svg height="${up ? MAP_HEIGHT : LINE_HEIGHT}" role="img" aria-label="${label}">
    ${up ? mapAreas(across, up, map) : lineAreas(across, map)}
    <rect class="border" width="100%" height="100%"/>
    ${ticksOf(across).map((value) => {
      const share = shareOfCell(across, value);
      const anchor = share < EDGE_SHARE ? "start" : share > 1 - EDGE_SHARE ? "end" : "middle";
      return html`<svg x="${percent(share)}" y="100%"><path class="tick" d="M0 0v5"/><text y="19" text-anchor="${anchor}">${formatValue(across, value)}</text></svg>`;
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

function area(outcome: Outcome, left = 0, right = 1, bottom = 0, top = 1): Markup {
  return html`<rect class="area" fill="url(#${outcome})" x="${percent(left)}" y="${percent(1 - top)}" width="${percent(right - left)}" height="${percent(top - bottom)}"/>`;
}

function lineAreas(axis: SweptAxis, { ranges = [] }: FormulaSweep): Content {
  const spans = ranges.map(({ from, to, verdict }) => {
    const [left, right] = [shareOfCell(axis, Math.max(0, from - 0.5)), shareOfCell(axis, to + 0.5)];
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

/** Round values: powers of two on a log scale, and otherwise multiples of 1, 2 or 5 in the axis's own unit. */
export function ticksOf({ from, to, scale, unit }: SweptAxis): number[] {
  if (scale === "geometric") {
    const [least, most] = [Math.ceil(Math.log2(from || MiB)), Math.floor(Math.log2(to))];
    const step = Math.ceil((most - least + 1) / MOST_TICKS);
    const powers = Array.from(
      { length: Math.floor((most - least) / step) + 1 },
      (_, index) => 2 ** (least + index * step),
    );
    // An axis that starts at 0 continues from 1Mi, so both are in the same place.
    return from === 0 ? [0, ...powers.slice(1)] : powers;
  }
  const unitSize = unit === "bytes" ? 1024 ** Math.floor(Math.log2(Math.max(1, (to - from) / 2)) / 10) : 1;
  const ticks = scaleLinear([from / unitSize, to / unitSize], [0, 1]).ticks(MOST_TICKS - 2);
  return ticks.map((tick) => tick * unitSize).filter(Number.isInteger);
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

function marker(verdict: Outcome): Markup {
  if (verdict === "violated") return html`<path class="observed violated" d="M-5 0l5-5l5 5l-5 5z"/>`;
  return html`<circle class="observed ${verdict}" r="7"/>`;
}

function percent(share: number): string {
  return `${Number((100 * share).toFixed(3))}%`;
}
