import { html } from "../../html/markup.ts";

export const AUDIT_STYLE = html`<style>
.violated { --mark: var(--violated); --fill: var(--violated-fill); }
.inconclusive { --mark: var(--unsure); --fill: var(--unsure-fill); }
.held { --mark: var(--held); --fill: var(--held-fill); }
.skipped { --mark: var(--muted); --fill: var(--panel); }
.outcome, .tile { background: var(--fill); border-color: var(--mark); }
.state { color: var(--mark); font-weight: 600; }
nav { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 8px 0; }
.tiles { display: grid; gap: 8px; grid-template-columns: repeat(auto-fill, minmax(min(340px, 100%), 1fr)); }
.tile { padding: 6px 10px; border-left: 4px solid var(--mark); border-radius: 4px; color: inherit; text-decoration: none; }
.tile > * { display: block; }
.tile:hover { outline: 2px solid var(--link); }
.small-tiles { display: flex; flex-wrap: wrap; gap: 3px; }
.small-tiles .tile { width: 30px; padding: 2px 0; border: 0; color: var(--mark); font-size: 12px; text-align: center; white-space: nowrap; }
.owner { display: grid; gap: 0 24px; grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); content-visibility: auto; contain-intrinsic-size: auto 300px; }
.owner:has(> div:empty) { display: block; }
.owner pre { margin: 6px 0; max-height: none; }
.items span.violated, .items span.inconclusive, .strong { font-weight: 600; }
.items span.violated, .items span.inconclusive { color: var(--mark); }
.stated td:first-child { min-width: 200px; }
.stated tr > * + * { white-space: nowrap; }
.items { margin: 4px 0; padding-left: 20px; }
h2 + .items:has(> li > .violated, > li > .inconclusive) { list-style: none; padding: 0; }
.owner { margin-left: -20px; }
.node { border-top: 1px solid var(--line); }
.node > div { padding-bottom: 16px; scroll-margin-top: 44px; }
.node figure + figure { margin-top: 14px; }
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
  .owner { display: block; }
  .order li { grid-template-columns: 26px minmax(0, 1fr); padding: 4px 14px 4px 0; }
  .order li > :nth-child(n + 3) { grid-column: 2; margin-top: 3px; }
}
</style>`;
