import fc from "fast-check";
import { expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { qosClass } from "../../src/kubernetes/qos.ts";
import { describeMethod } from "../../src/plan/method.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { container, planUnder, pod, SCALED_KIND, VM_CAPABILITIES, workloadOf } from "../support/workloads.ts";

const plansOf = async (fields) => planUnder(await workloadOf(fields), [legacy, proposed], SCALED_KIND);
const twoContainers = [pod("p", [container("a", "1Gi"), container("b", "4Gi")])];

test("the default workload gets one stand-in factor, and its scores from the nominal node", async () => {
  const plans = planUnder(await loadWorkload("orchestrator-executor"), [legacy, proposed], SCALED_KIND);
  expect(plans.map(describeMethod)).toEqual(Array(2).fill("stand-in, usage x0.5 in 2Gi"));
  expect(plans.map(({ groups }) => groups.map(({ bytes, oomScoreAdj }) => [bytes / MiB, oomScoreAdj]))).toEqual([
    [
      [100, 999],
      [64, 999],
    ],
    [
      [100, 147],
      [64, 540],
    ],
  ]);
  expect(plans[0].containers.map(({ usageBytes }) => usageBytes / MiB)).toEqual([200, 1536]);
});

test.each([
  [64, 4096],
  [12, 16384],
])("the default workload also has a plan on %d CPUs with pages of %d bytes", async (cpus, pageBytes) => {
  const plans = planUnder(await loadWorkload("orchestrator-executor"), [legacy, proposed], {
    ...SCALED_KIND,
    kernel: { cpus, pageBytes },
  });
  expect(plans.map(({ method }) => method)).toEqual(["stand-in", "stand-in"]);
});

test("exact scaling is used where its margin can be measured", async () => {
  const plans = await plansOf({ node: { memory: "16Gi" }, pods: twoContainers, usage: { "p/a": "3Gi", "p/b": "3Gi" } });
  expect(plans.map(describeMethod)).toEqual(Array(2).fill("scaled, usage x0.125 in 2Gi"));
});

test.each([
  [{ node: { memory: "16Gi" }, usage: { "p/a": "7Gi", "p/b": "7Gi" } }, "does not fit in the 1.125Gi"],
  [{ usage: { "p/a": "1500Mi", "p/b": "3500Mi" } }, "no factor"],
])("a cell that cannot be run honestly is skipped (%#)", async (fields, reason) => {
  expect((await plansOf({ pods: twoContainers, ...fields }))[0].skipped).toContain(reason);
});

test("scaled pods keep their class, fit the node and have room for their processes", async () => {
  const whole = { name: "a", resources: { limits: { memory: "8Gi", cpu: 4 } } };
  const pods = [
    pod("guaranteed", [whole]),
    pod("burstable", [container("a", "4Gi", "9Gi")]),
    pod("bare", [{ name: "a" }]),
  ];
  const [plan] = await plansOf({ node: { memory: "64Gi" }, pods, usage: { "guaranteed/a": "8Gi", "bare/a": "2Gi" } });
  const { requests, limits } = plan.pods[0].containers[0].resources;
  expect(plan.pods.map(qosClass)).toEqual(["Guaranteed", "Burstable", "BestEffort"]);
  expect(limits.memory).toBeGreaterThan(plan.groups[0].bytes + 16 * MiB);
  expect(requests.memory).toBeLessThan(GiB / 2);
});

test("whatever the method, a scaled plan predicts the victims of the true-size one", () => {
  const shape = fc.record({
    request: fc.integer({ min: 1, max: 2000 }),
    usage: fc.integer({ min: 16, max: 2000 }),
    processes: fc.integer({ min: 1, max: 8 }),
  });
  const methods = new Set();
  fc.assert(
    fc.property(
      fc.constantFrom(16, 64, 256, 1024),
      fc.array(shape, { minLength: 2, maxLength: 5 }),
      (nodeGib, shapes) => {
        const resourcesOf = ({ request }) => ({ requests: { memory: request * MiB }, limits: {} });
        const workload = {
          name: "random",
          domain: "node",
          groupKill: true,
          pressure: "sudden",
          outside: [],
          replicas: [],
          reservedBytes: 0,
          swapBytes: 0,
          pinnedFormulas: new Map(),
          unknownPriorityClasses: [],
          nodeMemoryBytes: nodeGib * GiB,
          pods: [
            {
              name: "p",
              priority: 0,
              containers: shapes.map((one, index) => ({
                name: `${index}`,
                role: "regular",
                resources: resourcesOf(one),
              })),
            },
          ],
          usage: new Map(
            shapes.map(({ usage, processes }, index) => [
              `p/${index}`,
              { processes: [{ count: processes, bytes: 0, burstBytes: Math.floor((usage * MiB) / processes) }] },
            ]),
          ),
        };
        const real = planUnder(workload, [legacy, proposed], { ...VM_CAPABILITIES, realMemoryBytes: 12 * GiB });
        for (const [index, small] of planUnder(workload, [legacy, proposed], SCALED_KIND).entries()) {
          methods.add(small.method ?? "skipped");
          if (!small.skipped)
            expect(small.deaths[0].predictedVictims.toSorted()).toEqual(
              real[index].deaths[0].predictedVictims.toSorted(),
            );
        }
      },
    ),
    { seed: 3, numRuns: 2000 },
  );
  expect(methods).toEqual(new Set(["scaled", "stand-in", "skipped"]));
});
