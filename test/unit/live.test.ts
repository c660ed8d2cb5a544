import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { predict } from "../../src/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { secondsToGrow } from "../../src/model/race.ts";
import { kubeletCapabilitiesOf, kubeletSettingsFor } from "../../src/provider/kubelet-settings.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { judgeTrial } from "../../src/verdict/judge-trial.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { oomlab } from "../support/cli.ts";
import { load, nodeObject, underLegacy } from "../support/predict.ts";
import { editLog } from "../support/recorded.ts";
import { container, planOf, planUnder, pod, SCALED_KIND, VM_CAPABILITIES, workloadFile } from "../support/workloads.ts";

const hard = (value) => ({ evictionHard: { "memory.available": value } });
const soft = (value, grace) => ({
  evictionSoft: { "memory.available": value },
  evictionSoftGracePeriod: { "memory.available": grace },
});

/** The kernel would kill `web` first, and the kubelet would evict `batch`. */
const leaking = (growth, kubelet = {}, { batch = {}, limit, ...more } = {}) => ({
  node: { memory: "256Gi", kubelet: { kubeReserved: { memory: "16Gi" }, ...kubelet } },
  pods: [pod("web", [container("app", "700Mi")]), pod("batch", [container("app", "700Mi", limit)], batch)],
  usage: {
    "web/app": "600Mi",
    "batch/app": { memory: "512Mi", processes: 2, ...(typeof growth === "string" ? { leakRate: growth } : growth) },
  },
  ...more,
});

describe("the model", () => {
  test("growers that stop leave the rest to the others", () => {
    const rates = [
      { bytesPerSecond: 10, leftBytes: 20 },
      { bytesPerSecond: 5, leftBytes: 100 },
    ];
    expect([0, 15, 70, 121].map((bytes) => secondsToGrow(rates, bytes))).toEqual([0, 1, 10, Infinity]);
  });

  test.each([
    ["2Mi", {}, 1, 7.69, "held"],
    ["8Mi", {}, 1, 7.69, "inconclusive"],
    ["20Mi", {}, 0.45, 7.69, "inconclusive"],
    ["200Mi", {}, 0, 7.69, "violated"],
    ["200Mi", hard("8Gi"), 1, 630.15, "held"],
    ["200Mi", hard("5%"), 1, 945.23, "held"],
    ["2Mi", { evictionHard: { "nodefs.available": "10%" } }, 0, 0, "violated"],
    ["2Mi", { evictionHard: { "nodefs.available": "10%" }, mergeDefaultEvictionSettings: true }, 1, 7.69, "held"],
    ["20Mi", soft("17Gi", "25s"), 1, 22.26, "held"],
    // The node still has its unused reservation available when the pods reach their limit.
    ["20Mi", soft("1Gi", "25s"), 0.45, 7.69, "inconclusive"],
    ["500Mi", soft("8Gi", "1s"), 0, 7.69, "inconclusive"],
    ["20Mi", soft("17Gi", "1m30s"), 0.45, 9.14, "inconclusive"],
  ])("a leak of %s under %j", async (rate, kubelet, chance, caughtMiB, verdict) => {
    const { race, ...prediction } = await underLegacy(leaking(rate, kubelet));
    expect([race.kubeletFirst.estimate, race.fastestCaughtBytesPerSecond / MiB, prediction.verdict]).toEqual([
      expect.closeTo(chance, 2),
      expect.closeTo(caughtMiB, 1),
      verdict,
    ]);
  });

  test("a faster leak or a lower threshold never raises the kubelet's chance", async () => {
    const workload = await load(leaking("1Mi"));
    const chanceAt = (rate, threshold) => {
      const usage = new Map(workload.usage).set("batch/app", {
        ...workload.usage.get("batch/app"),
        leakBytesPerSecond: rate * MiB,
      });
      return predict({ ...workload, usage, kubeletMemory: hard(threshold * MiB) }, { formulas: ["legacy"] }).race
        .kubeletFirst;
    };
    const holds = (rate, threshold, more) => {
      const { least, estimate, most } = chanceAt(rate, threshold);
      const worse = [chanceAt(rate + more, threshold), chanceAt(rate, Math.max(1, threshold - more))];
      return least <= estimate && estimate <= most && worse.every((one) => one.estimate <= estimate + 1e-9);
    };
    const size = fc.integer({ min: 1, max: 300 });
    fc.assert(fc.property(size, size, size, holds), { seed: 27, numRuns: 100 });
  });

  test.each([
    ["a burst that stops past the threshold is evicted", leaking({ burstTo: "245120Mi", burstRate: "1Gi" }), "held", 1],
    [
      "a burst that stops short tests nothing",
      leaking({ burstTo: "10Gi", burstRate: "1Gi" }),
      "inconclusive",
      undefined,
    ],
    ["a leak dies at its own limit", leaking("1Gi", {}, { limit: "8Gi" }), "held", undefined],
    [
      "so does a burst past that limit",
      leaking({ burstTo: "9Gi", burstRate: "1Gi" }, {}, { limit: "8Gi", domain: "container" }),
      "held",
      undefined,
    ],
    [
      "the kubelet evicts others for a critical leak",
      leaking(
        "2Mi",
        {},
        { batch: { priorityClassName: "system-cluster-critical" }, expect: { survives: ["web/app"] } },
      ),
      "violated",
      1,
    ],
    ["one process outgrows the bystander", leaking({ processes: 1, leakRate: "1Gi" }), "held", 0],
    [
      "an expected eviction fails if the kernel is first",
      leaking("1Gi", {}, { expect: { evicted: ["batch"] } }),
      "violated",
      0,
    ],
    [
      "an expected eviction holds if the kubelet is first",
      leaking("2Mi", {}, { expect: { evicted: ["batch"] } }),
      "held",
      1,
    ],
    [
      "an order of victims counts kills and evictions alike",
      leaking("1Gi", {}, { expect: { order: ["web/app", "batch/app"] } }),
      "held",
      0,
    ],
  ])("%s", async (_, fields, verdict, chance) => {
    const { race, ...prediction } = await underLegacy({ ...fields, pressure: "live" });
    expect([prediction.verdict, race?.kubeletFirst.estimate]).toEqual([verdict, chance]);
  });

  test("an eviction takes the whole pod, with its container that must survive", async () => {
    const fields = (rate) => ({
      ...leaking(rate),
      pods: [pod("batch", [container("agent", "8Gi"), container("app", "700Mi")])],
      usage: { "batch/agent": "100Mi", "batch/app": { memory: "1Gi", leakRate: rate } },
      expect: { survives: ["batch/agent"] },
    });
    expect([(await underLegacy(fields("2Mi"))).verdict, (await underLegacy(fields("1Gi"))).verdict]).toEqual([
      "violated",
      "held",
    ]);
  });

  test("a missing size gives no verdict", async () => {
    const fields = leaking("2Mi");
    delete fields.usage["web/app"];
    expect(await underLegacy(fields)).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringContaining("web/app"),
    });
  });
});

