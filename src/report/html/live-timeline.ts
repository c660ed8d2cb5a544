import type { Plan } from "../../plan/plan.ts";
import type { TrialResult } from "../../verdict/result.ts";
import { describeEvent, describeNodeHealth } from "../timeline.ts";
import { html, type Markup } from "./markup.ts";
import { roomChart } from "./room-chart.ts";

const MOST_EVENTS_OPEN = 40;

/** What happened in a live trial, as a chart and in words. */
export function liveTimeline(plan: Plan, trial: TrialResult): Markup {
  const rows = trial.timeline.map(
    (one) => html`<tr><td>${one.seconds?.toFixed(1)}</td><td>${describeEvent(plan, one)}</td></tr>`,
  );
  const table = (shown: readonly Markup[]): Markup =>
    html`<table class="events"><thead><tr><th scope="col">Seconds</th><th scope="col">Event</th></tr></thead><tbody>${shown}</tbody></table>`;
  const [first, rest] = [rows.slice(0, MOST_EVENTS_OPEN), rows.slice(MOST_EVENTS_OPEN)];
  return html`<p>${trial.killer && html`The <b>${trial.killer}</b> acted first.`} The node ${describeNodeHealth(trial)}.</p>
    ${plan.trigger.kind === "live" && roomChart(plan, trial)}
    ${table(first)}
    ${rest.length > 0 && html`<details><summary>${rest.length} more</summary>${table(rest)}</details>`}`;
}
