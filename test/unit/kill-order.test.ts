import { expect, test } from "vitest";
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

test("an order does not hold if nobody is left for its last death", async () => {
  const plan = await planOf({
    node: { memory: "16Gi", groupKill: false },
    pods: [pod("job", [container("main", "1Gi")])],
    usage: { "job/main": { processes: { a: { memory: "200Mi", count: 2 }, b: "10Mi" } } },
    expect: { order: ["job/main/a", "job/main/a"] },
  });
  expect(judgeVictims(plan, ["a1", "a0"]).verdict).toBe("held");
  expect(judgeVictims(plan, ["a0"])).toMatchObject({ verdict: "inconclusive", disagreements: [] });
});

test("where process 1 is one of several equals, its death by chance breaks no rule", async () => {
  const processes = { a: { memory: "200Mi", count: 3 }, b: "10Mi" };
  const plan = await planWith(processes, ["job/main/a", "job/main/a"]);
  expect(judgeVictims(plan, ["a2", "a1"]).verdict).toBe("held");
  expect(judgeVictims(plan, ["a0", "side0"])).toMatchObject({ verdict: "inconclusive", disagreements: [] });

  const sparing = await planWith(processes, undefined, ["job/main/b"]);
  expect(judgeVictims(sparing, ["a2"]).verdict).toBe("held");
  expect(judgeVictims(sparing, ["a0"])).toMatchObject({ verdict: "inconclusive", disagreements: [] });
});

test("an order among very many equal processes is refused", async () => {
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`worker-${index}`, "60Mi"]));
  await expect(planWith(many, Array(10).fill("job/main"))).rejects.toThrow("one name and a count");
});