describe("settings", () => {
  const withCluster = (kubelet) => ({ ...VM_CAPABILITIES, ...kubeletCapabilitiesOf(kubelet) });
  const cluster = { systemReserved: { memory: "2Gi" }, ...hard("1Gi"), ...soft("18Gi", "30s"), maxPods: 30 };

  test("a workload's settings win over its cluster file's, and reach the kubelet", async () => {
    const { node } = await planOf(leaking("2Mi", hard("500Mi")), legacy, withCluster(cluster));
    expect(kubeletSettingsFor(node, 256 * GiB, cluster)).toMatchObject({
      systemReserved: { memory: String(16 * GiB) },
      ...hard(String(500 * MiB)),
      evictionSoft: { "allocatableMemory.available": String(2 * GiB) },
      evictionSoftGracePeriod: { "allocatableMemory.available": "30s" },
      maxPods: 30,
    });
    const bare = await planOf({ ...leaking("2Mi"), node: { memory: "256Gi" } }, legacy, withCluster(cluster));
    expect(bare.node).toMatchObject({ podsLimitBytes: 254 * GiB, thresholds: { hardBytes: GiB } });
  });

  test("with manifests, the Node gives the reservation and --usage the leak", async () => {
    const objects = [nodeObject("64Gi", { allocatable: { memory: "61340Mi" } }), ...leaking("1Mi").pods];
    const workload = await load(objects, { usage: ["web/app=600Mi", "batch/app=1Gi,processes=4,leakRate=3Mi"] });
    expect(planUnder(workload, [legacy], withCluster(cluster))[0]).toMatchObject({
      pressure: "live",
      podsLimitBytes: 60 * GiB,
      trigger: { growths: [{ group: "batch/app", bytesPerSecond: 3 * MiB, addsWorkers: true }] },
    });
  });

  test("sudden pressure names the settings that it does not use, and keeps eviction off", async () => {
    const said = [];
    const [workload] = await loadWorkloads(
      [workloadFile(leaking("2Mi", hard("8Gi")))],
      { pressure: "sudden" },
      (text) => said.push(text),
    );
    expect(said.join()).toMatch(/evictionHard\[memory.available\], leakRate.*--pressure live/);
    const settings = kubeletSettingsFor(planUnder(workload, [legacy])[0].node, 256 * GiB, cluster);
    expect(JSON.stringify(settings)).not.toContain("memory.available");
  });

  test.each([
    [leaking("2Mi", { evictionHard: { memory: "1Gi" } }), /memory.available/],
    [leaking("2Mi", { evictonHard: {} }), /evictionHard/],
    [leaking("2Mi", { evictionSoft: { "memory.available": "1Gi" } }), /evictionSoftGracePeriod/],
    [leaking("2Mi", soft("1Gi", "30")), /duration/],
    [leaking("2Mi", hard("239.5Gi")), /allocatable/],
    [leaking("2Mi", { enforceNodeAllocatable: ["none"] }), /must be pods/],
    [leaking({ leakRate: "2Mi", burstTo: "2Gi" }), /only one/],
    [leaking({}, {}, { pressure: "live" }), /nothing grows/],
    [leaking("2Mi", {}, { outside: { backup: "1Gi" } }), /outside/],
  ])("mistake %# is refused", (fields, cause) => expect(planOf(fields)).rejects.toThrow(cause));

  test("a cluster with no kubelet refuses it, and a scaled cluster skips it", async () => {
    expect(await oomlab(["leak-evicted", "--cluster", "kernel", "--dry-run"])).toMatchObject({ code: 2 });
    expect(await planOf(leaking("2Mi"), legacy, SCALED_KIND)).toMatchObject({
      skipped: expect.stringContaining("true size"),
    });
  });
});

