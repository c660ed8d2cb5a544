import { describe, expect, test } from "vitest";
import { exitCodeOf } from "../../src/cli/exit-code.ts";
import { MiB } from "../../src/util/quantity.ts";
import { judgeCell, needsAnotherTrial } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";
import { editLog, recordedTrial, withVictim } from "../support/recorded.ts";

const legacy = await recordedTrial("legacy");
const proposed = await recordedTrial("proposed");
const silent = { ...proposed.evidence, kernelLog: "", squeezes: ["deadline"] };

const judge = (plan, evidence) => judgeTrial(plan, evidence, "kernel.log");
const cell = (plan, evidences, wanted = 1) =>
  judgeCell(
    plan,
    evidences.map((one) => judge(plan, one)),
    wanted,
  );
const withDeath = (plan, fields) => ({ ...plan, deaths: [{ ...plan.deaths[0], ...fields }] });

describe("a trial does not count", () => {
  test.each([
    ["a wrong oom_score_adj", /540( executor-\w+\n)/, "999$1", "had oom_score_adj 999, not the planned 540"],
    ["a wrong size", /(\d+ +\d+ +)\d+( +\d+ +\d+ +\d+ +\d+ +0 +147 )/, "$140000$2", /156\.3Mi\D+200Mi ± 4Mi/],
    ["a missing process", /.* 147 orchestrato.*\n/, "", /job\/orchestrator.*table/],
    ["a leading outsider", /-1000 kubelet/, "  999 kubelet", /kubelet\D+999.*outranked/],
    ["another total", /\d+ pages RAM/, "200000000 pages RAM", "not the planned 1Ti"],
    ["another domain", "CONSTRAINT_NONE", "CONSTRAINT_CPUSET", "unplanned kill"],
    ["a report cut by the rate limit", /^[\s\S]*oom-kill:constraint.*\n/, "", "incomplete"],
  ])("with %s in the kernel's report", (_, pattern, replacement, reason) => {
    const trial = judge(proposed.plan, editLog(proposed.evidence, pattern, replacement));
    expect(trial).toMatchObject({ valid: false, outcome: null, reason: expect.stringMatching(reason) });
  });

  test("with no OOM, however the pods ended", () => {
    expect(proposed.evidence.statuses.some(({ state }) => state === "terminated")).toBe(true);
    expect(cell(proposed.plan, [silent, silent, silent])).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringMatching(/^0 of 1\D+3 invalid.*no OOM/),
    });
  });
});

test("a victim that the model did not predict is valid, decides the verdict and is reported", () => {
  const evidence = withVictim(proposed.evidence, "orchestr");
  expect(cell(proposed.plan, [evidence])).toMatchObject({
    verdict: "violated",
    disagreements: [expect.stringMatching(/killed job\/orchestrator.*predicted job\/executor/)],
  });
});

test("an outsider's death is never a pass", () => {
  const evidence = withVictim(proposed.evidence, "kubelet");
  const result = cell(proposed.plan, [evidence]);
  expect([result.trials[0].valid, result.verdict, exitCodeOf([result])]).toEqual([true, "inconclusive", 1]);
});

test("later kills spoil nothing", () => {
  const kernelLog = proposed.evidence.kernelLog + legacy.evidence.kernelLog;
  expect(cell(proposed.plan, [{ ...proposed.evidence, kernelLog }]).verdict).toBe("held");
});

test("a kubelet that differs from legacy is reported and fails the run, though the verdict stands", () => {
  const assignments = [{ container: "job/executor", qos: "Burstable", oomScoreAdj: 998 }];
  const result = cell(proposed.plan, [{ ...proposed.evidence, assignments }]);
  expect(result.disagreements).toEqual([
    expect.stringMatching(/job\/executor.*Burstable\D+998.*legacy.*Burstable\D+999/),
  ]);
  expect([result.verdict, exitCodeOf([result])]).toEqual(["held", 1]);
});

test.each([
  [1, 0, 1, "held"],
  [1, 2, 1, "held"],
  [1, 3, 1, "inconclusive"],
  [30, 3, 30, "held"],
  [30, 4, 30, "inconclusive"],
  [9, 0, 10, "inconclusive"],
  [0, 0, 1, "inconclusive"],
])("%d valid and %d invalid trials of %d wanted are %s", (valid, invalid, wanted, verdict) => {
  const evidences = [...Array(valid).fill(proposed.evidence), ...Array(invalid).fill(silent)];
  expect(cell(proposed.plan, evidences, wanted).verdict).toBe(verdict);
});

test("one valid trial is enough to violate", () => {
  expect(cell(legacy.plan, [silent, legacy.evidence], 10).verdict).toBe("violated");
});

test("trials go on until enough are valid or too many are not", () => {
  const [valid, invalid] = [proposed.evidence, silent].map((one) => judge(proposed.plan, one));
  const lists = [[], [invalid, invalid], [invalid, invalid, invalid], [invalid, valid]];
  expect(lists.map((trials) => needsAnotherTrial(trials, 1))).toEqual([true, true, false, false]);
});

test.each([
  ["planned", withDeath(legacy.plan, { predictedVictims: ["job/orchestrator", "job/executor"] })],
  ["observed", { ...legacy.plan, countingErrorBytes: 80 * MiB }],
])("a %s margin within the counting error is too close to call, whoever died", (_, plan) => {
  expect(cell(plan, [legacy.evidence])).toMatchObject({
    verdict: "inconclusive",
    reason: expect.stringContaining("too close to call"),
  });
});

test("a rule that no victim could break is not held", () => {
  const result = cell(withDeath(proposed.plan, { violatingVictims: [] }), [proposed.evidence]);
  expect(result).toMatchObject({ verdict: "inconclusive", reason: expect.stringContaining("nothing to test") });
});

test.each([
  [["held", "skipped"], 0],
  [["held", "violated", "inconclusive"], 1],
  [["held", "inconclusive"], 3],
  [["skipped"], 3],
])("%j exits %d", (verdicts, code) => {
  expect(exitCodeOf(verdicts.map((verdict) => ({ verdict, disagreements: [] })))).toBe(code);
});
