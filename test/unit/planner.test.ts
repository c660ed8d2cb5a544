import { expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { qosClass } from "../../src/kubernetes/qos.ts";
import { MiB } from "../../src/util/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { container, planOf, planUnder, pod, VM_CAPABILITIES } from "../support/workloads.ts";

test.each([
  ["orchestrator-executor", legacy, "job/orchestrator"],
  ["orchestrator-executor", proposed, "job/executor"],
  ["single-executor", legacy, "job/executor"],
])("%s under $1.name is predicted to lose $2", async (name, formula, victim) => {
  const [plan] = planUnder(await loadWorkload(name), [formula], VM_CAPABILITIES);
  expect(plan.deaths).toMatchObject([{ predictedVictims: [victim], violatingVictims: ["job/orchestrator"] }]);
  expect(plan.toleranceBytes).toBeLessThan(plan.deaths[0].marginBytes / 2);
});

test("the tolerance narrows with the margin", async () => {
  const plan = await planOf({
    pods: [pod("p", [container("a", "1Gi"), container("b", "1Gi")])],
    usage: { "p/a": "100Mi", "p/b": "103Mi" },
  });
  expect(plan.toleranceBytes / MiB).toBeCloseTo(1.35, 1);
});

test("with no expectation, only a victim within its request breaks the rule, and equal is within", async () => {
  const pods = [pod("p", [container("equal", "100Mi"), container("above", "100Mi")])];
  const violatingVictims = async (usage) => (await planOf({ pods, usage })).deaths[0].violatingVictims;
  expect(await violatingVictims({ "p/equal": "100Mi", "p/above": "101Mi" })).toEqual(["p/equal"]);
  expect(await violatingVictims({ "p/equal": "100Mi", "p/above": "100Mi" })).toEqual([]);
});

test("a container at -997 does not count as above its request", async () => {
  const pods = [
    pod("agent", [container("a", "10Mi")], { priorityClassName: "system-node-critical" }),
    pod("p", [container("b", "100Mi")]),
  ];
  expect((await planOf({ pods, usage: { "agent/a": "500Mi" } })).deaths[0].violatingVictims).toEqual([]);
});

test("usage that is not given is assumed, and usage at the limit is held just under it", async () => {
  const pods = [pod("p", [container("asks", "100Mi"), { name: "bare" }, container("full", "200Mi", "200Mi")])];
  const { containers, groups } = await planOf({ pods, usage: { "p/full": "200Mi" } });
  expect(containers.map((one) => [one.usageBytes / MiB, one.usageAssumed])).toEqual([
    [90, true],
    [16, true],
    [200, false],
  ]);
  expect(groups[2].bytes / MiB).toBeCloseTo(198.3, 1);
});

test("pods are deployed with token CPU amounts that keep their class", async () => {
  const withCpu = (request, limit) => [
    { name: "a", resources: { requests: { cpu: request }, limits: { cpu: limit, memory: "1Gi" } } },
  ];
  const { pods } = await planOf({ pods: [pod("same", withCpu(32, 32)), pod("differs", withCpu(16, 32))] });
  expect(pods.map(qosClass)).toEqual(["Guaranteed", "Burstable"]);
  expect(pods.map((one) => one.containers[0].resources.requests.cpu)).toEqual([2, 1]);
});

test.each([
  ["1Gi", "1Mi", "10Mi", "vm .*2Gi to 4Ti"],
  ["5Ti", "1Mi", "10Mi", "vm .*2Gi to 4Ti"],
  ["4Gi", "5Gi", "10Mi", "request 5Gi.* 4Gi.*admit"],
  ["2Gi", "1Gi", "1.9Gi", "uses 1.9Gi.* 2Gi"],
  ["4Gi", "1Gi", "5Gi", "uses 5Gi.* 4Gi"],
])("a %s node refuses a request of %s with a usage of %s", async (memory, request, usage, message) => {
  const fields = { node: { memory }, pods: [pod("p", [container("a", request)])], usage: { "p/a": usage } };
  await expect(planOf(fields)).rejects.toThrow(new RegExp(`test.yaml:2:3: .*${message}`));
});

test("a pod that keeps within its pod-level request is within, however its containers share it", async () => {
  const shared = pod("p", [{ name: "a" }], {
    initContainers: [{ name: "init" }],
    resources: { requests: { memory: "1Gi" } },
  });
  const violatingVictims = async (size) =>
    (await planOf({ pods: [shared, pod("q", [container("b", "1Gi")])], usage: { "p/a": size } })).deaths[0]
      .violatingVictims;
  expect([await violatingVictims("600Mi"), await violatingVictims("1100Mi")]).toEqual([[], ["q/b"]]);
});

test("assumed usage takes nothing from what is stated", async () => {
  const pods = [pod("p", [{ name: "a" }, { name: "b" }], { resources: { limits: { memory: "1Gi" } } })];
  const { groups } = await planOf({ pods, usage: { "p/a": "800Mi" } });
  expect(groups.map(({ bytes }) => Math.round(bytes / MiB))).toEqual([800, 202]);
});

test("where the room under a limit would decide, both containers lead", async () => {
  const pods = [pod("p", [container("full", "500Mi", "500Mi"), container("other", "100Mi")])];
  const { deaths } = await planOf({ pods, usage: { "p/full": "500Mi", "p/other": "499Mi" } });
  expect(deaths[0].predictedVictims).toEqual(["p/other", "p/full"]);
});
