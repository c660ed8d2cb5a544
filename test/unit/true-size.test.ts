import { expect, test } from "vitest";
import { listShipped } from "../../src/input/shipped.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { planWorkload } from "../../src/plan/planner.ts";
import { chooseScoreSources } from "../../src/plan/score-source.ts";
import { describeSizing } from "../../src/provider/kind/kind-capabilities.ts";
import { planRun } from "../../src/run/run-plan.ts";
import { sum } from "../../src/util/numbers.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { container, FIT_PROBE, kindOn, planOf, planUnder, pod, VM_CAPABILITIES } from "../support/workloads.ts";

const catalogue = await Promise.all(listShipped("workload").map(({ name }) => loadWorkload(name)));
const nightlyOn = (capabilities) => planRun(catalogue, chooseScoreSources(["all"]), capabilities, true).cells;
const chargedBytes = ({ footprintBytes, reservations = {} }) => footprintBytes + sum(Object.values(reservations));

test.each([2, 4, 12, 64])("with %d CPUs, kind plans the whole nightly unscaled, within its memory", (cpus) => {
  const [cells, onVm] = [nightlyOn(kindOn({ cpus })), nightlyOn(VM_CAPABILITIES)];
  expect(cells.flatMap(({ workload, skipped }) => (skipped ? `${workload}: ${skipped}` : []))).toEqual([]);
  expect(cells).toHaveLength(106);
  for (const [index, plan] of cells.entries()) {
    expect([plan.factor, plan.domain.totalBytes]).toEqual([undefined, onVm[index].domain.totalBytes]);
    expect(plan.pods).toEqual(onVm[index].pods);
    expect(plan.footprintBytes).toBeLessThanOrEqual(1152 * MiB);
    expect(chargedBytes(plan)).toBeLessThanOrEqual(plan.node.podsLimitBytes - 896 * MiB);
    expect(plan.deaths[0].predictedVictims).toEqual(expect.arrayContaining(onVm[index].deaths[0].predictedVictims));
  }
});

test("an aliased process is reserved in its container, so that its cgroup sees its full size", async () => {
  const [plan] = planUnder(await loadWorkload("big-leak"), [proposed], kindOn());
  expect(plan.method).toBe("aliased");
  expect(plan.reservations["leaky/app"]).toBe(48 * GiB - MiB / 2);
});

test("on vm, a 4Ti node has its pods' limit of 4000Gi", async () => {
  const fields = { pods: [pod("a", [container("c", "1Gi")])], usage: { "a/c": "3000Gi" } };
  expect(await planOf({ ...fields, node: { memory: "4Ti", podsLimit: "4000Gi" } })).toMatchObject({
    method: "aliased",
    node: { nodeMemoryBytes: 4 * TiB, podsLimitBytes: 4000 * GiB },
    domain: { kind: "pods", totalBytes: 4000 * GiB },
  });
});

test.each([VM_CAPABILITIES, kindOn()])(
  "on $cluster, only the end of a burst into a large limit is real",
  async (on) => {
    const processes = { boss: "10Gi", worker: { memory: "1Gi", burstTo: "80Gi", count: 2 } };
    const fields = { domain: "container", pods: [pod("a", [container("c", "1Gi", "100Gi")])] };
    const plan = await planOf({ ...fields, usage: { "a/c": { processes } } }, legacy, on);
    const totalAt = (size) => sum(plan.groups.map((group) => group.count * group[size]));
    expect(plan.deaths).toMatchObject([{ predictedVictims: ["a/c/worker"], limit: { bytes: 100 * GiB } }]);
    expect(plan.footprintBytes).toBeLessThan(200 * MiB);
    expect((100 * GiB - totalAt("steadyBytes")) / MiB).toBeCloseTo(67);
    expect(totalAt("bytes")).toBeGreaterThan(100 * GiB + 10 * MiB);
  },
);

test("an aliased process costs a quarter of a MiB, whatever its size", async () => {
  const planWith = (memory, processes) =>
    planOf({ pods: [pod("a", [container("c", "1Gi")])], usage: { "a/c": { memory, processes } } }, legacy, kindOn());
  const [few, many] = [await planWith("2000Mi", 400), await planWith("4000Mi", 800)];
  expect((many.footprintBytes - few.footprintBytes) / MiB).toBeCloseTo(100, 1);
  expect((await planWith("900Gi", 800)).footprintBytes - many.footprintBytes).toBeLessThan(16 * MiB);
});

test.each([
  [{ reservesMemory: false }, {}, "Linux 5.16"],
  [{ hasLimitedAncestor: true }, {}, "has a memory limit"],
  [{ canRaiseTcpMem: false }, {}, "cannot raise net.ipv4.tcp_mem"],
  [{ hasHugeTmpfs: false }, {}, "huge pages"],
  [{}, { trueSize: false }, "trueSize: false"],
])("an engine with %j and a cluster file with %j scale, and say why", (probe, settings, reason) => {
  const capabilities = kindOn(probe, settings);
  expect(describeSizing({ memory: 2 * GiB, ...settings }, { ...FIT_PROBE, ...probe })).toContain(reason);
  expect(nightlyOn(capabilities).find(({ pressure }) => pressure === "slow").skipped).toContain(reason);
  expect(() => planWorkload(catalogue[0], [{ kind: "kubelet" }], capabilities)).toThrow(reason);
});

test("tcp_mem is named only where it is raised", () => {
  expect(describeSizing({}, FIT_PROBE)).toContain("net.ipv4.tcp_mem");
  expect(describeSizing({}, { ...FIT_PROBE, bypassesTcpMem: true, canRaiseTcpMem: false })).toBe(
    "true size, by reserving memory",
  );
});

test("an eviction holds a pod's containers under the limit that they share", async () => {
  const pods = [pod("a", [container("x"), container("y")], { resources: { limits: { memory: "4Gi" } } })];
  const plan = await planOf({ pressure: "slow", pods, usage: { "a/x": "2Gi", "a/y": "2Gi" } });
  expect(plan.trigger.evictablePods[0].usageBytes).toSatisfy(
    (bytes) => bytes > 3.98 * GiB && bytes < 4 * GiB - 8 * MiB,
  );
});

test("an eviction charges a container at its limit the same, however many processes it states", async () => {
  const pods = [pod("many", [container("c", "64Mi", "256Mi")]), pod("one", [container("c", "64Mi")])];
  const usage = { "many/c": { memory: "256Mi", processes: 200 }, "one/c": "244Mi" };
  const plan = await planOf({ pressure: "slow", pods, usage });
  expect(plan.trigger.evictablePods[0].usageBytes).toBeGreaterThan(254 * MiB);
  expect(plan.deaths[0].predictedVictims).toEqual(["many"]);
});

test("the room under many containers' limits cannot decide an eviction", async () => {
  const names = [..."abcdefghijklmnopqrst"];
  const pods = [
    pod(
      "many",
      names.map((name) => container(name, "1Mi", "16Mi")),
    ),
    pod("one", [container("c", "20Mi")]),
  ];
  const usage = { ...Object.fromEntries(names.map((name) => [`many/${name}`, "16Mi"])), "one/c": "310Mi" };
  const plan = await planOf({ pressure: "slow", pods, usage, expect: { evicted: ["one"] } });
  expect(plan.deaths[0]).toMatchObject({ predictedVictims: ["one", "many"], violatingVictims: ["many"] });
});
