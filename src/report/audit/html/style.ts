import { html } from "../../html/markup.ts";

export const AUDIT_STYLE = html`<style>
nav { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 8px 0; }
#finder { margin: 12px 0; }
#finder input { width: min(440px, 100%); padding: 6px 10px; font: inherit; }
.searching .overview, .searching #kill-order > p, .node.filtered figure { display: none; }
.data th button { padding: 0; border: 0; background: none; color: inherit; font: inherit; text-align: inherit; cursor: pointer; }
.data th button::after { content: " ↕"; color: var(--muted); }
.data th[aria-sort="ascending"] button::after { content: " ↑"; color: inherit; }
.data th[aria-sort="descending"] button::after { content: " ↓"; color: inherit; }
#all-findings .long { content-visibility: auto; contain-intrinsic-size: auto 300px; }
.box { display: grid; gap: 0 24px; grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); margin-left: -20px; }
.box:not(:has(.patch)) { display: block; }
.box pre { margin: 6px 0; max-height: none; }
.apply { color: var(--ink); user-select: all; }
section > .items:has(> li > :is(.violated, .inconclusive, .muted)) { list-style: none; padding: 0; }
.node { border-top: 1px solid var(--line); }
.node > div { padding-bottom: 16px; scroll-margin-top: 44px; }
.node figure { margin-bottom: 14px; }
.order { list-style: none; margin: 0; padding: 0; font-size: 13px; }
.order li { display: grid; gap: 0 10px; grid-template-columns: 28px minmax(0, 5fr) minmax(0, 3fr) minmax(0, 2.8fr); align-items: center; padding: 2px 4px; background: var(--fill); }
.order { --fill: transparent; --mark: var(--usage); }
.order li > :first-child { color: var(--muted); text-align: right; }
.order .after-gap { border-top: 2px dotted var(--muted); }
.order .tag { font-size: 11px; line-height: 1.3; }
.order .violated .tag, .order .inconclusive .tag { color: var(--mark); }
.order .runaway { --mark: var(--adj); }
.order .runaway .tag:last-child { padding: 0; border: 0; color: var(--muted); font-weight: normal; }
.order .runaway i { background: repeating-linear-gradient(135deg, var(--mark) 0 3px, transparent 3px 5px); }
.order .bar { height: 14px; margin: 0; background: none; }
.order .bar i { min-width: 2px; background-color: var(--mark); }
.order .runaway .bar i { background-color: transparent; outline: 1px solid var(--mark); outline-offset: -1px; }
.order .bar::after { content: ""; position: absolute; inset: -2px auto -2px var(--zero); border-left: 1px solid var(--muted); }
.order .axis { color: var(--muted); font-size: 11px; border-bottom: 1px solid var(--line); }
.axis .bar span { position: absolute; transform: translateX(-50%); white-space: nowrap; }
.order .axis .bar::after { content: none; }
@media (max-width: 760px) {
  .box { display: block; }
  .order li { grid-template-columns: 26px minmax(0, 1fr); padding: 4px 14px 4px 0; }
  .order li > :nth-child(n + 3) { grid-column: 2; margin-top: 3px; }
}
</style>`;
