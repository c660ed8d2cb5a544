import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { matchAxes, readAxes } from "../../src/analysis/sweep/axis.ts";
import { judgeFlip } from "../../src/analysis/sweep/confirm.ts";
import { planConfirmation, WANTED_MARGIN_BYTES } from "../../src/analysis/sweep/confirmation-plan.ts";
import { modelsOf, relevantPods } from "../../src/analysis/sweep/model.ts";
import { predictSweep } from "../../src/analysis/sweep/sweep.ts";
import { workloadAt } from "../../src/analysis/sweep/workload-at.ts";
import { InputError, loadWorkload, predict, sweep } from "../../src/index.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { verdictUnder } from "../../src/plan/prediction/prediction.ts";
import { renderSweep } from "../../src/report/sweep/text.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { parseWorkload } from "../../src/workload/load-workload.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { load, nodeObject, topFile } from "../support/predict.ts";
import { EVICTION, HELD, SHORT, SKIPPED, SURPRISING, VIOLATED } from "../support/report-input.ts";
import { container, KERNEL_CAPABILITIES, pod, VM_CAPABILITIES, workloadOf } from "../support/workloads.ts";

const FORMULAS = chooseFormulas([]);
const PROCESSES = "job/executor.processes=1..32";
const plain = (text) => text;
const swept = async (workload, vary, options = {}) =>
  predictSweep(typeof workload === "string" ? await loadWorkload(workload) : await workload, {
    vary: [vary].flat(),
    formula: ["legacy"],
    ...options,
  });
const rangesOf = async (...args) => (await swept(...args)).result.maps[0].ranges;
const verdictsOf = (workload) => FORMULAS.map((formula) => verdictUnder(workload, formula));

