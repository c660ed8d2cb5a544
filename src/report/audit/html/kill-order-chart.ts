import { scaleSymlog } from "d3-scale";
import { highest, lowest } from "../../../util/numbers.ts";
import { formatBytes, GiB, MiB, TiB } from "../../../util/quantity.ts";
import { html, type Markup } from "../../html/markup.ts";
import type { Row } from "./kill-order-rows.ts";

/** The scale is linear up to about this difference, and logarithmic beyond. */
const LINEAR_BYTES = 8 * MiB;
const TICK_BYTES = [32 * MiB, GiB, 32 * GiB, TiB];
/** As a percentage of the axis. */
const LEAST_TICK_GAP = 14;

/**
 * What oom_score_adj adds to every badness can be thousands of times the differences that decide.
 * So bars start from the middle row's badness, where the rows lie closest together.
 */
export function killOrderChart(rows: readonly Row[]): Markup {
  const baseBytes = rows[Math.floor(rows.length / 2)]?.badnessBytes ?? 0;
  const gaps = rows.map(({ badnessBytes }) => badnessBytes - baseBytes);
  const x = scaleSymlog([lowest([0, ...gaps]), highest([LINEAR_BYTES, ...gaps])], [0, 100]).constant(LINEAR_BYTES);
  const percent = (value: number): string => `${Number(value.toFixed(1))}%`;
  const ticksTowards = (sign: number): number[] => {
    let last = x(0);
    return TICK_BYTES.map((bytes) => sign * bytes).filter((bytes) => {
      if (x(bytes) < 0 || x(bytes) > 100 || Math.abs(x(bytes) - last) < LEAST_TICK_GAP) return false;
      last = x(bytes);
      return true;
    });
  };
  const ticks = [...ticksTowards(-1), 0, ...ticksTowards(1)].map(
    (bytes) => html`<span style="left:${percent(x(bytes))}">${formatSigned(bytes)}</span>`,
  );
  const items = rows.map((row, index) => {
    const { place, container, oomScoreAdj, badnessBytes, style, tags } = row;
    const gap = badnessBytes - baseBytes;
    const classes = [style, place > (rows[index - 1]?.place ?? 0) + 1 && "after-gap"].filter(Boolean).join(" ");
    const usage = container.usageBytes === null ? "usage unknown" : `uses ${formatBytes(container.usageBytes)}`;
    const processes = (container.processes ?? 1) > 1 && ` in ${container.processes}`;
    return html`<li${classes && html` class="${classes}"`}><span>${place}</span><span>${container.id}${tags.map((tag) => html` <b class="tag">${tag}</b>`)}</span><div class="bar"><i style="left:${percent(x(Math.min(gap, 0)))};width:${percent(Math.abs(x(gap) - x(0)))}"></i></div><span><b>${formatSigned(gap)}</b> <small>adj ${oomScoreAdj}, ${usage}${processes}</small></span></li>`;
  });
  return html`<ol class="order" style="--zero:${percent(x(0))}"><li class="axis" aria-hidden="true"><span></span><span>Badness less ${formatBytes(baseBytes)}, on a logarithmic scale</span><div class="bar">${ticks}</div></li>${items}</ol>`;
}

function formatSigned(bytes: number): string {
  return `${bytes > 0 ? "+" : bytes < 0 ? "−" : ""}${formatBytes(Math.abs(bytes))}`;
}
