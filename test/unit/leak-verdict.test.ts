import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { judgeFolders } from "../../src/run/judge-folders.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";
import { besideControl } from "../../src/verdict/triggers/paged-leak.ts";

/** Real runs of the eks preset at 8Gi with 29 pods, each with its control. */
async function recorded(iops) {
  const folder = await RunFolder.open(packagePath(`test/fixtures/leak-${iops}-iops`));
  const trialOf = async (plan) => ({ plan, evidence: (await folder.readTrials(plan))[0].evidence });
  const { results } = (await judgeFolders([folder], folder.directory)).result;
  return { results, trials: await Promise.all(folder.header.cells.map(trialOf)) };
}

const [slow, fast] = await Promise.all([recorded(100), recorded(3000)]);
const [hung, control] = slow.trials;
const withLive = ({ evidence }, changes) => ({ ...evidence, live: { ...evidence.live, ...changes } });
const withSamples = (trial, change) =>
  withLive(trial, { samples: trial.evidence.live.samples.map((one) => ({ ...one, ...change(one) })) });
const cellOf = (plan, ...all) =>
  judgeCell(
    plan,
    all.map((evidence) => judgeTrial(plan, evidence, "")),
    1,
  );
const verdictOf = (plan, ...all) => besideControl(cellOf(plan, ...all), slow.results).verdict;
const notReady = { events: [...control.evidence.live.events, { seconds: 60, event: "not-ready" }] };

test("a hang beside a control that stayed Ready is a violation, which the model did not predict", () => {
  expect(slow.results).toMatchObject([
    { verdict: "violated", trials: [{ nodeStayedReady: false, killer: null, modelAgrees: null }] },
    { verdict: "held", trials: [{ nodeStayedReady: true, evicted: ["leak"], shortage: { hasReachedDaemons: false } }] },
  ]);
});

test("a node that recovered from a node-wide OOM is not called safe", () => {
  expect(fast.results[0]).toMatchObject({
    verdict: "inconclusive",
    trials: [{ valid: true, nodeStayedReady: true, mechanism: "node", shortage: { hasReachedDaemons: true } }],
  });
});

test.each([
  ["is missing", []],
  ["has no valid trial", [cellOf(control.plan, { ...control.evidence, failure: "lost" })]],
  ["also went NotReady", [cellOf(control.plan, withLive(control, notReady), control.evidence)]],
])("a hang does not count if its control %s", (_, others) => {
  expect(besideControl(cellOf(hung.plan, hung.evidence), others).verdict).toBe("inconclusive");
});

test("a hang counts although the guest then stopped answering", () => {
  expect(verdictOf(hung.plan, { ...hung.evidence, failure: "waited 60 s for the helper" })).toBe("violated");
});

test.each([
  ["a guest that used more outside pods than was stated", hung, withLive(hung, { systemBytes: GiB })],
  ["a hang with no shortage", hung, withSamples(hung, () => ({ rereadBytes: 0 }))],
  ["a leak at half its rate", control, withSamples(control, ({ leakBytes }) => ({ leakBytes: leakBytes / 2 }))],
  ["daemons that read their programs again", control, withSamples(control, () => ({ rereadBytes: 8 * MiB }))],
  ["a silent kubelet", control, withLive(control, { longestStallSeconds: 20 })],
  ["a late lease", control, withLive(control, { longestLeaseGapSeconds: 45 })],
  ["a leak that outlasts the deadline", control, { ...withLive(control, { hasSettled: false }), evictions: [] }],
])("%s gives no verdict", (_, { plan }, evidence) => {
  expect(verdictOf(plan, evidence)).toBe("inconclusive");
});

test("a clean trial does not hide an earlier one that went NotReady", () => {
  expect(verdictOf(control.plan, control.evidence)).toBe("held");
  expect(verdictOf(control.plan, withLive(control, notReady), control.evidence)).toBe("inconclusive");
});

test("an evicted bystander is a violation, and a setting that is not reproduced spoils only a pass", () => {
  const plan = { ...control.plan, trigger: { ...control.plan.trigger, doubt: "zram" } };
  const { evictions } = control.evidence;
  expect(verdictOf(plan, control.evidence)).toBe("inconclusive");
  expect(
    verdictOf(plan, { ...control.evidence, evictions: [{ ...evictions[0], pod: "bystander-1" }, ...evictions] }),
  ).toBe("violated");
});