describe("every point has the verdict of predict", () => {
  const mebibytes = (most) => fc.integer({ min: 1, max: most }).map((count) => count * MiB);
  const size = fc.oneof(mebibytes(64), mebibytes(4096));
  const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
  const app = fc.record({
    request: maybe(size),
    room: maybe(fc.oneof(fc.constant(0), size)),
    cpu: fc.boolean(),
    usage: fc.option(size, { nil: undefined, freq: 12 }),
    processes: fc.integer({ min: 1, max: 8 }),
  });
  const change = fc.oneof(
    fc.tuple(fc.constantFrom("request", "limit", "usage"), size),
    fc.tuple(fc.constant("processes"), fc.integer({ min: 1, max: 80 })),
    fc.tuple(fc.constant("node"), fc.oneof(mebibytes(16_000), mebibytes(2_000_000))),
  );
  const rule = fc.constantFrom(
    {},
    {},
    { pressure: "slow" },
    { podsLimit: 12 * GiB },
    { expect: { survives: ["p1/app"] } },
    { expect: { victim: ["p0/app"], evicted: ["p0"] } },
    { expect: { order: ["p0/app", "p1/app"] } },
  );
  const fileOf = (apps, memory, { podsLimit, ...fields }) => {
    const resources = ({ request, limit, cpu }) => ({
      requests: { memory: request },
      limits: { memory: limit, cpu: cpu ? 1 : undefined },
    });
    const usage = apps.flatMap(({ usage, processes }, index) =>
      usage ? [[`p${index}/app`, { memory: usage, processes }]] : [],
    );
    const pods = apps.map((one, index) => pod(`p${index}`, [{ name: "app", resources: resources(one) }]));
    const file = { node: { memory, podsLimit }, pods, usage: Object.fromEntries(usage), ...fields };
    return parseWorkload(JSON.stringify(file), "test");
  };
  const modelsFor = (workload, parameters) => {
    const ranges = parameters.map((one) => `${one}=${one.endsWith("processes") ? "1..2" : "1Mi..2Mi"}`);
    const axes = matchAxes(workload, readAxes(ranges));
    return { axes, models: modelsOf(workload, axes, FORMULAS) };
  };

  test("for a file with its values written in, and is impossible where that is refused or does not fit", async () => {
    const seen = new Set();
    const changes = fc.uniqueArray(change, { minLength: 1, maxLength: 2, selector: ([field]) => field });
    await fc.assert(
      fc.asyncProperty(fc.array(app, { minLength: 2, maxLength: 9 }), changes, rule, async (drawn, values, fields) => {
        const apps = drawn.map((one) => {
          const limit = one.request && one.room !== undefined ? one.request + one.room : undefined;
          const usage = one.usage && Math.min(one.usage, limit ?? Infinity);
          // A count with no size cannot be written in a file, and bytes that do not divide are lost on reading.
          return { ...one, limit, usage, processes: usage % (one.processes * MiB) === 0 ? one.processes : 1 };
        });
        const { node = 64 * GiB, ...own } = Object.fromEntries(values);
        fc.pre(apps[0].usage !== undefined || own.usage !== undefined || own.processes === undefined);
        const parameters = values.map(([field]) => (field === "node" ? "node.memory" : `p0/app.${field}`));
        const { models } = modelsFor(await fileOf(apps, 64 * GiB, fields), parameters);

        const expected = await fileOf([{ ...apps[0], ...own }, ...apps.slice(1)], node, fields).then(
          (written) => {
            const { misfit, predictions } = predict(written);
            return misfit ? undefined : predictions.map(({ verdict }) => verdict);
          },
          (error) => expect(error).toBeInstanceOf(InputError) && undefined,
        );
        const verdicts = models.map(({ outcomeAt }) => outcomeAt(values.map(([, value]) => value)).verdict);
        expect(verdicts).toEqual(expected ?? ["impossible", "impossible"]);
        seen.add(verdicts[0]);
      }),
      { seed: 1, numRuns: 200 },
    );
    expect(seen.size).toBe(4);
  });

  test("on a full node, whose pods are cut down, with replicas, assumed counts and splits and a reservation", async () => {
    const doubt = fc.constantFrom({}, {}, {}, { isCountAssumed: true }, { isSplitAssumed: true });
    const owner = fc.record({
      request: size,
      share: fc.constantFrom(0.3, 0.9, 1, 1.5, 3),
      count: fc.integer({ min: 1, max: 3 }),
      doubt,
    });
    const setting = fc.record({
      reservedBytes: fc.constantFrom(0, 40 * GiB),
      pressure: fc.constantFrom("sudden", "sudden", "slow"),
      expect: fc.constantFrom(undefined, undefined, { survives: ["p1/app"] }, { victim: ["p0/app"] }),
    });
    let cutCount = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.array(owner, { minLength: 6, maxLength: 14, size: "max" }),
        setting,
        change,
        async (owners, settings, [field, value]) => {
          const apps = owners.flatMap((one, index) =>
            Array.from({ length: one.count }, (_, replica) => {
              const processes = one.doubt.isSplitAssumed ? 4 : 1;
              return { ...one, index, processes, usage: Math.floor(one.request * one.share) + (4 + 3 * replica) * MiB };
            }),
          );
          const read = await fileOf(apps, 256 * GiB, {});
          const workload = {
            ...read,
            ...settings,
            usage: new Map([...read.usage].map(([id, usage], at) => [id, { ...usage, ...apps[at].doubt }])),
            replicas: owners.map((_, own) => apps.flatMap(({ index }, at) => (index === own ? `p${at}/app` : []))),
          };
          const { axes, models } = modelsFor(workload, [field === "node" ? "p0/app.usage" : `p0/app.${field}`]);
          const verdicts = models.map(({ outcomeAt }) => outcomeAt([value]).verdict);
          fc.pre(!verdicts.includes("impossible"));
          expect(verdicts).toEqual(verdictsOf(workloadAt(workload, axes, [value])));
          if (relevantPods(workload, new Set(["p0"]))(256 * GiB, FORMULAS[0]).pods.length < apps.length) cutCount += 1;
        },
      ),
      { seed: 1, numRuns: 200 },
    );
    expect(cutCount).toBeGreaterThan(50);
  });
});

