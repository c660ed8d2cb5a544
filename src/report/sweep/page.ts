import { type FormulaSweep, type SweepResult, type SweptFlip, wasTried } from "../../analysis/sweep/sweep-result.ts";
import { html, type Markup } from "../html/markup.ts";
import { STYLE } from "../html/style.ts";
import { area, marker, PATTERNS, plot } from "./plot.ts";
import {
  describeConfirmations,
  describeFlip,
  describeFlipCount,
  describeObservations,
  describeScan,
  describeStatus,
  describeSubject,
  listExplanations,
  OUTCOMES,
} from "./wording.ts";

const SWEEP_STYLE = html`<style>
.sweeps { display: grid; gap: 12px; }
.sweeps.maps { grid-template-columns: repeat(auto-fill, minmax(min(460px, 100%), 1fr)); }
.sweeps h3 { margin: 6px 0; }
.sweeps ul { margin: 8px 0; padding-left: 20px; font-size: 14px; }
.frame { margin: 6px 0 24px; }
.frame.map { margin: 12px 0 24px 54px; }
.frame svg text { font-size: 12px; }
.across { display: block; text-align: center; }
.patterns { position: absolute; width: 0; height: 0; }
pattern.held { color: var(--held); }
pattern.violated { color: var(--violated); }
pattern.inconclusive { color: var(--unsure); }
pattern.impossible, .verdict.impossible { color: var(--muted); }
pattern rect { fill: color-mix(in srgb, currentColor 28%, var(--page)); }
pattern.impossible rect { fill: var(--panel); }
pattern path { stroke: currentColor; stroke-width: 1.5; }
pattern.impossible path { stroke: var(--line); stroke-width: 1; }
.area { shape-rendering: crispEdges; }
svg .border, svg .tick { fill: none; stroke: var(--muted); stroke-width: 1; }
svg .observed { fill: var(--page); stroke: var(--ink); stroke-width: 2; }
svg .observed.violated { fill: var(--ink); }
svg .observed.held { fill: none; }
svg .observed.inconclusive { fill: none; stroke-dasharray: 2 2; }
.legend svg { display: inline-block; width: 24px; height: 16px; margin: 0; vertical-align: middle; }
</style>`;

export function renderSweepPage(result: SweepResult): string {
  const { axes, maps, notes, flips, run } = result;
  const tried = flips.filter(wasTried);
  const observed = new Set(tried.flatMap((flip) => Object.values(flip.observed ?? {}).map(({ verdict }) => verdict)));
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
    <title>oomlab sweep: ${describeSubject(result)}</title>${STYLE}${SWEEP_STYLE}</head>
    <body>${PATTERNS}<main>
    <h1>${describeSubject(result)}</h1>
    <p class="muted">${[describeScan(result), ...notes].join(" ")}</p>
    <p class="notice">${describeConfirmations(result)}</p>
    ${
      tried.some(({ confirmed }) => confirmed === false) &&
      html`<p class="notice alarm"><b>A real node disagrees with the model.</b> Trust <a href="#observed">what was observed</a>.</p>`
    }
    <h2>Predicted <small>The areas come from the model.${observed.size > 0 && " Only the marks were observed."}</small></h2>
    <ul class="legend">
    ${OUTCOMES.map((outcome) => html`<li><svg aria-hidden="true">${area(outcome)}</svg> ${outcome}</li>`)}
    ${[...observed].map((verdict) => html`<li><svg aria-hidden="true" viewBox="-12 -8 24 16">${marker(verdict)}</svg> observed: ${verdict}</li>`)}
    </ul>
    <div class="${axes.length > 1 ? "sweeps maps" : "sweeps"}">${maps.map((map) => formulaCard(result, map))}</div>
    ${
      tried.length > 0 &&
      html`<section id="observed"><h2>Observed <small>Each side is run at the nearest value that a trial can decide.
      ${run && html`<a href="report.html">The run's report</a> has the kernel's logs.`}</small></h2>
      ${tried.map((flip) => confirmation(result, flip))}</section>`
    }
    </main></body></html>
    `.source;
}

function formulaCard(result: SweepResult, map: FormulaSweep): Markup {
  const flips = result.flips.filter(({ formula }) => formula === map.formula);
  const flipList = html`<ul class="flips">${flips.map((flip) => html`<li><b>Flip:</b> ${describeFlip(result, flip)}</li>`)}</ul>`;
  return html`<figure class="card"><h3>${map.formula} <small>predicted: ${describeFlipCount(result, map.formula)}</small></h3>
    ${plot(result, map)}
    <ul>${listExplanations(result, map).map(
      ({ verdict, where, reason }) => html`<li><b class="verdict ${verdict}">${verdict}</b>, ${where}: ${reason}</li>`,
    )}</ul>
    ${flips.length > 0 && (map.ranges ? flipList : html`<details><summary>Every flip</summary>${flipList}</details>`)}
    </figure>`;
}

function confirmation(result: SweepResult, flip: SweptFlip): Markup {
  return html`<div class="${flip.confirmed === false ? "notice alarm" : "notice"}">
    <b>${describeStatus(flip)} for ${flip.formula}:</b> ${flip.reason}
    <ul><li>Predicted: ${describeFlip(result, flip)}</li>
    ${describeObservations(result, flip).map((line) => html`<li>${line}</li>`)}</ul></div>`;
}
