import { describe, expect, test } from "vitest";
import { exitCodeOfAudit } from "../../src/cli/exit-code.ts";
import { audit } from "../../src/index.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { auditOf, clusterFiles, nodeObject, pairsOf, runningPod, scheduler, worker } from "../support/clusters.ts";
import { container } from "../support/workloads.ts";

const AT_RISK = ["jobs/scheduler-0/app < jobs/worker/app"];
const outcomeOf = (result) => [
  exitCodeOfAudit(result),
  ...pairsOf(result),
  ...result.unjudged.map(({ cause }) => cause),
];

describe("a protected container", () => {
  test("is at risk from a runaway of smaller processes", async () => {
    const result = await auditOf([scheduler(), worker()]);
    expect(outcomeOf(result)).toEqual([1, ...AT_RISK]);
    expect(result.findings[0]).toMatchObject({ node: "big", formula: "legacy", killsBefore: 0, confirmed: null });
    expect(Math.round(result.findings[0].marginBytes / MiB)).toBe(545);
    expect(result.nodes[0].predictions[0].killOrder).toEqual(["jobs/scheduler-0/app", "jobs/worker-0/app"]);
  });

  test("outlives a runaway that grows in one process", async () => {
    expect(outcomeOf(await auditOf([scheduler(), worker(0, { used: ["100Mi", 1] })]))).toEqual([0]);
  });

  test("is at risk from one process whose request covers the free memory", async () => {
    const cache = runningPod("cache-0", [container("app", "900Gi")], { app: ["100Gi", 1] });
    const other = runningPod("other-0", [container("app", "100Gi", "300Gi")], { app: ["299Gi", 64] });
    expect(pairsOf(await auditOf([scheduler(), cache, other]))).toEqual(["jobs/scheduler-0/app < jobs/cache/app"]);
  });

  test("is at risk only if the limits of all replicas together let them fill the node", async () => {
    const workers = (count) => Array.from({ length: count }, (_, index) => worker(index, { limit: "400Gi" }));
    expect(outcomeOf(await auditOf([scheduler(), ...workers(2)]))).toEqual([0]);
    expect(outcomeOf(await auditOf([scheduler(), ...workers(3)]))).toEqual([1, ...AT_RISK]);
  });

  test("is at risk though others die before it", async () => {
    const result = await auditOf([
      scheduler(),
      worker(),
      runningPod("cron-0", [container("app")], { app: ["10Mi", 1] }),
    ]);
    expect(result.findings).toMatchObject([{ killsBefore: 1, runaway: "jobs/worker/app", otherRunaways: [] }]);
  });

  test("is not at risk from its own replicas, nor from a node-critical pod", async () => {
    const critical = { priorityClassName: "system-node-critical" };
    const result = await auditOf([scheduler(), worker(0, critical)]);
    expect([outcomeOf(result), result.nodes[0].predictions[0].exemptRunaways]).toEqual([[0], ["jobs/worker-0/app"]]);
    const replicas = [worker(0, { used: ["900Mi", 2], priority: 1 }), worker(1, { priority: 1 })];
    expect(outcomeOf(await auditOf(replicas))).toEqual([0]);
  });

  test("is at risk at the estimated sizes of its processes, and passes only at the worst", async () => {
    const at = async (used, options) => outcomeOf(await auditOf([scheduler({}, used), worker()], options));
    expect(await at(["800Mi", 3])).toEqual([1, ...AT_RISK]);
    expect(await at(["800Mi", 8])).toEqual([3, "process-sizes"]);
    expect(await at(["200Mi", 8])).toEqual([0]);
    expect(await at(["800Mi"])).toEqual([3, "processes"]);
    expect(await at(["800Mi", 8], { usage: ["scheduler/app=processes=8"] })).toEqual([0]);
  });

  test("is at risk above its request too", async () => {
    const greedy = runningPod("api-0", [container("app", "500Mi", "1Gi")], { app: ["800Mi", 1] }, { priority: 5 });
    expect((await auditOf([greedy, worker()])).findings).toMatchObject([{ isAboveRequest: true }]);
  });

  test("is at risk from a shared burst that no one container could cause", async () => {
    const jobs = (count) =>
      Array.from({ length: count }, (_, index) =>
        runningPod(`job${index}-0`, [container("app", "1Gi", `${300 + index}Gi`)], { app: ["4Gi", 16] }),
      );
    expect(outcomeOf(await auditOf([scheduler(), ...jobs(3)]))).toEqual([0]);
    expect((await auditOf([scheduler(), ...jobs(4)])).findings).toMatchObject([
      { scenario: "shared-burst", runaway: "jobs/job3/app", runawayLimitBytes: null },
    ]);
  });

  test("passes up to the size that the audit names, and the finding ends at the worker size that it names", async () => {
    const {
      protected: [{ safeUpToBytes }],
      findings: [{ holdsBelowWorkerBytes }],
    } = await auditOf([scheduler(), worker()]);
    const codeAt = async (own, each) =>
      exitCodeOfAudit(await auditOf([scheduler({}, [String(own), 1]), worker(0, { used: [String(16 * each), 16] })]));
    expect([await codeAt(safeUpToBytes, 256 * MiB), await codeAt(safeUpToBytes + MiB, 256 * MiB)]).toEqual([0, 3]);
    expect([
      await codeAt(800 * MiB, holdsBelowWorkerBytes - MiB),
      await codeAt(800 * MiB, holdsBelowWorkerBytes + MiB),
    ]).toEqual([1, 3]);
    expect((await auditOf([scheduler(), worker(0, { limit: "8Gi" })])).protected).toMatchObject([
      { status: "passed", safeUpToBytes: null },
    ]);
  });

  test("is not protected by default in a pod with a negative priority", async () => {
    expect((await auditOf([scheduler({ priority: -1 }), worker()])).protected).toEqual([]);
  });
});

