import { expect, test } from "vitest";
import { judgeConfirmation } from "../../src/analysis/audit/confirm.ts";
import { packagePath } from "../../src/host/paths.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { MiB } from "../../src/util/quantity.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";

/** A real `audit --confirm`: `cron` dies first, and then `api` before its fix and the runaway `cache` after it. */
async function recorded() {
  const folder = await RunFolder.open(packagePath("test/fixtures/runaway-format-2"));
  return Promise.all(
    folder.header.cells.map(async (plan) => ({ plan, evidence: (await folder.readTrials(plan))[0].evidence })),
  );
}

const cellOf = ({ plan, evidence }) => judgeCell(plan, [judgeTrial(plan, evidence, "")], 1);
const withoutLastKill = (trial) => {
  const { kernelLog } = trial.evidence;
  const start = kernelLog.lastIndexOf("\n", kernelLog.lastIndexOf("invoked oom-killer"));
  return { ...trial, evidence: { ...trial.evidence, kernelLog: kernelLog.slice(0, start + 1) } };
};

test("a death before the fix and a survival after it confirm a finding, and the reverse refutes it", async () => {
  const [before, after] = (await recorded()).map(cellOf);
  expect([before.verdict, after.verdict, before.disagreements, after.disagreements]).toEqual([
    "violated",
    "held",
    [],
    [],
  ]);
  expect(judgeConfirmation(before, after)).toEqual({
    confirmed: true,
    observation: expect.stringMatching(/before.* kill 2.*after.* kill 2/),
  });
  expect(
    [judgeConfirmation(after, after), judgeConfirmation(before, before)].map(({ confirmed }) => confirmed),
  ).toEqual([false, false]);
});

test("a trial that ends before the runaway dies shows no survival", async () => {
  const [before, after] = await recorded();
  const cut = cellOf(withoutLastKill(after));
  expect([cut.verdict, judgeConfirmation(cellOf(before), cut).confirmed]).toEqual(["inconclusive", null]);
});

test("a runaway that did not take what was free makes the trial invalid", async () => {
  const [, { plan, evidence }] = await recorded();
  const trigger = { ...plan.trigger, freeBytes: plan.trigger.freeBytes + 2 * MiB };
  expect(judgeTrial({ ...plan, trigger }, evidence, "").reason).toMatch(/of cache\/app held .*, not the planned/);
});

test("a tie with the runaway decides nothing", async () => {
  const trials = (await recorded()).map(({ plan, evidence }) =>
    judgeTrial({ ...plan, countingErrorBytes: 1600 * MiB }, evidence, ""),
  );
  expect(trials.map(({ outcome }) => outcome)).toEqual(["too-close", "too-close"]);
});
