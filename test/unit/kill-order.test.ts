import { expect, test } from "vitest";
import { describeMargin } from "../../src/report/summary/cell-facts.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";
import { kernelReport } from "../support/kernel-report.ts";
import { recordedTrial } from "../support/recorded.ts";
import { container, planOf, pod } from "../support/workloads.ts";

const recorded = await recordedTrial("legacy");

/** With no group kill. Container `job/main` has the processes, and `job/side` one of 50Mi. */
function planWith(processes, order, survives = undefined) {
  return planOf({
    node: { memory: "16Gi", groupKill: false },
    pods: [pod("job", [container("main", "1Gi"), container("side", "1Gi")])],
    usage: { "job/main": { processes }, "job/side": { processes: { side: "50Mi" } } },
    expect: { order, survives },
  });
}

/** A trial in which the kernel kills these processes in turn. They are named after their groups, and numbered from 0. */
function judgeVictims(plan, victims) {
  const processes = plan.groups.flatMap(({ id, count, bytes, oomScoreAdj }) =>
    Array.from({ length: count }, (_, index) => {
      const name = `${id.split("/").at(-1)}${index}`;
      return { name, group: id, row: [name, bytes / 2 ** 20, oomScoreAdj] };
    }),
  );
  const reports = victims.map((victim, position) => {
    const rows = processes.filter(({ name }) => !victims.slice(0, position).includes(name)).map(({ row }) => row);
    return kernelReport({ rows, victim: rows.findIndex(([name]) => name === victim) }).replace(
      /(?<=\[ {4}|pid=|Killed process | {5}0 {3})1(?=\d\d\b)/g,
      String(position + 1),
    );
  });
  const evidence = { ...recorded.evidence, assignments: [], processes, kernelLog: reports.join("") };
  return judgeCell(plan, [judgeTrial(plan, evidence, "kernel.log")], 1);
}

const twins = { init: "10Mi", a: "200Mi", b: "200Mi" };

test.each([
  ["a0", "b0"],
  ["b0", "a0"],
])("equal processes get one verdict, whichever goes first: %s, %s", async (...victims) => {
  expect(judgeVictims(await planWith(twins, ["job/main", "job/side"]), victims)).toMatchObject({
    verdict: "violated",
    disagreements: [],
  });
  expect(judgeVictims(await planWith(twins, ["job/main", "job/main"]), victims)).toMatchObject({
    verdict: "held",
    disagreements: [],
  });
});

test.each([
  ["init0", "side0"],
  ["a0", "init0"],
])("a tie with process 1 leaves the next death too close to call: %s, %s", async (...victims) => {
  const plan = await planWith({ init: "200Mi", a: "200Mi" }, ["job/main", "job/side"]);
  expect(judgeVictims(plan, victims)).toMatchObject({ verdict: "inconclusive", disagreements: [] });
});

test.each([
  [
    "an order",
    ["job/main/a", "job/main/a"],
    undefined,
    [
      ["a2", "a1"],
      ["a0", "side0"],
    ],
  ],
  ["a survivor", undefined, ["job/main/b"], [["a2"], ["a0"]]],
])("where process 1 is one of several equals, chance decides %s, whoever died", async (_, order, survives, trials) => {
  const plan = await planWith({ a: { memory: "200Mi", count: 3 }, b: "10Mi" }, order, survives);
  for (const victims of trials) {
    expect(judgeVictims(plan, victims)).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("process 1"),
      disagreements: [],
    });
  }
});

test("a tie with process 1 decides nothing about another container", async () => {
  const plan = await planWith({ a: { memory: "200Mi", count: 3 } }, undefined, ["job/side"]);
  expect([["a0"], ["a2"]].map((victims) => judgeVictims(plan, victims).verdict)).toEqual(["held", "held"]);
});

test("a squeeze that killed twice cannot show that anyone survived", async () => {
  const plan = await planWith({ init: "10Mi", a: "200Mi" }, undefined, ["job/side"]);
  expect(judgeVictims(plan, ["a0", "side0"])).toMatchObject({
    verdict: "inconclusive",
    trials: [{ valid: false, reason: expect.stringMatching(/\b2 kills\D+1$/) }],
  });
});

test("the margin is that to the other verdict, and not that between two equal workers", async () => {
  const cell = judgeVictims(await planWith(twins, undefined, ["job/side"]), ["a0"]);
  expect(cell.trials[0].kills[0].runnerUp.group).toBe("job/side/side");
  expect(describeMargin(cell).match(/[\d.]+[KMG]i/g)).toEqual(["150.3Mi", "768Ki"]);
});

test("a node that kills one process where the plan has a group kill gives no valid trial, under any rule", async () => {
  const plan = await planWith(twins, ["job/main"]);
  const { trials } = judgeVictims({ ...plan, node: { ...plan.node, groupKill: true } }, ["a0"]);
  expect(trials[0].reason).toContain("killed one process alone");
});

test("an order among very many equal processes is refused", async () => {
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`worker-${index}`, "60Mi"]));
  await expect(planWith(many, Array(10).fill("job/main"))).rejects.toThrow(/expect\.order: .*job\/main.*count/);
});
