import { describe, expect, test } from "vitest";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { renderHtml } from "../../src/report/html/page.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import {
  EVICTION,
  HELD,
  largeMatrix,
  reportInput,
  SHORT,
  SKIPPED,
  SURPRISING,
  TOO_CLOSE,
  VIOLATED,
} from "../support/report-input.ts";

const changeOf = ({ workload, formula, nodeMemoryBytes, pressure, verdict }, was) => ({
  ...{ workload, formula, nodeMemoryBytes, pressure },
  was,
  is: verdict,
});
const count = (text, part) => text.split(part).length - 1;

describe("JUnit", () => {
  const cells = [HELD, VIOLATED, SURPRISING, SHORT, TOO_CLOSE, SKIPPED].map((cell, index) => ({
    ...cell,
    workload: `w${index}`,
  }));
  const outcomes = (overrides) =>
    renderJunit(reportInput(cells, { wantedTrials: 2, ...overrides }))
      .split("<testcase ")
      .slice(1)
      .map((text) => /<(failure|error|skipped)/.exec(text)?.[1] ?? "pass");

  test("without a baseline, a violation fails and whatever is inconclusive is an error", () => {
    expect(outcomes({})).toEqual(["pass", "failure", "failure", "error", "error", "skipped"]);
  });

  test("with a baseline, only changes and disagreements fail", () => {
    expect(outcomes({ changes: [] })).toEqual(["pass", "pass", "failure", "error", "skipped", "skipped"]);
    expect(outcomes({ changes: [changeOf(cells[0], "violated")] }).slice(0, 2)).toEqual(["failure", "pass"]);
  });

  test("users' text stays text", () => {
    const xml = renderJunit(reportInput([{ ...VIOLATED, workload: '<a b="c">\u0000', reason: "]]><b>" }]));
    expect(xml).toContain('classname="&lt;a b=&quot;c&quot;>\\u{0}"');
    expect(xml.replace(/<!\[CDATA\[.*?\]\]>/gs, "")).not.toContain("<b>");
  });
});

describe.each([
  ["HTML", renderHtml],
  ["Markdown", renderMarkdown],
])("%s", (_, render) => {
  test("says what is fixed, and that the workloads are no sample", () => {
    const text = render(reportInput());
    expect(text).toContain("fixes 1 and breaks 0 of 1 case");
    expect(text).toContain("a chosen set, not a sample");
  });

  test("puts missing shards, changes and disagreements before any figure", () => {
    const overrides = { missingShards: ["2/4"], changes: [changeOf(HELD, "violated")] };
    const [top] = render(reportInput([SURPRISING, HELD], overrides)).split("What each formula fixes");
    expect(top).toContain("Missing shard: 2/4");
    expect(top).toContain("was violated, is held");
    expect(top).toMatch(/killed job\/executor.*predicted job\/orchestrator/);
  });

  test("marks a stand-in where it is counted as fixed", () => {
    const text = render(reportInput([VIOLATED, HELD].map((cell) => ({ ...cell, method: "stand-in" }))));
    expect(text).toContain("1Ti on vm, stand-in");
    expect(text).not.toContain("was right in");
  });
});

describe("Markdown", () => {
  test("users' text stays text", () => {
    const named = (workload) => renderMarkdown(reportInput([{ ...VIOLATED, workload }]));
    expect(named("@all #1 *x*")).toContain("| `@all #1 *x*`<br>");
    expect(named("a|`<i>\n")).toContain("| <code>a&#124;&#96;&#60;i&#62;&#92;u&#123;a&#125;</code><br>");
  });

  test("the nightly matrix fits a comment whole, and a far larger one says what it leaves out", () => {
    expect(renderMarkdown(reportInput(largeMatrix(18)))).not.toContain("left out for length");
    const large = renderMarkdown(reportInput(largeMatrix(200)));
    expect(large.length).toBeLessThan(65_000);
    expect(large).toContain("left out for length");
  });
});