describe("what is missing gives no pass", () => {
  test.each([
    ["its own usage", [scheduler({}, []), worker()], "usage"],
    [
      "its mapped files",
      [scheduler({}, [{ rss: 99 * MiB, workingSet: 900 * MiB, processes: 1 }]), worker()],
      "resident",
    ],
    [
      "the runaway's RSS",
      [scheduler({}, ["99Mi", 1]), worker(0, { used: [{ workingSet: 4 * GiB, processes: 16 }] })],
      "resident",
    ],
    ["its working set", [scheduler({}, [{ rss: 99 * MiB, processes: 1 }]), worker()], "working-set"],
    ["whether two processes are workers", [scheduler(), worker(0, { used: ["900Mi", 2] })], "process-sizes"],
    [
      "whether a memory-backed volume grows",
      [scheduler(), worker(0, { used: ["99Mi", 1], volumes: [{ name: "tmp", emptyDir: { medium: "Memory" } }] })],
      "volume",
    ],
    ["the runaway's usage", [scheduler(), worker(0, { used: [] })], "usage"],
    ["the runaway's process count", [scheduler(), worker(0, { used: ["4Gi"] })], "processes"],
    [
      "the usage of another, which could leave little to fill",
      [scheduler(), worker(0, { limit: "600Gi" }), runningPod("db-0", [container("app", "500Gi", "501Gi")], {})],
      "usage",
    ],
    ["the node's size", [nodeObject("other"), scheduler(), worker()], "input"],
  ])("%s", async (_, objects, cause) => {
    expect(outcomeOf(await auditOf(objects))).toEqual([3, cause]);
  });

  test("nor does a typed size with no count, or a runaway that waits to restart after its kill", async () => {
    const [objects, usage] = [[scheduler(), worker(0, { used: [] })], ["worker/app=4Gi"]];
    expect(outcomeOf(await auditOf(objects, { usage }))).toEqual([3, "processes"]);
    expect(outcomeOf(await auditOf(objects, { usage, processes: 16 }))).toEqual([1, ...AT_RISK]);
    const waitingAfter = (reason) => {
      const containerStatuses = [{ name: "app", state: { waiting: {} }, lastState: { terminated: { reason } } }];
      return auditOf([scheduler(), { ...worker(0, { used: [] }), status: { phase: "Running", containerStatuses } }]);
    };
    expect([outcomeOf(await waitingAfter("OOMKilled")), outcomeOf(await waitingAfter("Error"))]).toEqual([
      [3, "usage"],
      [0],
    ]);
  });

  test("but leaves a verdict that no value could change", async () => {
    const small = runningPod("logs-0", [container("app", "10Mi", "20Mi")], {});
    expect(outcomeOf(await auditOf([scheduler(), worker(), small]))).toEqual([1, ...AT_RISK]);
    expect(outcomeOf(await auditOf([scheduler(), worker(0, { limit: "8Gi", used: [] }), small]))).toEqual([0]);
  });

  test("nor does a tie, or the choice between the node's memory and the pods' limit", async () => {
    expect(outcomeOf(await auditOf([scheduler({}, ["256Mi", 1]), worker()]))).toEqual([3, "tie"]);
    const node = nodeObject("big", "1Ti", { allocatable: { memory: "900Gi" } });
    const db = runningPod("db-0", [container("app", "11Gi", "11Gi")], { app: ["9000Mi", 1] });
    expect(outcomeOf(await auditOf([node, db, worker()]))).toEqual([3, "total"]);
  });

  test("a mistake spoils its own node alone", async () => {
    const broken = runningPod("bad-0", [container("app", "1 GB")], {}, { nodeName: "other" });
    const result = await auditOf([nodeObject("big"), nodeObject("other"), scheduler(), worker(), broken]);
    expect([pairsOf(result), result.nodes[1].mistakes]).toEqual([AT_RISK, [expect.stringContaining("write 1Gi")]]);
  });
});