describe("flips", () => {
  test("the default workload flips between 7 and 8 processes, and the command prints what the API returns", async () => {
    const { code, stdout } = await oomlab(["sweep", "--vary", PROCESSES, "--json"]);
    expect(code).toBe(0);
    expect(JSON.parse(stdout).flips).toEqual([
      {
        formula: "legacy",
        parameter: "job/executor.processes",
        below: { value: 7, verdict: "held" },
        above: { value: 8, verdict: "violated" },
        confirmed: null,
      },
    ]);
    expect(await sweep(await loadWorkload("orchestrator-executor"), { vary: [PROCESSES] })).toEqual(JSON.parse(stdout));
  });

  test("an island between two steps is found, and each side is the nearest decided byte", async () => {
    const { workload, result } = await swept("collapse-999", "node.memory=4Gi..4Ti", { steps: 2 });
    const at = (nodeMemoryBytes) => verdictsOf({ ...workload, nodeMemoryBytes })[0];
    expect(result.flips.map(({ below }) => [below.verdict, Math.floor(below.value / GiB)])).toEqual([
      ["held", 333],
      ["violated", 488],
      ["held", 500],
    ]);
    for (const { below, above } of result.flips) {
      expect([at(below.value), at(above.value)]).toEqual([below.verdict, above.verdict]);
      expect(at(below.value + 1)).not.toBe(below.verdict);
      expect(at(above.value - 1)).not.toBe(above.verdict);
    }
  });

  test("a map has flips along both axes, each with the place of the other", async () => {
    const vary = ["job/executor.processes=1..16", "job/orchestrator.usage=100Mi..400Mi"];
    const { axes, maps, flips } = (await swept("orchestrator-executor", vary, { steps: 16 })).result;
    expect(maps[0].verdicts.map(({ length }) => length)).toEqual(axes[1].values.map(() => 16));
    expect(flips.find(({ at }) => at.value === 200 * MiB)).toMatchObject({ below: { value: 7 }, above: { value: 8 } });
    const { below, above, parameter } = flips.find(({ at }) => at.value === 12);
    expect(parameter).toBe("job/orchestrator.usage");
    expect([below.value < 128 * MiB, above.value > 128 * MiB, above.value - below.value < 2 * MiB]).not.toContain(
      false,
    );
  });

  test("the one request that makes a pod Guaranteed is found, and those above its limit are impossible", async () => {
    const guaranteed = { name: "app", resources: { requests: { memory: "1Mi" }, limits: { memory: "300Mi", cpu: 1 } } };
    const pods = [pod("a", [guaranteed]), pod("b", [container("app", "10Mi")])];
    const workload = load({ pods, usage: { "a/app": "200Mi", "b/app": "50Mi" }, expect: { survives: ["a/app"] } });
    expect(await rangesOf(workload, "a/app.request=0..1Gi")).toMatchObject([
      { from: 0, verdict: "violated" },
      { from: 300 * MiB, to: 300 * MiB, verdict: "held" },
      { verdict: "impossible", reason: expect.stringContaining("above the limit of 300Mi") },
    ]);
  });
});

describe("what a value takes along", () => {
  test("a request that is not stated follows the limit", async () => {
    const fieldsAt = (limit) => ({
      pods: [pod("a", [container("app", undefined, limit)]), pod("b", [container("app", "64Mi")])],
      usage: { "a/app": "900Mi", "b/app": "200Mi" },
    });
    const [flip] = (await swept(workloadOf(fieldsAt("1Gi")), "a/app.limit=1Gi..8Gi")).result.flips;
    const sides = await Promise.all(
      [flip.below, flip.above].map(async ({ value }) => verdictsOf(await workloadOf(fieldsAt(value)))[0]),
    );
    expect(sides).toEqual(["violated", "held"]);
  });

  test("a burst keeps its start, so a container's own limit can be swept", async () => {
    const workload = await loadWorkload("own-limit");
    const { id, limitBytes } = predict(workload).predictions[0].containers.find(
      (one) => one.usageBytes > one.limitBytes,
    );
    const ranges = await rangesOf(workload, `${id}.usage=${limitBytes / 2}..${limitBytes * 4}`);
    expect(ranges[0]).toMatchObject({ verdict: "impossible", reason: expect.stringContaining("domain: container") });
    expect(ranges.at(-1).verdict).toBe(verdictsOf(workload)[0]);
  });

  test("a count that top does not give stays assumed, until it is the one that varies", async () => {
    const pods = [pod("a", [container("app", "100Mi")]), pod("b", [container("app", "500Mi")])];
    const workload = await load(pods, {
      nodeMemory: 1024 * GiB,
      usage: [topFile({ "a/app": "900Mi", "b/app": "400Mi" })],
    });
    expect(await rangesOf(workload, "a/app.usage=800Mi..900Mi")).toMatchObject([{ verdict: "inconclusive" }]);
    expect(await rangesOf(workload, "a/app.processes=1..2")).toMatchObject([{ verdict: "held" }]);
  });

  test("a Node keeps its reservation at every size", async () => {
    const objects = [nodeObject("16Gi", { allocatable: { memory: "14236Mi" } }), pod("a", [container("app", "1Gi")])];
    const [first] = await rangesOf(load(objects), "node.memory=1Gi..8Gi");
    expect(first).toMatchObject({
      to: 3 * GiB - 1,
      verdict: "impossible",
      reason: expect.stringContaining("reserves 2Gi"),
    });
  });

  test("an owner's name stands for its replicas, and for no other owner's", async () => {
    const deployment = (name) => ({
      kind: "Deployment",
      metadata: { name },
      spec: { replicas: 2, template: { spec: { containers: [container("app", "1Gi")] } } },
    });
    const workload = await load([deployment("web"), deployment("web-api")], { nodeMemory: 8 * GiB });
    for (const owner of ["web", "web.default"]) {
      const { axes, maps } = (await swept(workload, `${owner}/app.request=1Gi..4Gi`)).result;
      expect(axes[0].containers).toEqual(["web-0/app", "web-1/app"]);
      expect(maps[0].ranges.at(-1)).toMatchObject({ from: 3 * GiB + 1, verdict: "impossible" });
    }
  });

  test("where an expression has no value, the point is impossible under it alone", async () => {
    const formula = ["odd=0/(R-104857600)", "legacy"];
    const { maps } = (await swept("collapse-999", "small/app.request=100Mi..101Mi", { formula })).result;
    expect(maps.map(({ verdicts }) => verdicts[0][0])).toEqual(["impossible", "violated"]);
  });
});

