import { expect, test } from "vitest";
import { renderDryRun } from "../../src/report/dry-run.ts";
import { renderHtml } from "../../src/report/html/page.ts";
import { chooseTrials } from "../../src/report/html/trial-evidence.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { describeAssumptions, describeFirstKillers } from "../../src/report/summary/cell-facts.ts";
import { listScopeNotes } from "../../src/report/summary/overview.ts";
import { renderRun } from "../../src/report/terminal.ts";
import { describeRace } from "../../src/report/timeline.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { EVICTED, LIVE_INPUT, OUTRUN, withTrial } from "../support/live-run.ts";
import { HELD, SKIPPED } from "../support/report-input.ts";

const plain = (text) => text;
const inputOf = (...results) => ({ ...LIVE_INPUT, results });
const withPlan = (cell, changes) => ({ ...cell, plan: { ...cell.plan, ...changes } });

const SAMPLES = {
  "no samples": [],
  "one sample": [{ seconds: 0, bytes: 0 }],
  "room below zero": [-MiB, 0, GiB].map((bytes, seconds) => ({ seconds, bytes })),
  "recorded samples": OUTRUN.trials[0].roomLeft,
};

test.each(Object.entries(SAMPLES))("with %s, the chart is finite at any thresholds", (_, roomLeft) => {
  for (const [hardBytes, softBytes, thresholds] of [
    [0, 0, []],
    [0, GiB, ["soft 1Gi"]],
    [100 * MiB, 8 * GiB, ["hard 100Mi", "soft 8Gi"]],
  ]) {
    const node = { ...OUTRUN.plan.node, thresholds: { ...OUTRUN.plan.node.thresholds, hardBytes, softBytes } };
    for (const timeline of [[], [{ event: "kill", seconds: null, process: "runc" }], OUTRUN.trials[0].timeline]) {
      const page = renderHtml(inputOf(withTrial(withPlan(OUTRUN, { node }), { roomLeft, timeline })));
      expect(page).not.toMatch(/NaN|Infinity|undefined/);
      const legend = [...page.matchAll(/<\/svg> (hard|soft)\D+(\d+[MG]i)/g)].map(([, kind, size]) => `${kind} ${size}`);
      expect(legend).toEqual(roomLeft.length > 0 ? thresholds : []);
      // The plot's other lines across it each have a label, and those of the legend are outside it.
      const plot = /aria-label="The room left.*?<\/figure>/s.exec(page)?.[0] ?? "";
      expect(plot.match(/<line [^>]*x2="100%"[^>]*>(?!<text x="-)/g) ?? []).toHaveLength(legend.length);
    }
  }
});

test("a kill after an eviction keeps its chart, and a kill with no task table has none", () => {
  const [first, second] = OUTRUN.trials[0].kills;
  const kills = [first, { ...second, processes: [], runnerUp: null }];
  const page = renderHtml(inputOf(withTrial(EVICTED, { kills })));
  expect([page.match(/<summary>Kill \d/g).length, page.match(/<figcaption><b>Badness/g).length]).toEqual([2, 1]);
});

test("where each killer came first in some trials, both are counted and shown", () => {
  const [[killed], [evicted]] = [OUTRUN.trials, EVICTED.trials];
  const cell = { ...OUTRUN, trials: [evicted, { ...evicted }, killed] };
  expect(chooseTrials(cell)).toEqual([killed, evicted]);
  expect(describeFirstKillers(cell).match(/kernel|kubelet|\d+/g)).toEqual(["kernel", "1", "kubelet", "2", "3"]);
  expect(describeFirstKillers(HELD)).toBeUndefined();
});

test("the page, the Markdown and the terminal have the scope notes of the pressures that ran, and no others", () => {
  const [sudden, live] = [HELD, EVICTED].map((cell) => listScopeNotes([cell]));
  expect([sudden.length, live.length, listScopeNotes([SKIPPED]).length]).toEqual([2, 1, 0]);
  for (const [cell, notes] of [
    [HELD, sudden],
    [EVICTED, live],
  ]) {
    const page = renderHtml(inputOf(cell)).replaceAll("&#39;", "'");
    for (const text of [page, renderMarkdown(inputOf(cell)), renderRun({ directory: "run", results: [cell] }, plain)])
      expect([...sudden, ...live].filter((note) => text.includes(note))).toEqual(notes);
  }
});

test("the Markdown and JUnit give the predicted race", () => {
  for (const render of [renderMarkdown, renderJunit])
    expect(render(LIVE_INPUT)).toContain(describeRace(OUTRUN.plan.trigger.race));
});

test("a live cell names an assumed count of processes", () => {
  const containers = OUTRUN.plan.containers.map((one) => ({ ...one, processesAssumed: one.id === "cache/app" }));
  expect(describeAssumptions(withPlan(OUTRUN, { containers }))).toContain("cache/app");
});

test("a dry run gives each killer's victim with its chance", () => {
  const { trigger } = OUTRUN.plan;
  const race = { ...trigger.race, kubeletFirst: { least: 0.1, estimate: 0.3, most: 0.4 } };
  const outcomes = trigger.outcomes.map((one) => ({ ...one, isPossible: true }));
  const cells = [{ ...OUTRUN.plan, trigger: { ...trigger, race, outcomes } }];
  const text = renderDryRun({ cells, nodes: 1, hostMemoryBytes: GiB, estimatedSeconds: 60 }, plain);
  expect(text).toMatch(/cache\/app.*kernel.*70%.*batch.*kubelet.*30%/);
});
