import type { SweepResult } from "../../analysis/sweep/sweep-result.ts";
import { legacy } from "../../kubernetes/formulas/legacy.ts";
import { listCandidates } from "../../workload/candidates.ts";
import type { Workload } from "../../workload/workload.ts";
import { type Blocks, quote } from "../document/document.ts";
import { toHtml, toPage } from "../document/to-html.ts";
import { containersTable } from "../html/containers-table.ts";
import { html } from "../html/markup.ts";
import { sweepBlocks } from "./document.ts";
import { PATTERNS } from "./plot.ts";
import { describeSubject } from "./wording.ts";

const SWEEP_STYLE = html`<style>
.cards:not(.wide) { grid-template-columns: minmax(0, 1fr); }
.card { min-width: 0; }
.card h3 { margin: 6px 0; }
.frame { margin: 6px 0 24px; }
.frame.map { margin: 12px 0 24px 54px; }
.frame svg text { font-size: 12px; }
.across { display: block; text-align: center; }
.patterns { position: absolute; width: 0; height: 0; }
pattern.held { color: var(--held); }
pattern.violated { color: var(--violated); }
pattern.inconclusive { color: var(--unsure); }
pattern.impossible { color: var(--muted); }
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

export function renderSweepPage(result: SweepResult, workload: Workload): string {
  const subject = describeSubject(result);
  const { containers, statedGroups } = listCandidates(workload, legacy);
  const blocks: Blocks = [
    ...sweepBlocks(result),
    {
      id: "workload",
      heading: "The workload",
      note: "These are its values before the sweep varies them.",
      blocks: [
        workload.description !== "" && { paragraph: quote(workload.description) },
        ...containersTable(containers, workload.pressure === "live", statedGroups),
      ],
    },
  ];
  const body = html`${PATTERNS}<h1>${subject}</h1>${toHtml(blocks)}`;
  return toPage(`oomlab sweep: ${subject}`, body, { style: SWEEP_STYLE });
}