describe("--protect", () => {
  const plain = runningPod(
    "api-0",
    [container("app", "1Gi", "2Gi")],
    { app: ["700Mi", 1] },
    { labels: { tier: "web" } },
  );
  const objects = [scheduler({ labels: { tier: "critical", team: "a" } }), plain, worker()];

  test.each([
    [[], ["scheduler"]],
    [["tier=web"], ["api"]],
    [
      ["tier=web", "team"],
      ["scheduler", "api"],
    ],
    [["tier in (web, critical),!team"], ["api"]],
    [["tier notin (web),tier!=x"], ["scheduler"]],
  ])("%j", async (protect, owners) => {
    expect((await auditOf(objects, { protect })).findings.map(({ owner }) => owner)).toEqual(
      owners.map((one) => `jobs/${one}`),
    );
  });

  test.each([
    ["tier=critcal", "no running pod matches"],
    ["tier: web", "is not a label selector"],
    ["", "is not a label selector"],
    ["constructor", "no running pod matches"],
  ])("refuses %j", (selector, message) => expect(auditOf(objects, { protect: [selector] })).rejects.toThrow(message));
});

test("namesakes in two namespaces keep their own usage, and usage with no namespace is refused", async () => {
  const twin = runningPod("scheduler-0", [container("app", "1Gi", "1Gi")], { app: ["20Mi", 1] }, { namespace: "dev" });
  expect(pairsOf(await auditOf([twin, scheduler(), worker()]))).toEqual(AT_RISK);
  const top = temporaryFile("top.txt", "scheduler-0 app 1m 800Mi\n");
  await expect(auditOf([twin, scheduler()], { usage: [top] })).rejects.toThrow("give usage with namespaces");
  await expect(auditOf([twin, scheduler()], { usage: ["scheduler/app=1Mi"] })).rejects.toThrow("NAMESPACE/");
  await expect(auditOf([scheduler()], { usage: ["jobs/schedular/app=1Mi"] })).rejects.toThrow("jobs/scheduler/app");
});

test("a second formula's findings are compared, and do not decide the exit code", async () => {
  const result = await auditOf([scheduler(), worker()], { formulas: ["proposed", "legacy"] });
  expect(exitCodeOfAudit(result)).toBe(0);
  expect(result.comparisons).toMatchObject([
    {
      formula: "legacy",
      added: ["jobs/scheduler-0/app"],
      removed: [],
      earlier: [{ container: "jobs/scheduler-0/app", from: 2, to: 1 }],
    },
  ]);
});

