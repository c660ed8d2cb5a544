import { describe, expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { chooseScoreSources } from "../../src/plan/score-source.ts";
import { planRun } from "../../src/run/run-plan.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { findKubeletDifferences } from "../../src/verdict/conformance.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { load, nodeObject, underLegacy } from "../support/predict.ts";
import { container, planOf, planUnder, pod, VM_CAPABILITIES } from "../support/workloads.ts";

describe("an expectation", () => {
  /** The kubelet evicts `cheap` first, and the kernel kills `large`. */
  const pair = {
    node: { memory: "16Gi" },
    pods: [pod("cheap", [container("app", "10Mi")]), pod("large", [container("app", "10Mi")], { priority: 9 })],
    usage: { "cheap/app": "100Mi", "large/app": "500Mi" },
  };

  test.each([
    ["slow", { survives: ["cheap/app"] }, "violated"],
    ["slow", { survives: ["large/app"] }, "held"],
    ["slow", { victim: ["large/app"] }, "violated"],
    ["slow", { order: ["cheap/app", "large/app"] }, "held"],
    ["slow", { order: ["large/app", "cheap/app"] }, "violated"],
    ["slow", { evicted: ["cheap", "large"], survives: ["large/app"] }, "violated"],
    ["slow", { evicted: ["cheap"], victim: ["cheap/app"] }, "violated"],
    ["sudden", { evicted: ["large"] }, "violated"],
    ["sudden", { evicted: ["cheap"], victim: ["large/app"] }, "held"],
  ])("under %s pressure, %j is %s", async (pressure, expectation, verdict) => {
    expect((await underLegacy({ ...pair, pressure, expect: expectation })).verdict).toBe(verdict);
  });

  test("of an eviction gives a run an eviction cell", async () => {
    const workload = await load({ ...pair, expect: { evicted: ["large"] } });
    expect(planRun([workload], chooseScoreSources(["legacy"]), VM_CAPABILITIES).cells).toMatchObject([
      { pressure: "sudden" },
      { pressure: "slow", deaths: [{ predictedVictims: ["cheap"], violatingVictims: ["cheap"] }] },
    ]);
  });

  const atLimits = (names, order, more = {}) => ({
    domain: "container",
    pods: names.map((name) => pod(name, [container("app", "256Mi", "256Mi")])),
    usage: Object.fromEntries(
      names.map((name) => [
        `${name}/app`,
        { processes: { init: "9Mi", big: { memory: "9Mi", burstTo: "1Gi" } }, ...more },
      ]),
    ),
    expect: { order },
  });

  test.each(["ab", "ba"])(
    "of an order at containers' own limits does not turn on the order of the file, %s",
    async (names) => {
      expect((await underLegacy(atLimits([...names], ["b/app/big", "a/app/big"]))).verdict).toBe("held");
      expect((await underLegacy(atLimits([...names], ["b/app/big", "a/app/init"]))).verdict).toBe("violated");
    },
  );

  test.each([
    [["b/app", "a/app"], {}, "burstRate"],
    [["b/app/big", "a/app/big"], { burstRate: "10Mi" }, "burstRate"],
    [["a/app/big", "a/app/init"], {}, "first victim"],
  ])("of the order %j at own limits is refused", async (order, more, message) => {
    await expect(underLegacy(atLimits(["a", "b"], order, more))).rejects.toThrow(message);
  });
});

describe("a Pod's status", () => {
  const states = (byName) => Object.entries(byName).map(([name, state]) => ({ name, state: { [state]: {} } }));
  const live = (phase, status, spec = {}) => ({
    ...pod("p", [container("a", "1Gi"), container("b", "2Gi")], spec),
    status: { phase, ...status },
  });

  test.each([
    ["Running", { containerStatuses: states({ a: "waiting", b: "running" }) }, ["p/b"]],
    ["Running", { containerStatuses: states({ a: "running", b: "terminated" }) }, ["p/a"]],
    ["Pending", { containerStatuses: states({ a: "running", b: "waiting" }) }, ["p/a"]],
    ["Pending", { initContainerStatuses: states({ setup: "running" }) }, ["p/setup"]],
  ])("says which containers of a %s pod run (%#)", async (phase, status, ids) => {
    const objects = [nodeObject("16Gi"), live(phase, status, { initContainers: [container("setup", "1Gi")] })];
    expect((await underLegacy(objects)).killOrder).toEqual(ids);
  });

  test("leaves a stopped container in the pod's class and request, and takes no usage for it", async () => {
    const stopped = {
      ...pod("p", [{ name: "a" }, container("b", "2Gi")]),
      status: { containerStatuses: states({ b: "waiting" }) },
    };
    const objects = [nodeObject("16Gi"), stopped, pod("q", [container("app", "10Mi")])];
    expect(await underLegacy(objects, { usage: ["p/a=1Gi", "q/app=20Mi"] })).toMatchObject({
      adjs: { "p/a": 999 },
      evictionOrder: ["q", "p"],
    });
    await expect(load(objects, { usage: ["p/b=1Gi"] })).rejects.toThrow("p/b is not a running container");
  });

  test.each([
    [{ resources: { requests: { memory: "8Gi" }, limits: { memory: "9Gi" } } }, 9 * GiB],
    [{ allocatedResources: { memory: "8Gi" } }, null],
  ])("gives the resources in force after a resize that was not granted (%#)", async (inForce, limitBytes) => {
    const objects = [nodeObject("16Gi"), live("Running", { containerStatuses: [{ name: "a", ...inForce }] })];
    expect((await underLegacy(objects)).containers[0]).toMatchObject({ oomScoreAdj: 500, limitBytes });
  });
});

test("a RuntimeClass gives its overhead to the pods that name it", async () => {
  const runtimeClass = {
    apiVersion: "node.k8s.io/v1",
    kind: "RuntimeClass",
    metadata: { name: "vm" },
    overhead: { podFixed: { memory: "1Gi" } },
  };
  const objects = [nodeObject("2Gi"), runtimeClass, pod("p", [container("a", "1500Mi")], { runtimeClassName: "vm" })];
  expect((await load(objects)).pods[0].overheadMemoryBytes).toBe(GiB);
  expect((await underLegacy(objects)).misfit).toContain("would not admit");
});

describe("a Node", () => {
  const pods = [
    pod("web", [container("app", "16Gi")], {
      initContainers: [container("proxy", "128Mi", undefined, { restartPolicy: "Always" })],
    }),
    pod("shared", [container("a", "1Gi"), { name: "b" }], { resources: { requests: { memory: "8Gi" } } }),
  ];

  // As real kubelets gave them on a node of 64Gi.
  test.each([
    ["v1.29.4", [999, 750, 985, 999]],
    ["v1.30.3", [999, 750, 985, 999]],
    ["v1.31.4", [999, 750, 985, 999]],
    ["v1.32.3", [750, 750, 985, 999]],
    ["v1.33.4-eks-1", [750, 750, 985, 999]],
    ["v1.34.3", [750, 750, 930, 946]],
  ])("with kubelet %s scores a sidecar and pod-level requests %j, and so must a test node", async (kubelet, wanted) => {
    const { adjs } = await underLegacy([nodeObject("64Gi", { nodeInfo: { kubeletVersion: kubelet } }), ...pods]);
    expect(Object.values(adjs)).toEqual(wanted);
    const plan = await planOf({ node: { memory: "64Gi" }, pods });
    const assignments = Object.entries(adjs).map(([id, oomScoreAdj]) => ({
      container: id,
      qos: "Burstable",
      oomScoreAdj,
    }));
    expect(findKubeletDifferences(plan, { assignments, node: { kubelet, capacityBytes: 64 * GiB } })).toEqual([]);
  });

  test("has its swap in the kernel's total, and not in the kubelet's capacity", async () => {
    const pair = [pod("db", [container("app", "8Gi")]), pod("leak", [container("app", "100Mi")])];
    const usage = ["db/app=12Gi", "leak/app=300Mi"];
    const swapping = [nodeObject("16Gi", { nodeInfo: { swap: { capacity: 16 * GiB } } }), ...pair];
    expect((await underLegacy([nodeObject("16Gi"), ...pair], { usage })).victims).toEqual(["db/app"]);
    expect(await underLegacy(swapping, { usage })).toMatchObject({ victims: ["leak/app"], adjs: { "db/app": 500 } });
    const [plan] = planUnder(await load(swapping, { usage }), [legacy], VM_CAPABILITIES);
    expect([plan.domain.totalBytes, plan.deaths[0].predictedVictims, plan.groups[1].bytes]).toEqual([
      32 * GiB,
      ["leak/app"],
      300 * MiB,
    ]);
  });
});

test("predict answers for every node size, and explain refuses two", async () => {
  const sizes = ["--node-memory", "16Gi", "--node-memory", "1Ti"];
  const { stdout } = await oomlab(["predict", ...sizes, "--json"]);
  expect(JSON.parse(stdout).map(({ nodeMemoryBytes }) => nodeMemoryBytes / GiB)).toEqual([16, 1024]);
  expect(await oomlab(["explain", "-", ...sizes])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("given twice"),
  });
});

test("a cluster file's singleProcessOOMKill cannot override a workload's group kill", async () => {
  const cluster = temporaryFile("cluster.yaml", "type: vm\nkubelet: { singleProcessOOMKill: true }\n");
  const plan = (workload) => oomlab([workload, "--cluster", cluster, "--dry-run"]);
  expect(await plan("big-leak")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("singleProcessOOMKill: true"),
  });
  expect((await plan("supervisor-workers")).code).toBe(0);
});
