import { describe, expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { renderHtml } from "../../src/report/html/page.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { judgeCell } from "../../src/verdict/judge-cell.ts";
import { temporaryFile } from "../support/cli.ts";
import { load, nodeObject, topFile, underLegacy } from "../support/predict.ts";
import { reportInput, VIOLATED } from "../support/report-input.ts";
import { container, planUnder, pod, VM_CAPABILITIES } from "../support/workloads.ts";

const BUILD = [nodeObject("1Ti"), pod("build", [container("agent", "400Mi"), container("make", "400Mi")])];
const measured = () => topFile({ "build/agent": "300Mi", "build/make": "1000Mi" });

describe("a process count", () => {
  test("that kubectl top does not give cannot decide", async () => {
    expect(await underLegacy(BUILD, { usage: [measured()] })).toMatchObject({
      verdict: "inconclusive",
      reason: expect.stringMatching(/held\D+3 .*build\/make.*violated\D+4\b/),
      flips: [
        { assumption: "processes", below: { value: 3, verdict: "held" }, above: { value: 4, verdict: "violated" } },
      ],
    });
  });

  test("leaves the verdict alone where 64 give the same", async () => {
    const usage = [topFile({ "build/agent": "300Mi", "build/make": "30000Mi" })];
    expect(await underLegacy(BUILD, { usage })).toMatchObject({ verdict: "held", flips: [] });
  });

  test.each([
    [["build/make=1000Mi"], undefined, "held"],
    [["build/make=1000Mi,processes=4"], undefined, "violated"],
    [["build/make=processes=3"], undefined, "held"],
    [[], 8, "held"],
    [["build/agent=300Mi"], 8, "violated"],
  ])("is stated by --usage %j and --processes %s", async (typed, processes, verdict) => {
    const usage = [measured(), "build/agent=processes=1", ...typed].filter((one) => !processes || !one.endsWith("=1"));
    expect((await underLegacy(BUILD, { usage, processes })).verdict).toBe(verdict);
  });

  test.each([
    ["build/make=1Gi,processes=0", "must be at least 1"],
    ["build/make=1Gi,processes=two", "must be a number"],
    ["build/make=1Gi,procs=2", "write SIZE, processes=N or SIZE,processes=N"],
    ["build/make=3Mi,processes=4", "a process takes at least 1Mi"],
    ["build/other=processes=4", "is not a running container"],
  ])("is refused in --usage %s", async (typed, message) => {
    await expect(load(BUILD, { usage: [typed] })).rejects.toThrow(message);
  });

  test("in a workload file stays when a new size is given, with the processes' names and scores", async () => {
    const fields = {
      pods: [BUILD[1]],
      usage: {
        "build/agent": { memory: "100Mi", processes: 2 },
        "build/make": { processes: { make: "100Mi", cc: { memory: "100Mi", count: 4, score: 1000 } } },
      },
      expect: { victim: ["build/make/cc"] },
    };
    const { usage } = await load(fields, { usage: [measured()], processes: 9 });
    expect(usage.get("build/agent").processes).toEqual([{ count: 2, bytes: 150 * MiB, burstBytes: 150 * MiB }]);
    expect(usage.get("build/make").processes).toMatchObject([
      { name: "make", count: 1, bytes: 200 * MiB },
      { name: "cc", count: 4, bytes: 200 * MiB, oomScoreAdj: 1000 },
    ]);
  });

  test("is also varied in all replicas at once", async () => {
    const ownerReferences = [{ kind: "ReplicaSet", name: "workers" }];
    const worker = (name) => ({ ...pod(name, [container("app", "400Mi")]), metadata: { name, ownerReferences } });
    const objects = [nodeObject("1Ti"), pod("boss", [container("app", "400Mi")]), worker("a"), worker("b")];
    const usage = [topFile({ "boss/app": "300Mi", "a/app": "1000Mi", "b/app": "1000Mi" })];
    expect((await underLegacy(objects, { usage })).reason).toMatch(/\b3 processes.*a\/app, b\/app/);
  });
});

describe("an assumed size", () => {
  const pods = (limit) => [
    nodeObject("1Ti"),
    pod("leak", [container("app", "100Mi")]),
    pod("calm", [container("app", "1Gi")]),
    pod("unmeasured", [container("app", "200Mi", limit)]),
  ];
  const usage = ["leak/app=150Mi", "calm/app=900Mi"];

  test("cannot decide, and its container is named", async () => {
    const { verdict, reason } = await underLegacy(pods(undefined), { usage });
    expect([verdict, reason]).toEqual([
      "inconclusive",
      expect.stringMatching(/violated\D+899\.\dMi.*unmeasured\/app.*held\D+900\.\dMi.*Measure unmeasured/),
    ]);
  });

  test("ranges only up to its container's limit", async () => {
    expect((await underLegacy(pods("800Mi"), { usage })).verdict).toBe("violated");
  });

  test("cannot decide an order that it would meet only between two others", async () => {
    const fields = {
      node: { memory: "16Gi" },
      pods: ["a", "b", "c"].map((name) => pod(name, [container("app", "10Mi")])),
      usage: { "a/app": "300Mi", "c/app": "200Mi" },
      expect: { order: ["a/app", "b/app", "c/app"] },
    };
    expect((await underLegacy(fields)).flips).toMatchObject([{ subjects: ["b/app"], below: { verdict: "violated" } }]);
  });
});

test("two assumed sizes cannot decide an order that they would meet only together", async () => {
  const fields = {
    node: { memory: "16Gi" },
    pods: ["a", "b", "c", "d"].map((name) => pod(name, [container("app", "10Mi")])),
    usage: { "a/app": "300Mi", "d/app": "200Mi" },
    expect: { order: ["a/app", "b/app", "c/app", "d/app"] },
  };
  expect((await underLegacy(fields)).flips).toMatchObject([
    { subjects: ["c/app"], above: { verdict: "held" }, together: [{ assumption: "usage", subjects: ["b/app"] }] },
  ]);
});

test("a PriorityClass that no manifest has cannot decide an eviction", async () => {
  const fields = {
    pressure: "slow",
    pods: [pod("a", [container("app", "10Mi")], { priorityClassName: "gold" }), pod("b", [container("app", "10Mi")])],
    usage: { "a/app": "300Mi", "b/app": "200Mi" },
    expect: { evicted: ["a"] },
  };
  expect((await underLegacy(fields)).reason).toMatch(/held.*priority\D+0 .*gold.*violated\D+1\b/);
});

describe("a Node with allocatable memory", () => {
  const pods = [pod("db", [container("app", "8Gi")]), pod("leak", [container("app", "100Mi")])];
  const node = (allocatable, more = {}) => nodeObject("32Gi", { allocatable: { memory: allocatable }, ...more });
  const usage = ["db/app=7500Mi", "leak/app=300Mi"];

  test("gives no verdict that turns on which limit is hit", async () => {
    expect((await underLegacy([node("24Gi"), ...pods], { usage })).flips).toMatchObject([
      { assumption: "total", below: { value: 24 * GiB + 100 * MiB, verdict: "violated" }, above: { value: 32 * GiB } },
    ]);
  });

  test.each([
    ["that holds at both", node("31Gi")],
    ["where huge pages take the rest", node("24Gi", { capacity: { memory: "32Gi", "hugepages-1Gi": "7Gi" } })],
  ])("gives a verdict %s", async (_, object) => {
    expect((await underLegacy([object, ...pods], { usage })).verdict).toBe("held");
  });
});

test("a trial shows who died of assumptions and decides nothing, and every report says what was assumed", async () => {
  const [{ flips, containers }] = planUnder(await load(BUILD, { usage: [measured()] }), [legacy], VM_CAPABILITIES);
  const cell = judgeCell({ ...VIOLATED.plan, flips, containers }, VIOLATED.trials, 2);
  expect(cell).toMatchObject({ verdict: "inconclusive", kills: { "job/orchestrator": 2 }, lacksTrials: false });
  for (const render of [renderMarkdown, renderJunit, renderHtml]) {
    expect(render(reportInput([cell]))).toMatch(/assumed.{0,12}one process in build\/agent, build\/make/i);
    expect(render(reportInput([cell]))).toContain("held up to 3 processes");
  }
});

test("replicas with no usage cannot decide by standing in for each other", async () => {
  const template = { spec: { containers: [container("app", "1Gi", "1Gi")] } };
  const objects = [
    nodeObject("1Ti"),
    { kind: "Deployment", metadata: { name: "web" }, spec: { replicas: 2, template } },
    pod("leak", [container("app", "10Mi")]),
  ];
  const { flips } = await underLegacy(objects, { usage: ["leak/app=300Mi"], processes: 1 });
  expect(flips).toMatchObject([
    { assumption: "usage", subjects: ["web-0/app", "web-1/app"], below: { verdict: "held" } },
  ]);
});

test("a RuntimeClass that no manifest has cannot decide an eviction", async () => {
  const fields = {
    pressure: "slow",
    pods: [pod("a", [container("app", "10Mi")], { runtimeClassName: "kata" }), pod("b", [container("app", "10Mi")])],
    usage: { "a/app": "300Mi", "b/app": "200Mi" },
    expect: { evicted: ["a"] },
  };
  expect((await underLegacy(fields)).reason).toMatch(/held.*overhead\D+9\d.*kata.*violated\D+10\d/);
});

test("a process outside the pods does not settle where a Node runs out, and a limit that the pods exceed is not tried", async () => {
  const node = temporaryFile("node.json", JSON.stringify(nodeObject("32Gi", { allocatable: { memory: "24Gi" } })));
  const fields = {
    node: {},
    manifests: [node],
    pods: [pod("db", [container("app", "8Gi")]), pod("leak", [container("app", "100Mi")])],
    usage: { "db/app": "7500Mi", "leak/app": "300Mi" },
    outside: { sshd: "5Mi" },
  };
  expect((await underLegacy(fields)).flips).toMatchObject([{ assumption: "total" }]);
  expect((await underLegacy({ ...fields, domain: "node" })).verdict).toBe("held");
  expect((await underLegacy(fields, { nodeMemory: 9 * GiB })).verdict).toBe("held");
});

test("--usage drops neither an earlier file's size nor a workload's fixed oom_score_adj", async () => {
  await expect(load(BUILD, { usage: [measured(), topFile({ "build/make": "9Mi" })] })).rejects.toThrow(
    "a later file gives",
  );
  const fields = { pods: [BUILD[1]], usage: { "build/make": { processes: { cc: { memory: "9Mi", score: -900 } } } } };
  await expect(load(fields, { usage: ["build/make=processes=2"] })).rejects.toThrow("lose the fixed oom_score_adj");
});
