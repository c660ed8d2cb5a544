import { scaleLinear } from "d3-scale";
import { badness } from "../../kernel/badness.ts";
import type { Plan } from "../../plan/plan.ts";
import { highest, lowest, sum } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { plural } from "../../util/text.ts";
import type { ObservedKill, ObservedProcess } from "../../verdict/result.ts";
import { groupDigits, MOST_ROWS_SHOWN } from "../text.ts";
import { html, type Markup } from "./markup.ts";

const VICTIM = "victim";

interface Bar {
  process: ObservedProcess;
  count: number;
  fate: string;
  usageBytes: number;
  adjBytes: number;
}

export function badnessChart(kill: ObservedKill, plan: Plan): Markup {
  const { pageBytes } = plan.kernel;
  const pagesPerAdj = badness(0, 1, (kill.totalBytes ?? 0) / pageBytes);
  const alsoKilled = new Set(kill.alsoKilled.map(({ pid }) => pid));
  const toBar = (process: ObservedProcess, baseAdj = 0): Bar => ({
    process,
    count: 1,
    fate: process.pid === kill.victim.pid ? VICTIM : alsoKilled.has(process.pid) ? "killed with it" : "",
    usageBytes: (process.points - process.oomScoreAdj * pagesPerAdj) * pageBytes,
    adjBytes: (process.oomScoreAdj - baseAdj) * pagesPerAdj * pageBytes,
  });
  const merged = mergeAlike(kill.processes.map((process) => toBar(process)));
  const bars = merged.filter(({ fate }, rank) => rank < MOST_ROWS_SHOWN || fate === VICTIM);
  const hiddenCount = kill.processes.length - sum(bars.map(({ count }) => count));
  const whole = html`<figure class="badness">
    <figcaption><b>Badness of each process</b>, recomputed from the kernel's task table.
    Usage includes page tables. One unit of oom_score_adj weighs ${formatBytes(pagesPerAdj * pageBytes)} here.<br>
    <span class="key adj"></span> oom_score_adj + <span class="key usage"></span> usage = <span class="key end"></span> badness</figcaption>
    ${drawBars(bars, describeInFull)}
    ${hiddenCount > 0 && html`<small>… and ${plural(hiddenCount, "process", "processes")} with a lower badness, which the raw kernel log lists.</small>`}</figure>`;

  const victim = kill.processes.find(({ pid }) => pid === kill.victim.pid);
  const runnerUp = kill.runnerUp;
  if (!victim || !runnerUp) return whole;
  // The share of badness that both have from oom_score_adj can be thousands of times their difference, and would hide it.
  const baseAdj = Math.min(victim.oomScoreAdj, runnerUp.oomScoreAdj);
  const marginBytes = (victim.points - runnerUp.points) * pageBytes;
  return html`<div class="charts">${whole}<figure class="close-up">
    <figcaption><b>${describeMargin(marginBytes, plan.countingErrorBytes)}</b>
    The victim and the highest process ${describeRunnerUp(kill, plan)}, without the oom_score_adj of ${baseAdj} that both have.</figcaption>
    ${drawBars([toBar(victim, baseAdj), toBar(runnerUp, baseAdj)], describeCloseUp)}</figure></div>`;
}

/** A live verdict depends on all deaths, so another victim in one kill need not change it. */
function describeRunnerUp({ ruleMarginBytes, runnerUp }: ObservedKill, { trigger, mustSurvive }: Plan): string {
  if (ruleMarginBytes === null) return "of another group";
  if (trigger.kind !== "live") return "whose death would have given the other verdict";
  return mustSurvive.includes(runnerUp?.group ?? "") ? "that must survive" : "that the rule allows to die";
}

function describeMargin(marginBytes: number, countingErrorBytes: number): string {
  const gap = formatBytes(Math.abs(marginBytes));
  if (Math.abs(marginBytes) <= countingErrorBytes)
    return `The difference, ${gap}, is within the counting error, so either could have died.`;
  return marginBytes > 0 ? `The deciding difference: ${gap}.` : `The victim was behind by ${gap}.`;
}

/** Processes of one group share a bar if they have the same fate, the same oom_score_adj and, to the nearest Mi, the same size. */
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
  return `oom_score_adj ${process.oomScoreAdj} (${formatBytes(adjBytes)}) + usage ${formatBytes(usageBytes)} = badness ${groupDigits(process.points)}`;
}

function describeCloseUp({ usageBytes, adjBytes }: Bar): string {
  return `extra oom_score_adj ${formatBytes(adjBytes)} + usage ${formatBytes(usageBytes)}`;
}

/** Usage starts where the oom_score_adj ends, so a negative oom_score_adj runs left of zero and usage runs back from there. */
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
        span("adj", 0, adjBytes),
        span("usage", adjBytes, endBytes),
        least < 0 && span("zero", 0, 0),
        span("end", endBytes, endBytes),
      ]}</div><small>${describe(bar)}</small></li>`;
  });
  return html`<ol class="bars">${rows}</ol>${least < 0 && html`<small>The dotted line is zero. A negative oom_score_adj runs to its left.</small>`}`;
}
