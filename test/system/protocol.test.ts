import { expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { GiB } from "../../src/util/quantity.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";
import { load, nodeObject } from "../support/predict.ts";
import { node, pair } from "../support/two-containers.ts";
import { container, planOf, planUnder, pod, VM_CAPABILITIES } from "../support/workloads.ts";

const live = useLiveNode(async () => {
  const roomForAll = { node: { nodeMemoryBytes: 2 * GiB, groupKill: true }, footprintBytes: 2 * GiB, pods: [] };
  return (await openProvider("vm")).start([roomForAll], quietContext);
});

test("the smallest node has its exact size, and an undisturbed trial counts", async () => {
  expect(live.connection.facts.capacityBytes).toBe(2 * GiB);
  expect(await live.judge(await planOf(pair, proposed))).toMatchObject({ verdict: "held", kills: { "job/greedy": 1 } });
});

test("the real kubelet gives the classes and scores of legacy to every kind of pod", async () => {
  const full = { limits: { memory: "64Mi", cpu: 8 } };
  const pods = [
    pod("sidecars", [container("main", "300Mi"), container("small", "100Mi")], {
      initContainers: [container("init", "10Mi"), container("proxy", "10Mi", undefined, { restartPolicy: "Always" })],
      priority: 1000,
    }),
    pod("shared", [container("a", "100Mi"), { name: "b" }], { resources: { requests: { memory: "500Mi" } } }),
    pod("guaranteed", [{ name: "a", resources: full }]),
    pod("whole", [{ name: "a" }], { resources: full }),
    pod("critical", [{ name: "a" }], { priorityClassName: "system-node-critical" }),
    pod("bare", [{ name: "a" }]),
  ];
  const small = ["sidecars/main", "sidecars/small", "sidecars/proxy", "shared/a", "shared/b", "critical/a", "bare/a"];
  const usage = { ...Object.fromEntries(small.map((id) => [id, "8Mi"])), "guaranteed/a": "64Mi", "whole/a": "64Mi" };
  const result = await live.judge(await planOf({ node, pods, usage }));
  expect(result).toMatchObject({ verdict: "held", disagreements: [], kills: { "bare/a": 1 } });
  expect(result.plan.containers.map(({ oomScoreAdj }) => oomScoreAdj)).toEqual([
    952, 854, 952, 854, 903, -997, -997, -997, 1000,
  ]);
});

test("processes outside any pod, fixed scores and a paced burst give the planned deaths", async () => {
  const usage = {
    "job/main": {
      processes: { boss: "100Mi", worker: { memory: "10Mi", burstTo: "40Mi", count: 2, score: 1000 } },
      burstRate: "20Mi",
    },
  };
  const fields = {
    node,
    pods: [pod("job", [container("main", "1Gi")])],
    usage,
    outside: { leak: { memory: "60Mi", count: 2, score: 200 } },
  };
  const result = await live.judge(
    await planOf({ ...fields, expect: { order: ["job/main/worker", "host:leak", "host:leak"] } }),
  );
  expect(result).toMatchObject({ verdict: "held", disagreements: [] });
  expect(result.trials[0].kills.map(({ victim, alsoKilled }) => [victim.oomScoreAdj, alsoKilled.length])).toEqual([
    [1000, 2],
    [200, 0],
    [200, 0],
  ]);
});

test("a squeeze makes one kill, however little the victim frees", async () => {
  const pods = ["a", "b", "c"].map((name, index) => pod(name, [container("app", `${100 * (index + 1)}Mi`)]));
  const usage = { "a/app": "1Mi", "b/app": "1Mi", "c/app": "1Mi" };
  const { verdict, trials } = await live.judge(
    await planOf({ node, pods, usage, expect: { survives: ["b/app"] } }),
    undefined,
    3,
  );
  expect([verdict, trials.map(({ statuses }) => statuses.map(({ state }) => state).join())]).toEqual([
    "held",
    Array(3).fill("terminated,running,running"),
  ]);
});

test("only the containers that run in a dump take part, at the scores of the dump's kubelet", async () => {
  const [running, waiting] = [{ running: {} }, { waiting: {} }];
  const sidecar = container("proxy", "10Mi", undefined, { restartPolicy: "Always" });
  const objects = [
    nodeObject("2Gi", { nodeInfo: { kubeletVersion: "v1.31.4" } }),
    {
      ...pod("web", [container("app", "500Mi"), container("crashing", "200Mi")], { initContainers: [sidecar] }),
      status: { phase: "Running", containerStatuses: [{ name: "crashing", state: waiting }] },
    },
    {
      ...pod("starting", [container("app", "300Mi")], { initContainers: [container("setup", "300Mi")] }),
      status: { phase: "Pending", initContainerStatuses: [{ name: "setup", state: running }] },
    },
  ];
  const workload = await load(objects, { usage: ["web/proxy=20Mi", "web/app=100Mi", "starting/setup=50Mi"] });
  const result = await live.judge(planUnder(workload, [legacy], VM_CAPABILITIES)[0]);
  expect(result).toMatchObject({ verdict: "held", disagreements: [] });
  expect(result.trials[0].kills[0].processes.map(({ container, oomScoreAdj }) => [container, oomScoreAdj])).toEqual([
    ["web/proxy", 996],
    ["starting/setup", 854],
    ["web/app", 756],
  ]);
});

test("the pods of a crowded node start a few at a time, and are all in the kernel's table", async () => {
  const pods = Array.from({ length: 9 }, (_, index) => pod(`p${index}`, [container("app", `${10 + 4 * index}Mi`)]));
  const usage = Object.fromEntries(pods.map((_, index) => [`p${index}/app`, index === 7 ? "200Mi" : "8Mi"]));
  const { verdict, trials } = await live.judge(await planOf({ node, pods, usage }));
  expect([verdict, trials.map(({ kills }) => kills[0].processes.length)]).toEqual(["held", [9]]);
});
