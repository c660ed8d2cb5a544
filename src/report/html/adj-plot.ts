import { scaleLinear, scaleLog } from "d3-scale";
import type { Formula } from "../../kubernetes/formulas/formula.ts";
import { containerOomScoreAdj } from "../../kubernetes/oom-score-adj.ts";
import type { Container } from "../../kubernetes/pod.ts";
import { InputError } from "../../util/errors.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { html, type Markup } from "./markup.ts";

const FRAME = { width: 340, height: 220, left: 42, right: 322, top: 12, bottom: 180 };
const SAMPLES_PER_DOUBLING = 8;
const MOST_TICKS = 6;
const PLATEAU_ADJ = 999;

interface Sample {
  request: number;
  /** Null where the formula has no value. */
  adj: number | null;
}

export function adjPlot(formula: Formula, capacity: number): Markup {
  const doublings = Math.log2(capacity / MiB);
  const requests = Array.from({ length: Math.floor(doublings * SAMPLES_PER_DOUBLING) + 1 }, (_, step) =>
    Math.round(MiB * 2 ** (step / SAMPLES_PER_DOUBLING)),
  );
  const unlimited = requests.map((request) => sample(formula, capacity, request, {}));
  const limited = requests.map((request) => sample(formula, capacity, request, { memory: request }));
  const x = scaleLog([MiB, capacity], [FRAME.left, FRAME.right]);
  const y = scaleLinear([0, 1000], [FRAME.bottom, FRAME.top]);
  const path = (samples: Sample[]): string =>
    samples
      .map(({ request, adj }, index) => {
        const continues = typeof samples[index - 1]?.adj === "number";
        return adj === null ? "" : `${continues ? "L" : "M"}${x(request).toFixed(1)} ${y(adj).toFixed(1)}`;
      })
      .join("");
  const tickStep = SAMPLES_PER_DOUBLING * Math.ceil(doublings / (MOST_TICKS - 1));
  const plateauEnd = findPlateauEnd(unlimited);
  const hasGaps = [...unlimited, ...limited].some(({ adj }) => adj === null);

  return html`<figure class="plot"><figcaption><b>${formula.name}</b> <small>computed</small></figcaption>
    <svg viewBox="0 0 ${FRAME.width} ${FRAME.height}" role="img" aria-label="The oom_score_adj that ${formula.name} computes, against the request">
    ${
      plateauEnd &&
      html`<rect class="plateau" x="${FRAME.left}" y="${FRAME.top}" width="${(x(plateauEnd) - FRAME.left).toFixed(1)}" height="${FRAME.bottom - FRAME.top}"/>
      <text x="${FRAME.left + 6}" y="${FRAME.top + 26}">${PLATEAU_ADJ} plateau</text>`
    }
    ${[0, 250, 500, 750, 1000].map(
      (adj) =>
        html`<path class="rule" d="M${FRAME.left} ${y(adj)}H${FRAME.right}"/><text x="${FRAME.left - 5}" y="${y(adj) + 4}" text-anchor="end">${adj}</text>`,
    )}
    ${requests
      .filter((_, step) => step % tickStep === 0)
      .map(
        (request) =>
          html`<path class="rule" d="M${x(request).toFixed(1)} ${FRAME.bottom}v4"/><text x="${x(request).toFixed(1)}" y="${FRAME.bottom + 17}" text-anchor="middle">${formatBytes(request)}</text>`,
      )}
    <text x="${(FRAME.left + FRAME.right) / 2}" y="${FRAME.height - 5}" text-anchor="middle">memory request (log scale)</text>
    <path class="unlimited" d="${path(unlimited)}"/><path class="limited" d="${path(limited)}"/></svg>
    <small>${formula.summary}.
    ${plateauEnd && `With no limit, every plotted request up to ${formatBytes(plateauEnd)} gets ${PLATEAU_ADJ}.`}
    ${hasGaps && "The formula has no value for some requests, which are left out."}</small></figure>`;
}

function sample(formula: Formula, capacity: number, request: number, limits: { memory?: number }): Sample {
  // With no CPU amounts the pod is Burstable, even at a limit equal to its request.
  const container: Container = { name: "main", role: "regular", resources: { requests: { memory: request }, limits } };
  const pod = { name: "plotted", containers: [container], priority: 0 };
  try {
    return { request, adj: containerOomScoreAdj(formula, pod, container, capacity) };
  } catch (error) {
    if (error instanceof InputError) return { request, adj: null };
    throw error;
  }
}

function findPlateauEnd(samples: readonly Sample[]): number | undefined {
  const firstOff = samples.findIndex(({ adj }) => adj !== PLATEAU_ADJ);
  const length = firstOff < 0 ? samples.length : firstOff;
  return length > 1 ? samples[length - 1]?.request : undefined;
}
