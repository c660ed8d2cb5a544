import { scaleSymlog } from "d3-scale";
import { highest, lowest } from "../../../util/numbers.ts";
import { formatBytes, MiB } from "../../../util/quantity.ts";
import { html, type Markup } from "../../html/markup.ts";
import type { Row } from "./kill-order-rows.ts";

/** From 1Mi to 16Ti. */
const TICK_BYTES = Array.from({ length: 13 }, (_, power) => MiB * 4 ** power);
/** As a percentage of the axis. */
const LEAST_TICK_GAP = 18;

/**
 * What oom_score_adj adds to every badness can be thousands of times the differences that decide.
 * So bars start from the middle row's badness. The scale is about linear for the nearer half of the rows, and
 * logarithmic beyond, so that one outlier does not flatten the rest.
 */
export function killOrderChart(rows: readonly Row[]): Markup {
  const baseBytes = middleOf(rows.map(({ badnessBytes }) => badnessBytes));
  const gaps = rows.map(({ badnessBytes }) => badnessBytes - baseBytes);
  const linearBytes = Math.max(MiB, middleOf(gaps.map(Math.abs).sort((a, b) => a - b)));
  const x = scaleSymlog([lowest([0, ...gaps]), highest([MiB, ...gaps])], [0, 100]).constant(linearBytes);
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
    const usage = container.usageBytes === null ? "usage assumed" : `uses ${formatBytes(container.usageBytes)}`;
    const processes = (container.processes ?? 1) > 1 && ` in ${container.processes} processes`;
    return html`<li${classes && html` class="${classes}"`}><span>${place}</span><span>${container.id}${tags.map((tag) => html` <b class="tag">${tag}</b>`)}</span><div class="bar"><i style="left:${percent(x(Math.min(gap, 0)))};width:${percent(Math.abs(x(gap) - x(0)))}"></i></div><span><b>${formatSigned(gap)}</b> <small>adj ${oomScoreAdj}, ${usage}${processes}</small></span></li>`;
  });
  return html`<ol class="order" style="--zero:${percent(x(0))}"><li class="axis" aria-hidden="true"><span></span><span>Badness minus ${formatBytes(baseBytes)}, on a partly logarithmic scale</span><div class="bar">${ticks}</div></li>${items}</ol>`;
}

function middleOf(sorted: readonly number[]): number {
  return sorted[Math.floor(sorted.length / 2)] ?? 0;
}

function formatSigned(bytes: number): string {
  return `${bytes > 0 ? "+" : bytes < 0 ? "−" : ""}${formatBytes(Math.abs(bytes))}`;
}