test.each([
  [[], /give --vary once or twice/],
  [["node.memory=4Gi"], /write it like/],
  [["node.memory=1Ti..4Gi"], /must be below/],
  [["node.memory=4..16"], /4B is too small/],
  [["node.memory=4GB..1Ti"], /write 4Gi/],
  [["job/executor.requests=1Gi..2Gi"], /did you mean request\?/],
  [["job/exector.usage=1Gi..2Gi"], /did you mean job\/executor\?/],
  [["job/executor.processes=0..4"], /from 1 to 1000/],
  [[PROCESSES, PROCESSES], /same value of job\/executor/],
  [[PROCESSES], /need --confirm/, { cluster: "vm" }],
  [[PROCESSES], /--steps/, { steps: 501 }],
])("%j is refused: %s", async (vary, message, options = {}) => {
  await expect(swept("orchestrator-executor", vary, options)).rejects.toThrow(message);
});

describe("choosing what to confirm", () => {
  const valuesOf = ({ trials }) => [...trials.values()].map(({ below, above }) => [below.value, above.value]);

  test("counts are run as they are", async () => {
    const plan = planConfirmation(await swept("orchestrator-executor", PROCESSES), KERNEL_CAPABILITIES);
    expect(valuesOf(plan)).toEqual([[7, 8]]);
    expect(plan.runPlan.cells.map(({ groups }) => groups[1].count)).toEqual([7, 8]);
  });

  test("sizes move away until they have a margin, and stay within their own range", async () => {
    const predicted = await swept("collapse-999", "node.memory=4Gi..1Ti");
    const plan = planConfirmation(predicted, KERNEL_CAPABILITIES);
    const [[, first], [second, third], [fourth]] = valuesOf(plan);
    expect([first, fourth]).toEqual([341_334 * MiB, 500 * GiB]);
    expect(second).toBeLessThan(predicted.result.flips[1].below.value);
    expect(third).toBeGreaterThan(predicted.result.flips[1].above.value);
    expect(third).toBeLessThanOrEqual(fourth);
    for (const { deaths } of plan.runPlan.cells)
      expect(deaths[0].marginBytes).toBeGreaterThanOrEqual(WANTED_MARGIN_BYTES);
  });

  test("of a map's flips, six are spread along its border", async () => {
    const predicted = await swept("orchestrator-executor", [PROCESSES, "node.memory=4Gi..1Ti"], { steps: 36 });
    const { trials } = planConfirmation(predicted, KERNEL_CAPABILITIES);
    expect([...trials.keys()].map((flip) => predicted.found.indexOf(flip))).toEqual([3, 9, 15, 21, 27, 33]);
  });

  test("formulas share the trials of an eviction", async () => {
    const workload = { ...(await loadWorkload("collapse-999")), pressure: "slow", expect: { evicted: ["small"] } };
    const predicted = await swept(workload, "large/app.usage=1100Mi..2Gi", { formula: [] });
    const { trials, runPlan } = planConfirmation(predicted, VM_CAPABILITIES);
    expect([trials.size, ...runPlan.cells.map(({ formula }) => formula)]).toEqual([2, "any", "any"]);
  });

  test("a flip beyond the cluster's sizes is not run, and says why", async () => {
    const predicted = await swept("collapse-999", "node.memory=4Gi..400Gi");
    const { trials, runPlan } = planConfirmation(predicted, { ...KERNEL_CAPABILITIES, largestNodeBytes: 64 * GiB });
    expect(runPlan).toBeUndefined();
    expect(judgeFlip(predicted.result.flips[0], [...trials.values()][0], [])).toEqual({
      confirmed: null,
      reason: expect.stringMatching(/\babove\b.*2Gi to 64Gi/),
    });
  });
});

