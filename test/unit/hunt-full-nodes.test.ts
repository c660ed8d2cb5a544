import { describe, expect, it } from "vitest";
import { toPopulationNode } from "../../src/analysis/hunt/full-nodes/cluster-nodes.ts";
import { rankFormulas } from "../../src/analysis/hunt/full-nodes/compare.ts";
import { drawPod } from "../../src/analysis/hunt/full-nodes/draw-pod.ts";
import { DEFAULT_CHOICES, generateNodes } from "../../src/analysis/hunt/full-nodes/generated-nodes.ts";
import { MEASURES, measureNodes, measureRunaway } from "../../src/analysis/hunt/full-nodes/measures.ts";
import { shapesOf, startRunaway } from "../../src/analysis/hunt/full-nodes/population-node.ts";
import { sampleNodes, toWorkload } from "../../src/analysis/hunt/full-nodes/sampled-nodes.ts";
import { estimateCount, estimateShare } from "../../src/analysis/hunt/full-nodes/statistics.ts";
import { surveyGenerated } from "../../src/analysis/hunt/full-nodes/survey.ts";
import { hunt } from "../../src/index.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { sum } from "../../src/util/numbers.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { seededRandom } from "../../src/util/random.ts";
import { temporaryFile } from "../support/cli.ts";
import { container } from "../support/workloads.ts";

const FORMULAS = chooseFormulas(["all"]);

