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

describe("a protected container within its request", () => {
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

  test("is judged at the worst split of counted processes, and at the equal one of typed ones", async () => {
    const objects = [scheduler({}, ["800Mi", 8]), worker()];
    expect((await auditOf(objects)).findings[0].split).toMatch(
      /^one of its 8 processes holds 793Mi.*processes of 256Mi/,
    );
    expect(outcomeOf(await auditOf(objects, { usage: ["scheduler/app=processes=8"] }))).toEqual([0]);
  });

  test("is no finding once it is above its request", async () => {
    const greedy = runningPod("api-0", [container("app", "500Mi", "1Gi")], { app: ["800Mi", 1] }, { priority: 5 });
    const result = await auditOf([greedy, worker()]);
    expect([outcomeOf(result), result.nodes[0].predictions[0].counts.aboveRequest]).toEqual([[0], 1]);
  });
});

describe("what is missing gives no pass", () => {
  test.each([
    ["its own usage", [scheduler({}, []), worker(0, { limit: "8Gi" })], "usage"],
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
    ["tier: web", "is no label selector"],
    ["", "is no label selector"],
    ["constructor", "no running pod matches"],
  ])("refuses %j", (selector, message) => expect(auditOf(objects, { protect: [selector] })).rejects.toThrow(message));
});

test("namesakes in two namespaces keep their own usage, and usage with no namespace is refused", async () => {
  const twin = runningPod("scheduler-0", [container("app", "1Gi", "1Gi")], { app: ["20Mi", 1] }, { namespace: "dev" });
  expect(pairsOf(await auditOf([twin, scheduler(), worker()]))).toEqual(AT_RISK);
  const top = temporaryFile("top.txt", "scheduler-0 app 1m 800Mi\n");
  await expect(auditOf([twin, scheduler()], { usage: [top] })).rejects.toThrow("give usage with namespaces");
  await expect(auditOf([twin, scheduler()], { usage: ["scheduler/app=1Mi"] })).rejects.toThrow(
    "start it with the namespace",
  );
  await expect(auditOf([scheduler()], { usage: ["jobs/schedular/app=1Mi"] })).rejects.toThrow(
    "did you mean jobs/scheduler/app",
  );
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

test("the runaway's limit that is offered ends the finding, and one MiB more does not", async () => {
  const [{ runawayLimitBytes }] = (await auditOf([scheduler(), worker(0), worker(1)])).findings;
  const at = async (bytes) =>
    pairsOf(await auditOf([scheduler(), worker(0, { limit: bytes }), worker(1, { limit: bytes })]));
  expect([await at(runawayLimitBytes), await at(runawayLimitBytes + MiB), runawayLimitBytes < 512 * GiB]).toEqual([
    [],
    AT_RISK,
    true,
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