describe("the judge, on real timelines", () => {
  /** In `fast`, the kernel kills three containers. In `slow`, the kubelet evicts the leak. */
  async function recorded() {
    const folder = await RunFolder.open(packagePath("test/fixtures/live-format-2"));
    const [fast, slow] = await Promise.all(
      folder.header.cells.map(async (plan) => ({ plan, evidence: (await folder.readTrials(plan))[0].evidence })),
    );
    return { fast, slow };
  }
  const trialOf = ({ plan, evidence }, live = {}) =>
    judgeTrial(plan, { ...evidence, live: { ...evidence.live, ...live } }, "");
  const eventsOf = ({ timeline }) => timeline.map(({ event, container: id }) => [event, id].join(" ").trim());

  test("puts thresholds, kills and evictions on one clock", async () => {
    const { fast, slow } = await recorded();
    expect(eventsOf(trialOf(fast))).toEqual([
      "skip",
      "growth",
      "threshold",
      "kill cache/app",
      "threshold",
      "kill scheduler/app",
      "kill batch/worker",
    ]);
    expect(eventsOf(trialOf(slow))).toEqual([
      "skip",
      "growth",
      "threshold",
      "eviction-starts batch/worker",
      "eviction batch/worker",
      "memory-pressure",
    ]);
    expect([trialOf(fast), trialOf(slow)]).toMatchObject([
      { valid: true, killer: "kernel", outcome: "broken", modelAgrees: true },
      { valid: true, killer: "kubelet", outcome: "met", modelAgrees: true, nodeStayedReady: true },
    ]);
  });

  test("a trial that was not the planned experiment is invalid", async () => {
    const { fast, slow } = await recorded();
    const { samples, events } = slow.evidence.live;
    const later = events.map((one) => (one.pod ? { ...one, seconds: one.seconds + 20 } : one));
    const reasons = [
      trialOf(slow, { samples: samples.map((one) => ({ ...one, reservedBytes: one.reservedBytes / 2 })) }),
      trialOf(slow, {
        events: later,
        samples: [
          ...samples.slice(0, 50),
          { ...samples.at(-1), seconds: 21, roomBytes: MiB },
          { ...samples.at(-1), seconds: 50 },
        ],
      }),
      trialOf(slow, { hasSettled: false }),
      trialOf({ ...fast, evidence: editLog(fast.evidence, / 1000 app-/, "  990 app-") }),
    ].map(({ reason }) => reason);
    expect(reasons).toEqual(
      [/not by the planned/, /was late/, /deadline/, /oom_score_adj 990/].map((cause) => expect.stringMatching(cause)),
    );
  });

  test("lucky trials do not hold where the other killer would break the rule", async () => {
    const { fast, slow } = await recorded();
    const verdictAt = (estimate, trials) => {
      const { trigger } = slow.plan;
      const outcomes = trigger.outcomes.map((one) => ({ ...one, isPossible: true }));
      const race = { ...trigger.race, kubeletFirst: { least: 0, estimate, most: 1 } };
      return judgeCell(
        { ...slow.plan, trigger: { ...trigger, outcomes, race } },
        trials.map((one) => trialOf(one)),
        trials.length,
      ).verdict;
    };
    expect([
      verdictAt(0.99, [slow, slow]),
      verdictAt(0.5, [fast]),
      verdictAt(0.05, [fast, slow]),
      verdictAt(0.05, [fast, fast]),
    ]).toEqual(["inconclusive", "inconclusive", "inconclusive", "violated"]);
    expect(judgeCell(slow.plan, [trialOf(slow)], 1).verdict).toBe("held");
  });
});
