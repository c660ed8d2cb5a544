import { expect, test } from "vitest";
import { describeMargin } from "../../src/report/summary/cell-facts.ts";
import { compareWithLegacy, describeComparison } from "../../src/report/summary/comparison.ts";
import { arrangeGrid } from "../../src/report/summary/grid.ts";
import { describeTrials, listNotices } from "../../src/report/summary/overview.ts";
import {
  EVICTION,
  HELD,
  reportInput,
  SHORT,
  SKIPPED,
  SURPRISING,
  TOO_CLOSE,
  VIOLATED,
} from "../support/report-input.ts";

const row = (workload, underLegacy, underProposed) => [
  { ...underLegacy, workload, formula: "legacy" },
  { ...underProposed, workload, formula: "proposed" },
];

test("a row is a workload at one size, on one cluster, under one pressure", () => {
  const { columns, rows } = arrangeGrid([
    VIOLATED,
    HELD,
    { ...HELD, cluster: "kind" },
    { ...HELD, nodeMemoryBytes: 2 ** 36 },
    EVICTION,
  ]);
  expect(columns.map(({ formula }) => formula)).toEqual(["legacy", "proposed"]);
  expect(rows.map(({ setting, cells }) => [setting, cells.length])).toEqual([
    ["1Ti on vm", 2],
    ["1Ti on kind", 1],
    ["64Gi on vm", 1],
    ["1Ti on vm, slow pressure", 1],
  ]);
});

test("fixes and breaks are counted only where both cells are decided", () => {
  const [comparison] = compareWithLegacy(
    arrangeGrid([
      ...row("fixed", VIOLATED, HELD),
      ...row("broken", HELD, VIOLATED),
      ...row("bad", VIOLATED, VIOLATED),
      ...row("good", HELD, HELD),
      ...row("close", VIOLATED, TOO_CLOSE),
      ...row("skipped", SKIPPED, VIOLATED),
      { ...HELD, workload: "alone" },
      EVICTION,
    ]),
  );
  expect(comparison.fixes.map(({ workload }) => workload)).toEqual(["fixed"]);
  expect(comparison.breaks.map(({ workload }) => workload)).toEqual(["broken"]);
  expect(comparison).toMatchObject({
    bothViolated: [{ workload: "bad" }],
    bothHeld: [{ workload: "good" }],
    leftOut: 3,
  });
  expect(describeComparison(comparison).match(/\d+/g).map(Number)).toEqual([1, 1, 4, 1, 1, 3]);
});

test("nothing is claimed without a decided legacy", () => {
  expect(compareWithLegacy(arrangeGrid([HELD]))).toEqual([]);
  expect(describeComparison(compareWithLegacy(arrangeGrid([SHORT, HELD]))[0])).toMatch(/^cannot be compared/);
});

test("the model's record counts shared trials once, and stand-ins and invalid trials not at all", () => {
  const text = describeTrials([
    VIOLATED,
    { ...VIOLATED, formula: "tie-break", sharedWith: "legacy" },
    { ...HELD, method: "stand-in" },
    { ...SURPRISING, workload: "surprising" },
    { ...SHORT, workload: "short" },
  ]);
  expect(text).toMatch(/\b5 valid\D+1 invalid/);
  expect(text).toMatch(/\b2 of 3\b/);
  expect(text).toMatch(/\b2 stand-in/);
});

test("the margin is the observed victim's own, and never the predicted one", () => {
  expect(describeMargin(VIOLATED)).toMatch(/^7\d[\d.]*Mi.* 768Ki/);
  expect(describeMargin(SURPRISING)).toMatch(/^-7\d/);
  expect(describeMargin(SHORT)).toBeUndefined();
});

test("only a cell that more trials could decide lacks valid ones", () => {
  expect([SHORT, TOO_CLOSE, SKIPPED, HELD].map((cell) => cell.lacksTrials)).toEqual([true, false, false, false]);
});

test("the baseline is mentioned only where one was given", () => {
  expect(listNotices(reportInput())).toEqual([]);
  expect(listNotices(reportInput(undefined, { changes: [] }))).toMatchObject([{ isAlarm: false }]);
});
