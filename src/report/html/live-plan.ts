// What was known of a live cell before its trials. Nothing here was observed.

import type { LiveTrigger, Plan } from "../../plan/plan.ts";
import { formatBytes } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { describeRace } from "../timeline.ts";
import { html, type Markup } from "./markup.ts";

const CONSEQUENCES = { held: " The rule would hold.", violated: " The rule would be broken.", inconclusive: "" };

/** By label. A plan that is not live has none. */
export function liveSettings({ trigger, node: { thresholds } }: Plan): Record<string, string> {
  if (trigger.kind !== "live") return {};
  const { hardBytes = 0, softBytes = 0, softGraceSeconds } = thresholds ?? {};
  const growths = trigger.growths.map(
    ({ group, bytesPerSecond, mostBytes }) =>
      `${group} by ${formatBytes(bytesPerSecond)} a second${mostBytes === null ? "" : ` until it has added ${formatBytes(mostBytes)}`}`,
  );
  const soft = softBytes > 0 ? `, soft threshold ${formatBytes(softBytes)} with ${softGraceSeconds} s of grace` : "";
  return {
    Growth: listSome(growths),
    Eviction: `${hardBytes > 0 ? `hard threshold ${formatBytes(hardBytes)}` : "no hard threshold"}${soft}`,
  };
}

export function racePrediction({ race, outcomes, doubt }: LiveTrigger, hasVictims: boolean): Markup {
  const possible = hasVictims ? outcomes.filter(({ isPossible }) => isPossible) : [];
  return html`<div class="prediction"><h4>Predicted, not observed <small>By the model, before the trial.</small></h4>
    <p>${describeRace(race)}</p>
    ${possible.map(
      ({ killer, reason, verdict }) =>
        html`<p>${race ? `If the ${killer} wins the race` : "With no race"}, ${reason}.${!doubt && CONSEQUENCES[verdict]}</p>`,
    )}</div>`;
}