describe("the generated nodes", () => {
  it("have pods whose kinds together give the real cluster's shares and quantiles", () => {
    const random = seededRandom(1);
    const pods = Array.from({ length: 50_000 }, () => drawPod(random, 0.3, 1));
    const requesting = pods.filter(({ requestBytes }) => requestBytes > 0);
    const bursting = pods.filter(({ limitBytes, requestBytes }) => limitBytes > requestBytes);
    const expectQuantiles = (values, real) => {
      const sorted = values.toSorted((a, b) => a - b);
      for (const [index, share] of [0.1, 0.5, 0.9].entries())
        expect(Math.abs(sorted[Math.floor(share * sorted.length)] / real[index] - 1)).toBeLessThan(0.15);
    };
    expectQuantiles(
      requesting.map(({ requestBytes }) => requestBytes / MiB),
      [30, 210, 2048],
    );
    expectQuantiles(
      requesting.map((pod) => pod.usageBytes / pod.requestBytes),
      [0.11, 0.79, 4],
    );
    expectQuantiles(
      bursting.map((pod) => pod.limitBytes / pod.requestBytes),
      [1.8, 2.5, 10],
    );
    for (const [qos, share] of Object.entries({ Burstable: 0.61, Guaranteed: 0.09, BestEffort: 0.3 }))
      expect(pods.filter((pod) => pod.qos === qos).length / pods.length).toBeCloseTo(share, 1.8);
  });

  it("fit their requests and their usage, and are not left empty where they are large", () => {
    const nodes = [...generateNodes(2, 480)];
    const requestedShareOf = (node) =>
      sum(node.containersUnder(legacy).map(({ requestBytes }) => requestBytes)) / node.capacityBytes;
    for (const node of nodes) {
      expect(requestedShareOf(node)).toBeLessThanOrEqual(0.9);
      expect(node.freeBytes / node.capacityBytes).toBeGreaterThanOrEqual(0.1);
    }
    const largest = nodes.filter(({ capacityBytes }) => capacityBytes === 4 * TiB);
    expect(sum(largest.map(requestedShareOf)) / largest.length).toBeGreaterThan(0.1);
  });

  it("are as full as asked, and meet each size with each shape", () => {
    const nodes = [...generateNodes(1, 32, { ...DEFAULT_CHOICES, fullness: 0.8, shapes: shapesOf([64 * MiB]) })];
    expect(Math.max(...nodes.map(({ freeBytes, capacityBytes }) => freeBytes / capacityBytes))).toBeCloseTo(0.2);
    expect(new Set(nodes.map(({ capacityBytes, runaways }) => `${capacityBytes} ${runaways[0].shape.name}`)).size).toBe(
      16,
    );
  });

  it("are scored and measured as the same pods in a workload would be", () => {
    const formulas = chooseFormulas(["all", "excess=500 + 500*(U - R)/C + 0*B"]);
    for (const node of sampleNodes(3, formulas, 120, 0, { shapes: shapesOf(), fullness: 0.5 })) {
      const ofWorkload = toPopulationNode(toWorkload(node));
      const runaway = { ids: node.replicas.map(({ id }) => id), shape: node.shape };
      const containers = ofWorkload.containersUnder(node.formula);
      const adjsOf = (all) => new Map(all.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
      expect(ofWorkload.runaways).toContainEqual(runaway);
      expect(adjsOf(containers)).toEqual(adjsOf(node.containers));
      expect(measureRunaway(startRunaway(ofWorkload, containers, runaway))).toEqual(measureRunaway(node));
    }
  });
});

describe("the measures", () => {
  const scored = (id, qos, oomScoreAdj, usageMi, requestMi = 0, limitMi = null) => ({
    id,
    qos,
    oomScoreAdj,
    usageBytes: usageMi * MiB,
    requestBytes: requestMi * MiB,
    limitBytes: limitMi && limitMi * MiB,
    priority: id === "calm" ? 5 : 0,
    processBytes: usageMi * MiB,
    growsInOneProcess: true,
    roomBytes: limitMi ? (limitMi - usageMi) * MiB : Infinity,
  });
  // One unit of oom_score_adj is 1,048Mi, so they rank in this order.
  const containers = [
    scored("exact", "Burstable", 999, 1900, 2000, 2000),
    scored("idle", "BestEffort", 1000, 10),
    scored("bursting", "Burstable", 999, 600, 100),
    scored("calm", "Burstable", 999, 200, 500),
    scored("runaway", "Burstable", 999, 50, 100),
  ];
  const node = { totalBytes: TiB, freeBytes: 500 * GiB };
  const measure = (runaway, all = containers, seenShare = 1) =>
    measureRunaway(startRunaway(node, all, { ids: ["runaway"], ...runaway }, seenShare));
  const [, large, small] = shapesOf();

  it("count each kind of bystander, for each shape", () => {
    expect(shapesOf().map((shape) => MEASURES.map((name) => measure({ shape })[name]))).toEqual([
      [0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0],
      [1, 1910 * MiB, 0, 1, 1, 1, 0, 0, 2, 1, 1],
      [3, 2710 * MiB, 1, 2, 1, 1, 0, 0, 4, 1, 1],
    ]);
  });

  it("do not take a node-critical pod for BestEffort", () => {
    const critical = containers.map((one) => (one.id === "idle" ? { ...one, oomScoreAdj: -997 } : one));
    expect(measure({ shape: large }, critical)).toMatchObject({ bystanders: 1, burstableBeforeBestEffort: 0 });
  });

  it("stop counting once a burst has all that it wants", () => {
    expect([GiB, 2 * GiB].map((overshootBytes) => measure({ shape: small, overshootBytes }).bystanders)).toEqual([
      1, 3,
    ]);
  });

  it("follow the runaway's usage only as far as the formula has seen it", () => {
    const adjAt = (usageBytes) => (usageBytes > 100 * GiB ? 1002 : 999);
    const following = containers.map((one) => (one.id === "runaway" ? { ...one, adjAt } : one));
    expect([1, 0.5, 0.1].map((share) => measure({ shape: small }, following, share).bystanders)).toEqual([0, 0, 4]);
  });
});

describe("the intervals", () => {
  it("are Wilson's for a share, have a width where nothing was seen, and are left out for a few counts", () => {
    const ones = (count, of) => Array.from({ length: of }, (_, index) => Number(index < count));
    expect(estimateShare(ones(81, 263)).interval).toEqual([expect.closeTo(0.2553, 4), expect.closeTo(0.3662, 4)]);
    expect(estimateCount(ones(0, 100)).interval).toEqual([0, expect.closeTo(0.037, 3)]);
    expect(estimateCount(ones(3, 29)).interval).toBeNull();
  });

  it("cover the mean of many nodes for most seeds", () => {
    const bystandersOf = (seed, count) =>
      measureNodes(generateNodes(seed, count), [legacy]).byFormula.get(legacy).bystanders;
    const { mean } = estimateCount(bystandersOf(1000, 9600));
    const intervals = Array.from({ length: 60 }, (_, seed) => estimateCount(bystandersOf(seed, 120)).interval);
    expect(intervals.filter(([low, high]) => low <= mean && mean <= high).length).toBeGreaterThanOrEqual(54);
  });
});

describe("a survey", () => {
  const formulas = chooseFormulas(["copy=1000 - trunc(1000*R/C)", "exact=L <= R ? 3 : 1000 - trunc(1000*R/C)"]);
  const { total, byNodeSize, byShape, variations } = surveyGenerated(formulas, 1, 480);

  it("has even slices that add up", () => {
    expect(byNodeSize.map(({ name }) => name).join()).toBe("16Gi,32Gi,64Gi,128Gi,256Gi,512Gi,1Ti,4Ti");
    for (const slices of [byNodeSize, byShape]) {
      expect(new Set(slices.map(({ runaways }) => runaways)).size).toBe(1);
      expect(sum(slices.map(({ formulas }) => formulas[2].measures.bystanders.mean)) / slices.length).toBeCloseTo(
        total.formulas[2].measures.bystanders.mean,
      );
    }
  });

  it("tells a difference from legacy that is far inside each formula's own interval", () => {
    const [old, copy, exact] = total.formulas.map(({ measures }) => measures.bystanders);
    expect([copy.againstLegacy.direction, exact.againstLegacy.direction]).toEqual(["same", "better"]);
    expect(exact.mean).toBeGreaterThan(old.interval[0]);
    expect(variations[0].ranks.map((one) => one.nonBestEffortBystanders)).toEqual([2, 2, 1]);
  });

  it("changes one choice in each variation", () => {
    const meanOf = (name, measure) => variations.find((one) => one.name === name).formulas[0].measures[measure].mean;
    expect(meanOf("no BestEffort", "burstableBeforeBestEffort")).toBe(0);
    expect(meanOf("16 processes", "bystanders")).toBeLessThan(meanOf("default", "bystanders"));
    expect(meanOf("a burst just past full", "bystanders")).toBeLessThan(meanOf("default", "bystanders"));
    expect(meanOf("busy nodes", "runawayDiesFirst")).toBeLessThan(meanOf("default", "runawayDiesFirst"));
    const exactIn = (name) => variations.find((one) => one.name === name).formulas[2].measures.limitEqualsRequest.mean;
    expect([exactIn("default"), exactIn("half a rollout") > 0]).toEqual([0, true]);
  });

  it("does not rank formulas by a few nodes", () => {
    const ranks = rankFormulas(measureNodes(generateNodes(1, 12), FORMULAS));
    expect(new Set(ranks.flatMap(Object.values))).toEqual(new Set([1]));
  });
});

describe("a cluster as the population", () => {
  const node = (name) => ({ kind: "Node", metadata: { name }, status: { capacity: { memory: "64Gi" } } });
  const pod = (name, nodeName, request, limit?) => ({
    kind: "Pod",
    metadata: { name },
    spec: { nodeName, containers: [container("app", request, limit)] },
  });
  const items = [
    node("a"),
    node("b"),
    pod("leaky", "a", "100Mi"),
    pod("calm", "a", "100Mi", "100Mi"),
    pod("other", "b", "1Gi"),
  ];
  const huntOn = async (options) => {
    const manifests = [temporaryFile("dump.json", JSON.stringify({ kind: "List", items }))];
    return (await hunt({ manifests, samples: 1, formulas: ["legacy"], ...options })).fullNodes;
  };
  const usage = ["leaky/app=200Mi", "calm/app=90Mi"];

  it("tries each container that can run away in each shape, with no intervals, and leaves out a node with no sizes", async () => {
    const { nodes, total, leftOut } = await huntOn({ usage, processes: 1 });
    expect([nodes, total.runaways]).toEqual([1, 3]);
    expect(total.formulas[0].measures.runawayDiesFirst).toMatchObject({ mean: 1, interval: null });
    expect(leftOut).toEqual([
      { node: "b", reason: expect.stringContaining("sizes are missing"), containers: ["other/app"] },
    ]);
  });

  it("counts a node-critical runaway apart", async () => {
    const critical = pod("agent", "a", "10Mi");
    critical.spec.priorityClassName = "system-node-critical";
    const manifests = [temporaryFile("dump.json", JSON.stringify({ kind: "List", items: [...items, critical] }))];
    const { total, exemptRunaways } = await huntOn({ manifests, usage: [...usage, "agent/app=9Mi"], processes: 1 });
    expect([total.runaways, exemptRunaways]).toEqual([3, 1]);
  });

  it("refuses where every node lacks something, or a node is unknown", async () => {
    await expect(huntOn({ usage, processes: 1, node: ["b"] })).rejects.toThrow("NODE.txt) for other/app");
    await expect(huntOn({ usage, node: ["c"] })).rejects.toThrow('there is no node "c"');
    const top = temporaryFile("top.txt", "POD NAME CPU(cores) MEMORY(bytes)\nother app 1m 50Mi\n");
    await expect(huntOn({ usage: [top], node: ["b"] })).rejects.toThrow("process counts are missing");
  });
});