describe("judging a confirmation", async () => {
  const predicted = await swept("orchestrator-executor", PROCESSES);
  const [flip] = predicted.result.flips;
  const [trials] = planConfirmation(predicted, KERNEL_CAPABILITIES).trials.values();
  const cellOn = (side, cell, formula = "legacy") => ({ ...cell, formula, workload: trials[side].workload.name });
  const judge = (below, above) => judgeFlip(flip, trials, [cellOn("below", below), cellOn("above", above)]);

  test.each([
    ["both sides as predicted", HELD, VIOLATED, true],
    ["the same verdict on both", VIOLATED, VIOLATED, false],
    ["the verdicts swapped", VIOLATED, HELD, false],
    ["a victim that the model ruled out", SURPRISING, VIOLATED, false],
    ["one side with no valid trial", HELD, SHORT, null],
    ["one side skipped", SKIPPED, VIOLATED, null],
    ["one side wrong and the other undecided", VIOLATED, SHORT, false],
  ])("%s", (_, below, above, confirmed) => {
    expect(judge(below, above).confirmed).toBe(confirmed);
  });

  test("another formula's trials do not count, and an eviction's do", () => {
    const above = cellOn("above", VIOLATED);
    expect(judgeFlip(flip, trials, [cellOn("below", HELD, "proposed"), above]).confirmed).toBe(null);
    expect(judgeFlip(flip, trials, [cellOn("below", EVICTION, "any"), above]).confirmed).toBe(true);
  });

  test("the terminal tells observations from predictions, and is loud about a disagreement", () => {
    const printed = (...cells) =>
      renderSweep({ ...predicted.result, flips: [{ ...flip, ...judge(...cells) }] }, 120, plain);
    expect(printed(HELD, VIOLATED)).toMatch(
      /Confirmed.*legacy.*\n.*Predicted: .*\n.*\n {2}Observed\D+8: violated.*job\/orchestrator/,
    );
    expect(printed(HELD, HELD)).toMatch(/REFUTED.*legacy.*disagree/);
    expect(renderSweep(predicted.result, 120, plain)).not.toContain("Observed");
  });
});

describe("output", () => {
  test("a line and a map fit 40, 80 and 133 columns, and a narrow island shows", async () => {
    const line = await swept("collapse-999", "node.memory=1Gi..4Ti");
    const map = await swept("collapse-999", ["node.memory=1Gi..4Ti", "small/app.usage=10Mi..2Gi"], { steps: 30 });
    for (const width of [40, 80, 133]) {
      const [ofLine, ofMap] = [line, map].map(({ result }) => renderSweep(result, width, plain));
      expect(ofLine).toMatch(/\n {2}\/+\.+#+\.+#+\n/);
      expect(ofMap).toMatch(/10Mi \|\/+\?+\n/);
      expect((ofLine + ofMap).split("\n").filter(({ length }) => length > width)).toEqual([]);
    }
  });

  test("--out replaces its own page, and nothing else", async () => {
    const out = join(temporaryFolder(), "new");
    const write = (vary) =>
      loadWorkload("orchestrator-executor").then((workload) => sweep(workload, { vary: [vary], out }));
    await write("job/executor.processes=1..2");
    const { page } = await write(PROCESSES);
    expect(readFileSync(page, "utf8")).toContain("held up to 7, violated from 8");
    writeFileSync(page, "mine");
    await expect(write(PROCESSES)).rejects.toThrow(/is not a report of oomlab's/);
    expect(readFileSync(page, "utf8")).toBe("mine");
    mkdirSync(join(out, "run.json"));
    await expect(write(PROCESSES)).rejects.toThrow(/is a run folder/);
  });
});
