import fc from "fast-check";
import { expect, test } from "vitest";
import { matchAxes, readAxes } from "../../src/analysis/sweep/axis.ts";
import { planConfirmation } from "../../src/analysis/sweep/confirmation-plan.ts";
import { modelsOf } from "../../src/analysis/sweep/model.ts";
import { predictSweep } from "../../src/analysis/sweep/sweep.ts";
import { InputError, loadWorkload, predict } from "../../src/index.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { parseWorkload } from "../../src/workload/load-workload.ts";
import { container, KERNEL_CAPABILITIES, pod, VM_CAPABILITIES, workloadOf } from "../support/workloads.ts";

const RATE = "batch/worker.leakRate=1Mi..1Gi";
const swept = async (name, vary) => predictSweep(await loadWorkload(name), { vary: [vary], formula: ["legacy"] });
const BY_RATE = await swept("leak-evicted", RATE);

test("every point of every axis has the verdict of predict, and is impossible where the file is refused or does not fit", async () => {
  const mebibytes = (most) => fc.integer({ min: 1, max: most }).map((count) => count * 8 * MiB);
  const values = {
    "node.memory": fc.oneof(mebibytes(1500), mebibytes(100_000)),
    "node.evictionHard": fc.oneof(fc.constant(0), mebibytes(30), mebibytes(2000)),
    "p0/app.request": mebibytes(500),
    "p0/app.limit": mebibytes(4000),
    "p0/app.usage": mebibytes(1500),
    "p0/app.processes": fc.constantFrom(1, 2, 4, 8),
    "p0/app.leakRate": fc.oneof(fc.constant(MiB), mebibytes(128)),
  };
  const changes = fc
    .subarray(Object.keys(values), { minLength: 1, maxLength: 2 })
    .chain((names) => fc.record(Object.fromEntries(names.map((name) => [name, values[name]]))));
  const setting = fc.record({
    kubelet: fc.constantFrom(
      {},
      { evictionHard: { "memory.available": "5%" } },
      { evictionSoft: { "memory.available": "1Gi" }, evictionSoftGracePeriod: { "memory.available": "30s" } },
    ),
    rule: fc.constantFrom(undefined, { survives: ["p1/app"] }, { evicted: ["p0"] }, { victim: ["p0/app"] }),
    domain: fc.constantFrom(undefined, "container"),
    leakRate: fc.constantFrom(2 * MiB, GiB),
    burst: fc.constantFrom({}, { burstTo: 3 * GiB, burstRate: MiB }),
  });
  const fileOf = ({ kubelet, rule, domain, leakRate, burst }, at) => {
    const hard = at["node.evictionHard"];
    const file = {
      domain,
      expect: rule,
      node: {
        memory: at["node.memory"] ?? 16 * GiB,
        kubelet: {
          kubeReserved: { memory: GiB },
          ...kubelet,
          ...(hard !== undefined && { evictionHard: { "memory.available": hard } }),
        },
      },
      pods: [
        pod("p0", [container("app", at["p0/app.request"] ?? GiB, at["p0/app.limit"])]),
        ...[1, 2, 3, 4].map((index) => pod(`p${index}`, [container("app", index * 256 * MiB, 2 * GiB)])),
      ],
      usage: {
        "p0/app": {
          memory: at["p0/app.usage"] ?? 512 * MiB,
          processes: at["p0/app.processes"] ?? 8,
          leakRate: at["p0/app.leakRate"] ?? leakRate,
        },
        "p1/app": "200Mi",
        "p2/app": "400Mi",
        "p3/app": "900Mi",
        "p4/app": { memory: "100Mi", ...burst },
      },
    };
    return parseWorkload(JSON.stringify(file), "test");
  };
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(setting, changes, async (stated, at) => {
      const workload = await fileOf(stated, {});
      const ranges = Object.keys(at).map((name) => `${name}=${name.endsWith("processes") ? "1..2" : "1Mi..2Mi"}`);
      const models = modelsOf(workload, matchAxes(workload, readAxes(ranges)), chooseFormulas([]));
      const expected = await fileOf(stated, at).then(
        (written) => {
          const { misfit, predictions } = predict(written);
          return misfit ? undefined : predictions.map(({ verdict }) => verdict);
        },
        (error) => expect(error).toBeInstanceOf(InputError) && undefined,
      );
      const verdicts = models.map(({ outcomeAt }) => outcomeAt(Object.values(at)).verdict);
      expect(verdicts).toEqual(expected ?? ["impossible", "impossible"]);
      seen.add(verdicts[0]);
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(seen.size).toBe(4);
});

test("the rule holds up to the fastest leak that the kubelet always catches", async () => {
  const { race } = predict(await loadWorkload("leak-evicted"));
  const { maps, flips } = BY_RATE.result;
  expect(maps[0].ranges.map(({ verdict }) => verdict)).toEqual(["held", "inconclusive", "violated"]);
  expect(flips[0].below.value).toBe(race.fastestCaughtBytesPerSecond);
});

test("a threshold of 13 s of the leak makes the rule hold, under either name of the threshold", async () => {
  const { flips } = (await swept("leak-outruns-eviction", "node.kubelet.evictionHard=0..16Gi")).result;
  expect(flips).toMatchObject([{ below: { verdict: "violated" }, above: { verdict: "held", value: 13 * GiB } }]);
  const twice = readAxes(["node.evictionHard=1Mi..2Mi", "node.kubelet.evictionHard=1Mi..2Mi"]);
  expect(() => matchAxes(BY_RATE.workload, twice)).toThrow(InputError);
});

test.each([
  ["sudden", "a/app.leakRate=1Mi..1Gi", "--pressure live"],
  ["slow", "node.evictionHard=50Mi..8Gi", "--pressure live"],
  ["live", "a/app.leakRate=1..100", "1Ki"],
  ["live", "b/app.leakRate=1Mi..1Gi", "burstTo"],
  ["live", "c/app.leakRate=1Mi..1Gi", "--usage c/app=SIZE"],
])("under %s pressure, %s is refused and names %s", async (pressure, vary, remedy) => {
  const pods = ["a", "b", "c"].map((name) => pod(name, [container("app", "1Gi")]));
  const usage = { "a/app": "1Gi", "b/app": { memory: "1Gi", burstTo: "2Gi" } };
  const workload = await workloadOf({ pressure, pods, usage });
  expect(() => predictSweep(workload, { vary: [vary] })).toThrow(remedy);
});

test("a confirmation plans live trials, at rates where only one killer can come first", () => {
  const { cells } = planConfirmation(BY_RATE, VM_CAPABILITIES).runPlan;
  const killersOf = ({ outcomes }) => outcomes.flatMap(({ isPossible, killer }) => (isPossible ? killer : []));
  expect(cells.map(({ trigger }) => [trigger.kind, ...killersOf(trigger)])).toEqual([
    ["live", "kubelet"],
    ["live", "kernel"],
  ]);
  expect(cells[0].trigger.growths[0].bytesPerSecond).toBe(7 * MiB);
});

test("a confirmation plans nothing on a cluster with no kubelet", () => {
  expect(planConfirmation(BY_RATE, KERNEL_CAPABILITIES).runPlan).toBeUndefined();
});
