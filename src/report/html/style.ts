import { html } from "./markup.ts";

export const STYLE = html`<style>
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --ink: #1b1f24; --muted: #555e69; --line: #d0d6dd;
  --link: #0a58b8; --held: #11632f; --held-fill: #e6f4ea; --violated: #b01820; --violated-fill: #fde9e8;
  --unsure: #715000; --unsure-fill: #fdf4d7; --usage: #1768c9; --adj: #b06a00; }
@media (prefers-color-scheme: dark) {
  :root { --page: #111418; --panel: #1b2027; --ink: #e6e9ed; --muted: #a3adb9; --line: #39424d;
    --link: #7db7ff; --held: #77d896; --held-fill: #14291c; --violated: #ff9a94; --violated-fill: #3a1a1b;
    --unsure: #eccb62; --unsure-fill: #302813; --usage: #5aa5fa; --adj: #dda040; }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
.violated { --mark: var(--violated); --fill: var(--violated-fill); }
.inconclusive { --mark: var(--unsure); --fill: var(--unsure-fill); }
.held { --mark: var(--held); --fill: var(--held-fill); }
.skipped { --mark: var(--muted); --fill: var(--panel); }
:is(span, p):is(.violated, .inconclusive, .held, .skipped) { color: var(--mark); font-weight: 600; }
.strong { font-weight: 600; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; }
main { max-width: 1180px; margin: auto; padding: 20px 14px 48px; }
h1 { font-size: 1.6em; line-height: 1.2; margin: 0; }
h2 { font-size: 1.15em; margin: 1.4em 0 .5em; }
h3 { font-size: 1.1em; margin: 0; }
h4 { margin: 1.2em 0 .3em; }
p { margin: .5em 0; }
a { color: var(--link); }
small, .muted { color: var(--muted); font-size: 13px; font-weight: normal; }
h2 small, h3 small, dd small, figure > small, .bar + small { display: block; }
summary { cursor: pointer; padding: 6px 0; }
figure { margin: 0; }
pre, .quoted { font: 12px/1.4 ui-monospace, monospace; background: var(--panel); padding: 8px; border-radius: 4px; }
pre { overflow: auto; max-height: 70vh; overflow-wrap: normal; }
.reason { white-space: pre-wrap; }
.scrolls { overflow-x: auto; }
.notice { margin: 10px 0; padding: 8px 12px; background: var(--panel); border-left: 5px solid var(--line); }
.notice:is(.held, .inconclusive) { background: var(--fill); border-color: var(--mark); }
.items { margin: 4px 0; padding-left: 20px; }
.alarm { background: var(--violated-fill); border-color: var(--violated); }
.cards { display: grid; gap: 10px; grid-template-columns: repeat(auto-fit, minmax(min(270px, 100%), 1fr)); }
.cards.wide { grid-template-columns: repeat(auto-fit, minmax(min(460px, 100%), 1fr)); }
.plots { grid-template-columns: repeat(auto-fill, minmax(min(270px, 100%), 1fr)); }
.card, .plot { border: 1px solid var(--line); border-radius: 6px; padding: 6px 12px 10px; }
.card .items { font-size: 14px; }
.card .items:has(.items), .card .items .items { list-style: none; margin: 0 0 4px; padding: 0; }
.legend, .bars { list-style: none; margin: 0; padding: 0; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px; margin: 8px 0; font-size: 13px; }
.verdict { white-space: nowrap; }
.verdict.held { color: var(--held); }
.verdict.violated { color: var(--violated); }
.verdict.inconclusive { color: var(--unsure); }
.verdict.skipped { color: var(--muted); }
.tag { display: inline-block; padding: 0 5px; border: 1px solid; border-radius: 4px; font-size: 12px; font-weight: 600; }
.loud { background: var(--violated); border-color: var(--violated); color: var(--page); }
th { text-align: left; }
.grid { width: 100%; border-spacing: 3px; }
.grid th { padding: 4px 8px; overflow-wrap: break-word; }
.grid thead th { width: 15%; }
.grid thead th:first-child { width: 24%; }
.grid td { min-width: 140px; padding: 0; border-radius: 4px; background: var(--panel); vertical-align: top; }
.grid td.held { background: var(--held-fill); }
.grid td.violated { background: var(--violated-fill); box-shadow: inset 4px 0 var(--violated); }
.grid td.inconclusive { background: var(--unsure-fill); }
.grid td:hover, .grid td:focus-within { outline: 2px solid var(--link); }
.grid a, .grid td.absent { padding: 5px 10px; color: inherit; text-decoration: none; }
.grid a, .grid small, .killed { display: block; }
.killed { font-size: 13px; }
.formula { display: none; font-size: 13px; font-weight: 600; }
.cell { margin: 16px 0; padding: 14px; border: 1px solid var(--line); border-radius: 6px; scroll-margin-top: 8px; }
.cell:target { outline: 2px solid var(--link); }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 16px; }
dt { color: var(--muted); }
dd { margin: 0; }
.long { max-height: 70vh; overflow-y: auto; }
.data { border-spacing: 0; font-size: 13px; }
.data tr { scroll-margin-top: 60px; }
.data th { position: sticky; top: 0; background: var(--page); vertical-align: bottom; }
.data :is(th, td) { padding: 3px 7px; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap; }
.data td:first-child { min-width: 200px; white-space: normal; }
.data :is(.violated, .inconclusive) td { background: var(--fill); }
.data tr:target { outline: 2px solid var(--link); outline-offset: -2px; }
${Array.from({ length: 16 }, (_, index) => html`.data[data-left~="${index + 1}"] tr > :nth-child(${index + 1}) { text-align: left; }`)}
.charts { display: grid; gap: 14px 32px; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)); }
figcaption { margin: 4px 0; font-size: 14px; }
.bars li { margin: 8px 0; font-size: 14px; }
.bar { position: relative; height: 18px; margin: 3px 2px 1px; background: var(--panel); }
.bar i { position: absolute; top: 0; bottom: 0; }
.adj { background: repeating-linear-gradient(135deg, var(--adj) 0 2px, transparent 2px 6px); }
.usage { background: var(--usage); }
.bar .usage { top: 3px; bottom: 3px; }
.end { border-left: 2px solid var(--ink); }
.zero { border-left: 2px dotted var(--ink); }
.bar .end, .bar .zero { top: -2px; bottom: -2px; }
.bar, .key { print-color-adjust: exact; }
.key { display: inline-block; width: 22px; height: 12px; }
.key.end { width: 0; margin: 0 2px; }
.key.unlimited { height: 6px; border-top: 3px solid var(--usage); }
.key.limited { height: 6px; border-top: 3px dashed var(--adj); }
svg { display: block; width: 100%; margin-bottom: 6px; overflow: visible; }
svg text { fill: var(--muted); font-size: 14px; }
svg path { fill: none; stroke-width: 2.5; }
svg .rule { stroke: var(--line); stroke-width: 1; }
svg .plateau { fill: var(--line); opacity: .4; }
svg .unlimited { stroke: var(--usage); }
svg .limited { stroke: var(--adj); stroke-dasharray: 6 5; }
.prediction { margin: 14px 0; padding: 8px 12px; border: 2px dashed var(--line); border-radius: 6px; }
.prediction h4 { margin: 0; }
.room > svg { width: calc(100% - 72px); margin: 14px 8px 8px 64px; }
.room svg text { font-size: 12px; }
.room .left { stroke: var(--usage); stroke-width: 2; stroke-linejoin: round; stroke-linecap: round; }
.room .samples { stroke-width: 4; }
.room .left, .room line { vector-effect: non-scaling-stroke; }
.room .hard { stroke: var(--violated); stroke-width: 1.5; stroke-dasharray: 7 4; }
.room .soft { stroke: var(--adj); stroke-width: 2; stroke-dasharray: 2 3; }
.room .legend svg { display: inline-block; width: 24px; height: 10px; margin: 0; }
.event { color: var(--muted); }
.event.kill { color: var(--violated); }
.event.eviction { color: var(--adj); }
.event.restart { color: var(--held); }
.event line { stroke: currentColor; opacity: .45; }
.event circle { fill: currentColor; stroke: var(--page); }
.events { margin: 8px 0; border-collapse: collapse; font-size: 14px; }
.events th, .events td { padding: 3px 0; border-bottom: 1px solid var(--line); vertical-align: top; }
.events tr > :first-child { padding-right: 12px; text-align: right; white-space: nowrap; }
@media (max-width: 760px) {
  .grid, .grid tbody, .formula { display: block; }
  .grid thead { display: none; }
  .grid tr { display: grid; grid-template-columns: 1fr 1fr; gap: 4px; margin-bottom: 10px; }
  .grid th, .grid .spans { grid-column: 1 / -1; }
  .grid th { padding: 0; overflow-wrap: anywhere; }
  .grid td { min-width: 0; }
  .grid a { height: 100%; }
  dl { display: block; }
  dt { margin-top: 6px; font-size: 13px; font-weight: 600; }
}
</style>`;
