import { scaleLinear } from "d3-scale";
import { badness } from "../../kernel/badness.ts";
import type { Plan } from "../../plan/plan.ts";
import { highest, lowest } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import type { ObservedKill, ObservedProcess } from "../../verdict/result.ts";
import { groupDigits } from "../text.ts";
import { html, type Markup } from "./markup.ts";

const VICTIM = "victim";

interface Bar {
  process: ObservedProcess;
  count: number;
  fate: string;
  usageBytes: number;
  adjBytes: number;
}

export function badnessChart(kill: ObservedKill, { kernel: { pageBytes }, countingErrorBytes }: Plan): Markup {
  const pagesPerAdj = badness(0, 1, (kill.totalBytes ?? 0) / pageBytes);
  const takenAlong = new Set(kill.alsoKilled.map(({ pid }) => pid));
  const toBar = (process: ObservedProcess, baseAdj = 0): Bar => ({
    process,
    count: 1,
    fate: process.pid === kill.victim.pid ? VICTIM : takenAlong.has(process.pid) ? "killed with it" : "",
    usageBytes: (process.points - process.oomScoreAdj * pagesPerAdj) * pageBytes,
    adjBytes: (process.oomScoreAdj - baseAdj) * pagesPerAdj * pageBytes,
  });
  const bars = kill.processes.map((process) => toBar(process));
  const whole = html`<figure class="points">
    <figcaption><b>Points of each process</b>, recomputed from the kernel's task table.
    Usage includes page tables. One unit of score weighs ${formatBytes(pagesPerAdj * pageBytes)} here.<br>
    <span class="key score"></span> score + <span class="key usage"></span> usage = <span class="key end"></span> points</figcaption>
    ${drawBars(mergeAlike(bars), describeInFull)}</figure>`;

  const victim = kill.processes.find(({ pid }) => pid === kill.victim.pid);
  const rival = kill.runnerUp;
  if (!victim || !rival) return whole;
  // What both scores are worth can be thousands of times the difference that decides.
  const baseAdj = Math.min(victim.oomScoreAdj, rival.oomScoreAdj);
  const leadBytes = (victim.points - rival.points) * pageBytes;
  return html`<div class="charts">${whole}<figure class="close-up">
    <figcaption><b>${describeLead(leadBytes, countingErrorBytes)}</b>
    The victim and the highest process ${kill.ruleMarginBytes === null ? "of another group" : "whose death would have given the other verdict"}, with both scores counted from ${baseAdj}.</figcaption>
    ${drawBars([toBar(victim, baseAdj), toBar(rival, baseAdj)], describeCloseUp)}</figure></div>`;
}

function describeLead(leadBytes: number, countingErrorBytes: number): string {
  const gap = formatBytes(Math.abs(leadBytes));
  if (Math.abs(leadBytes) <= countingErrorBytes)
    return `The difference, ${gap}, is within the counting error, so either could have died.`;
  return leadBytes > 0 ? `The deciding difference: ${gap}.` : `The victim was behind by ${gap}.`;
}

/** A group's processes share a bar where they have one fate, one score and, to the nearest MiB, one size. */
function mergeAlike(bars: readonly Bar[]): Bar[] {
  const merged = new Map<string, Bar>();
  for (const bar of bars) {
    const key = `${bar.process.group} ${bar.fate} ${bar.adjBytes} ${Math.round(bar.usageBytes / MiB)}`;
    const earlier = merged.get(key);
    merged.set(key, earlier ? { ...earlier, count: earlier.count + 1 } : bar);
  }
  return [...merged.values()];
}

function describeInFull({ process, usageBytes, adjBytes }: Bar): string {
  return `score ${process.oomScoreAdj} (${formatBytes(adjBytes)}) + usage ${formatBytes(usageBytes)} = ${groupDigits(process.points)} points`;
}

function describeCloseUp({ usageBytes, adjBytes }: Bar): string {
  return `extra score ${formatBytes(adjBytes)} + usage ${formatBytes(usageBytes)}`;
}

/** Usage starts where the score ends, so a negative score runs left of zero and usage leads back from there. */
function drawBars(bars: readonly Bar[], describe: (bar: Bar) => string): Markup {
  const least = lowest([0, ...bars.map(({ adjBytes }) => adjBytes)]);
  const most = highest([0, ...bars.map(({ adjBytes, usageBytes }) => adjBytes + usageBytes)]);
  const x = scaleLinear([least, most], [0, 100]);
  const span = (kind: string, from: number, to: number): Markup =>
    html`<i class="${kind}" style="left:${x(Math.min(from, to)).toFixed(2)}%;width:${Math.abs(x(to) - x(from)).toFixed(2)}%"></i>`;
  const rows = bars.map((bar) => {
    const { process, count, fate, adjBytes, usageBytes } = bar;
    const endBytes = adjBytes + usageBytes;
    return html`<li>${process.group} <small>${count > 1 ? `each of ${count} processes, to within 1Mi` : `pid ${process.pid}`}</small>
      ${fate && html`<b class="${fate === VICTIM ? "tag loud" : "tag"}">${fate === VICTIM && "✗ "}${fate}</b>`}
      <div class="bar" aria-hidden="true">${[
        span("score", 0, adjBytes),
        span("usage", adjBytes, endBytes),
        least < 0 && span("zero", 0, 0),
        span("end", endBytes, endBytes),
      ]}</div><small>${describe(bar)}</small></li>`;
  });
  return html`<ol class="bars">${rows}</ol>${least < 0 && html`<small>The dotted line is zero. A negative score runs to its left.</small>`}`;
}