test("the runaway's limit leaves other pods their requests, ends the finding, and says if a burst remains", async () => {
  const [{ runawayLimitBytes, leavesSharedBurst }] = (await auditOf([scheduler(), worker(0), worker(1)])).findings;
  expect([runawayLimitBytes, leavesSharedBurst]).toEqual([(1023 * GiB) / 2, false]);
  const limited = [0, 1].map((index) => worker(index, { limit: runawayLimitBytes }));
  expect(outcomeOf(await auditOf([scheduler(), ...limited]))).toEqual([0]);

  const job = runningPod("job-0", [container("app", "1Gi", "50Gi")], { app: ["4Gi", 16] });
  const [finding] = (await auditOf([scheduler(), worker(), job])).findings;
  expect(finding).toMatchObject({ runawayLimitBytes: 1019 * GiB, leavesSharedBurst: true });
  const after = await auditOf([scheduler(), worker(0, { limit: finding.runawayLimitBytes }), job]);
  expect(after.findings).toMatchObject([{ scenario: "shared-burst" }]);
});

test("in a history, the judged container is at its peak and the runaway at its median", async () => {
  const series = (pod, sizes, processes) =>
    Object.entries({
      rss: sizes,
      mapped_file: sizes.map(() => 0),
      working_set_bytes: sizes,
      processes: sizes.map(() => processes),
    }).map(([name, values]) => ({
      metric: {
        __name__: `container_${name === "processes" ? "" : "memory_"}${name}`,
        namespace: "jobs",
        pod,
        container: "app",
      },
      values: values.map((value, second) => [second, String(value)]),
    }));
  const result = [
    ...series("scheduler-0", [99 * MiB, 800 * MiB, 99 * MiB], 1),
    ...series("worker-0", [4 * GiB, 4 * GiB, 90 * GiB], 16),
  ];
  const usage = [
    temporaryFile("range.json", JSON.stringify({ status: "success", data: { resultType: "matrix", result } })),
  ];
  expect((await auditOf([scheduler({}, []), worker(0, { used: [] })], { usage })).findings).toMatchObject([
    { usageBytes: 800 * MiB },
  ]);
});

test("the shipped example has one finding, and no output has an env value", async () => {
  const example = await audit({ manifests: ["examples/audit/cluster.yaml"], usage: ["examples/audit/usage.prom"] });
  expect(outcomeOf(example)).toEqual([1, "pipelines/scheduler-6d8f7c9b54-k2x8p/scheduler < pipelines/worker/worker"]);
  const secret = runningPod("api-0", [container("app", "1Gi", "1Gi", { env: [{ name: "KEY", value: "hunter2" }] })], {
    app: ["700Mi", 1],
  });
  const { manifests, usage } = clusterFiles([nodeObject("big"), secret, worker()]);
  const { code, stdout, stderr } = await oomlab(["audit", "--manifests", manifests[0], "--usage", usage[0], "--json"]);
  expect([code, JSON.parse(stdout).findings.length, `${stdout}${stderr}`.includes("hunter2")]).toEqual([1, 1, false]);
});

test.each([
  [{ cluster: "prod" }, "give --context"],
  [{ window: "1d" }, "need --prometheus"],
  [{ node: "bog" }, "did you mean big"],
  [{ updateBaseline: true }, "needs --baseline"],
])("%j is refused", (options, message) => expect(auditOf([scheduler()], options)).rejects.toThrow(message));

test("a signal stops it while it reads", async () => {
  const stop = new AbortController();
  const progress = { say() {}, step: (_name, work) => Promise.resolve(stop.abort(new Error("stopped"))).then(work) };
  await expect(auditOf([scheduler()], { signal: stop.signal, progress })).rejects.toThrow("stopped");
});

test("no limit is offered that a replica of the runaway on another node is above", async () => {
  const nodes = [nodeObject("big"), nodeObject("huge", "4Ti")];
  const limitWith = async (used) =>
    (await auditOf([...nodes, scheduler(), worker(), worker(1, { nodeName: "huge", used: [used, 16] })])).findings[0]
      .runawayLimitBytes;
  expect([await limitWith("1000Gi"), await limitWith("2000Gi")]).toEqual([1023 * GiB, null]);
});