describe("HTML", () => {
  test("holds one raw log for each cell, and none for shared trials", () => {
    const shared = { ...VIOLATED, formula: "tie-break", sharedWith: "legacy" };
    const page = renderHtml(reportInput([VIOLATED, HELD, shared]));
    expect(count(page, "invoked oom-killer")).toBe(2);
    expect(page).toContain("They are not further evidence");
    expect(renderHtml(reportInput(largeMatrix(18))).length).toBeLessThan(2_000_000);
  });

  test("a run of 520 full nodes stays under 5 MB, and every cell links to its log", () => {
    const full = (cell) => {
      const [trial] = cell.trials;
      const [kill] = trial.kills;
      const others = Array.from({ length: 100 }, (_, index) => `pod-${index}/app`);
      const processes = [...kill.processes, ...others.map((group) => ({ ...kill.processes.at(-1), group }))];
      const containers = [...cell.plan.containers, ...others.map((id) => ({ ...cell.plan.containers[0], id }))];
      return { ...cell, plan: { ...cell.plan, containers }, trials: [{ ...trial, kills: [{ ...kill, processes }] }] };
    };
    const page = renderHtml(reportInput(largeMatrix(520).map(full)));
    expect(Buffer.byteLength(page)).toBeLessThan(5e6);
    expect([count(page, 'href="./trials/'), count(page, "invoked oom-killer")]).toEqual([2080, 0]);
    const charted = page.split("<section").filter((section) => section.includes("<figcaption><b>Badness"));
    expect(
      new Set(
        charted.map((section) =>
          /<p>(?:<[^>]*>|\W)*(violated|held|inconclusive|skipped)\b/i.exec(section)[1].toLowerCase(),
        ),
      ),
    ).toEqual(new Set(["violated"]));
  });

  test("names a pinned container, and a victim that was its container's process 1", () => {
    const cell = structuredClone(HELD);
    cell.plan.assumptions.pinnedAdjs = { "old/app": 987 };
    cell.trials[0].kills[0].alsoKilled = [{ pid: 7 }];
    const pageWith = (groupKill) => {
      cell.plan.node.groupKill = groupKill;
      return renderHtml(reportInput([cell]));
    };
    expect(pageWith(false)).toMatch(/old\/app[^<]*987.*process 1 of job\/executor/s);
    expect(pageWith(true)).not.toContain("process 1 of");
  });

  test("an eviction spans the formulas, and shows the kubelet's words and no margin", () => {
    const page = renderHtml(reportInput([VIOLATED, HELD, EVICTION], { kernelLogs: new Map() }));
    const section = page.split("<section").at(-1);
    expect(page).toContain('colspan="2"');
    expect(section).toContain("job: The node was low on resource: memory.");
    expect(section).not.toMatch(/<dt>Margin|The kernel killed/);
  });

  test("a difference decides only if the victim led by more than the counting error", () => {
    const imprecise = { ...VIOLATED, plan: { ...VIOLATED.plan, countingErrorBytes: 2 ** 27 } };
    const captions = [VIOLATED, imprecise, SURPRISING].map(
      (cell) => /<figcaption><b>([^<]*\dMi[^<]*)</.exec(renderHtml(reportInput([cell])))[1],
    );
    expect(captions).toEqual([
      expect.stringMatching(/deciding\D+72\.14Mi/),
      expect.stringMatching(/72\.14Mi.*counting error/),
      expect.stringMatching(/behind\D+72\.14Mi/),
    ]);
  });

  test("a later death has its own chart", () => {
    const trials = [{ ...VIOLATED.trials[0], kills: [...VIOLATED.trials[0].kills, ...HELD.trials[0].kills] }];
    const page = renderHtml(reportInput([{ ...VIOLATED, trials }]));
    expect(page).toContain("Death 2: job/executor");
    expect(count(page, "Badness of each process")).toBe(2);
  });

  test("a cell with no valid trial shows why, and no observation", () => {
    const page = renderHtml(reportInput([SHORT]));
    expect(page).toMatch(/Trial 1: .*the node stopped answering/);
    expect(page).not.toMatch(/Observed in|The kernel killed|<dt>Margin/);
  });

  test("legacy's scores do not pose as a prediction for the kubelet's", () => {
    const unread = { ...SHORT, formula: "kubelet", plan: { ...SHORT.plan, formula: "kubelet" } };
    expect(renderHtml(reportInput([SHORT]))).toContain("<dt>Predicted");
    expect(renderHtml(reportInput([unread]))).not.toContain("<dt>Predicted");
  });

  test("a negative score runs left of zero, within the chart", () => {
    const cell = structuredClone(VIOLATED);
    const [kill] = cell.trials[0].kills;
    const last = kill.processes.at(-1);
    last.points -= (999 + 997) * Math.floor(kill.totalBytes / 4096 / 1000);
    last.oomScoreAdj = -997;
    const page = renderHtml(reportInput([cell]));
    expect(page).toMatch(/oom_score_adj -997 \(-[\d.]+Gi\) \+ usage 128.3Mi/);
    const bars = [...page.matchAll(/left:\s*(-?[\d.]+)%;\s*width:\s*(-?[\d.]+)%/g)].map((bar) =>
      bar.slice(1).map(Number),
    );
    // -997 against 999 puts zero just left of the middle.
    expect(bars).toContainEqual([0, expect.closeTo(49.95, 1)]);
    expect(bars.flat().filter((percent) => percent < 0 || percent > 100)).toEqual([]);
  });

  test("the plot shows legacy's plateau, and leaves a gap where a formula has no value", () => {
    const formulas = chooseFormulas(["legacy", "proposed", "partial=log2(R - C / 2)"]);
    const page = renderHtml(reportInput(undefined, { formulas }));
    expect(count(page, "999 plateau")).toBe(1);
    expect(page).toMatch(/request[^\d<]+2Gi[^\d<]+999/);
    expect(count(page, "no value")).toBe(1);
    expect(page).not.toContain("NaN");
  });
});
