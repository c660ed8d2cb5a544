// The room left over time. Positions across are shares of the width, so that the chart fits any screen and its text keeps its size.

import { scaleLinear } from "d3-scale";
import type { Plan } from "../../plan/plan.ts";
import { highest, lowest } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import type { TimelineEvent, TrialResult } from "../../verdict/result.ts";
import { describeEvent } from "../timeline.ts";
import { html, type Markup } from "./markup.ts";

const PLOT_HEIGHT = 240;
const ROW_HEIGHT = 18;
/** Without a threshold, the chart is linear up to twice this. */
const DEFAULT_FOCUS_BYTES = 100 * MiB;

/** Each kind of event has a row under the plot, so that the marks need no labels, which would overlap. */
const ROWS: Record<TimelineEvent["event"], string> = {
  growth: "growth",
  skip: "skip",
  "soft-threshold": "threshold",
  threshold: "threshold",
  "eviction-starts": "eviction",
  eviction: "eviction",
  kill: "kill",
  restart: "restart",
  "memory-pressure": "condition",
  "memory-pressure-ends": "condition",
  "not-ready": "condition",
};

export function roomChart(plan: Plan, { roomLeft = [], timeline }: TrialResult): Markup {
  if (roomLeft.length === 0) return html`<p>The trial has no sample of the room left.</p>`;
  const thresholds = [
    { kind: "hard", bytes: plan.node.thresholds?.hardBytes ?? 0 },
    { kind: "soft", bytes: plan.node.thresholds?.softBytes ?? 0 },
  ].filter(({ bytes }) => bytes > 0);
  const { y, linearBytes, ticks } = scaleOfRoom(roomLeft.map(bytesOf), thresholds.map(bytesOf));
  const events = timeline.flatMap((one) => (one.seconds === null ? [] : { ...one, seconds: one.seconds }));
  const times = [...roomLeft, ...events].map(({ seconds }) => seconds);
  const x = scaleLinear([lowest([0, ...times]), highest([1, ...times])], [0, 100]);
  const across = (seconds: number): string => `${x(seconds).toFixed(2)}%`;
  const rows = [...new Set(Object.values(ROWS))].filter((row) => events.some(({ event }) => ROWS[event] === row));
  const rowY = (index: number): number => PLOT_HEIGHT + (index + 1) * ROW_HEIGHT;
  const level = (kind: string, at: number): Markup => html`<line class="${kind}" x2="100%" y1="${at}" y2="${at}"/>`;
  const labelled = (label: string, at: number): Markup =>
    html`${level("rule", at)}<text x="-7" y="${at + 4}" text-anchor="end">${label}</text>`;
  const points = roomLeft.map(({ seconds, bytes }) => `${x(seconds).toFixed(2)} ${y(bytes)}`);
  const key = (kind: string, text: string): Markup =>
    html`<li><svg aria-hidden="true">${level(kind, 5)}</svg> ${text}</li>`;

  return html`<figure class="room"><figcaption><b>Room left over time</b>: the pods' memory limit less their working set.
    ${y(linearBytes) > 0 && `The scale is linear up to ${formatBytes(linearBytes)}, and logarithmic in the shaded part.`}</figcaption>
    <ul class="legend">${key("left", "room left, with a dot for each sample")}${thresholds.map(({ kind, bytes }) => key(kind, `${kind} eviction threshold, ${formatBytes(bytes)}`))}</ul>
    <svg height="${rowY(rows.length) + 8}" role="img" aria-label="The room left over time, with a mark for each event of the table below">
    <rect class="plateau" width="100%" height="${y(linearBytes)}"/>
    ${ticks.map((bytes) => labelled(formatBytes(bytes), y(bytes)))}
    ${rows.map((row, index) => labelled(row, rowY(index)))}
    ${x.ticks(4).map((seconds) => html`<text x="${across(seconds)}" y="${rowY(rows.length) + 4}" text-anchor="middle">${seconds} s</text>`)}
    ${thresholds.map(({ kind, bytes }) => level(kind, y(bytes)))}
    ${events.map((one) => {
      const [at, bottom] = [across(one.seconds), rowY(rows.indexOf(ROWS[one.event]))];
      return html`<g class="event ${ROWS[one.event]}"><title>${one.seconds.toFixed(1)} s: ${describeEvent(plan, one)}</title><line x1="${at}" x2="${at}" y2="${bottom}"/><circle cx="${at}" cy="${bottom}" r="5"/></g>`;
    })}
    <svg height="${PLOT_HEIGHT}" viewBox="0 0 100 ${PLOT_HEIGHT}" preserveAspectRatio="none"><path class="left" d="M${points.join("L")}"/><path class="left samples" d="${points.map((point) => `M${point}h0`)}"/></svg>
    </svg></figure>`;
}

function bytesOf({ bytes }: { bytes: number }): number {
  return bytes;
}

/**
 * At least the lower half is linear, and has the lowest threshold that the room crossed in its middle.
 * On a scale that is logarithmic throughout, a slow leak from 140Mi to 95Mi would look flat beside 240Gi.
 */
function scaleOfRoom(
  samples: readonly number[],
  thresholds: readonly number[],
): { y(bytes: number): number; linearBytes: number; ticks: number[] } {
  const leastBytes = lowest(samples);
  const ascending = thresholds.toSorted((a, b) => a - b);
  const focusBytes = ascending.find((bytes) => bytes > leastBytes) ?? ascending.at(-1) ?? DEFAULT_FOCUS_BYTES;
  const linearBytes = 2 * focusBytes;
  const topBytes = highest([linearBytes, ...samples, ...thresholds]);
  const logSpan = Math.log(topBytes / linearBytes);
  const heightOf = (bytes: number): number =>
    bytes <= linearBytes ? Math.max(0, bytes) / linearBytes : 1 + Math.log(bytes / linearBytes) / Math.max(1, logSpan);
  const y = (bytes: number): number => Number((PLOT_HEIGHT * (1 - heightOf(bytes) / heightOf(topBytes))).toFixed(1));
  const middleBytes = 2 ** Math.round(Math.log2(Math.sqrt(linearBytes * topBytes)));
  const upper = [topBytes, ...(logSpan > 2 ? [middleBytes] : [])];
  const ticks = [0, focusBytes, linearBytes, ...upper.filter((bytes) => y(linearBytes) - y(bytes) >= ROW_HEIGHT)];
  return { y, linearBytes, ticks };
}
