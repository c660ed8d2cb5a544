import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";
import { recordedTrial } from "../support/recorded.ts";
import { container, planOf, pod } from "../support/workloads.ts";

const recorded = await recordedTrial("any", packagePath("test/fixtures/eviction-format-1"));
const judge = (plan, evidence) => judgeCell(plan, [judgeTrial(plan, evidence, "kernel.log")], 1);
const inOrder = (...pods) => pods.map((name) => ({ pod: name, message: recorded.evidence.evictions[0].message }));

test("a recorded eviction holds, with the kubelet as the killer", () => {
  expect(judge(recorded.plan, recorded.evidence)).toMatchObject({
    verdict: "held",
    trials: [{ killer: "kubelet", evicted: ["A", "B", "D", "C"] }],
  });
});

test("another order violates the rule and disagrees with the model", () => {
  expect(judge(recorded.plan, { ...recorded.evidence, evictions: inOrder("A", "B", "C", "D") })).toMatchObject({
    verdict: "violated",
    disagreements: [expect.stringMatching(/evicted C\b.*predicted D$/)],
  });
});

test.each([
  ["too few evictions", { evictions: inOrder("A") }, "evicted 1 of 4"],
  ["a pod that the kubelet did not measure", { workingSets: [] }, "measured nothing"],
  [
    "an eviction for disk space",
    { evictions: inOrder("A", "B", "D", "C").map((one) => ({ ...one, message: "disk" })) },
    "not evicted for memory",
  ],
  ["a kernel kill", { kernelLog: (await recordedTrial("legacy")).evidence.kernelLog }, "the kernel killed"],
])("a trial with %s does not count", (_, change, reason) => {
  expect(judge(recorded.plan, { ...recorded.evidence, ...change })).toMatchObject({
    verdict: "inconclusive",
    reason: expect.stringContaining(reason),
  });
});

test.each(["a b c", "b a c"])("equal pods may go in either order: %s", async (order) => {
  const pods = ["a", "b", "c"].map((name) => pod(name, [container("app", "200Mi")]));
  const plan = await planOf({
    pressure: "slow",
    pods,
    usage: { "a/app": "400Mi", "b/app": "400Mi", "c/app": "100Mi" },
  });
  const workingSets = plan.trigger.evictablePods.map(({ pod: name, usageBytes }) => ({ pod: name, bytes: usageBytes }));
  const evidence = { ...recorded.evidence, assignments: [], workingSets, evictions: inOrder(...order.split(" ")) };
  expect(judge(plan, evidence)).toMatchObject({ verdict: "held", disagreements: [] });
});

test("the eviction of a pod that the kubelet should never take does not pass for the expected one", () => {
  expect(judge(recorded.plan, { ...recorded.evidence, evictions: inOrder("critical", "B", "D", "C") })).toMatchObject({
    verdict: "inconclusive",
    reason: expect.stringContaining("critical pod"),
    disagreements: [expect.stringMatching(/evicted critical\b.*predicted A$/)],
  });
});
