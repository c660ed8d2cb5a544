import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { exitCodeOfAudit } from "../../src/cli/exit-code.ts";
import { audit } from "../../src/index.ts";
import { GiB } from "../../src/util/quantity.ts";
import { temporaryFile, temporaryFolder } from "../support/cli.ts";
import {
  auditOf,
  deployment,
  nodeObject,
  pairsOf,
  renderedFile,
  runningPod,
  scheduler,
  worker,
} from "../support/clusters.ts";
import { container } from "../support/workloads.ts";

const SAFE = [scheduler(), worker(0, { limit: "8Gi" })];
const unlimitedWorker = (more) => deployment("worker", [container("app", "1Gi")], more);

describe("rendered manifests", () => {
  test("are laid over the pods of their owners, which keep their usage", async () => {
    const rendered = renderedFile(unlimitedWorker(), deployment("scheduler", [container("app", "900Mi", "900Mi")]));
    const { findings } = await auditOf(SAFE, { manifests: [rendered] });
    const line =
      readFileSync(rendered, "utf8")
        .split("\n")
        .findLastIndex((text) => text.includes("resources:")) + 1;
    expect(findings).toMatchObject([
      { container: "jobs/scheduler-0/app", requestBytes: 900 * 2 ** 20, location: { file: rendered, line } },
    ]);
  });

  test("can end a finding, or remove an owner", async () => {
    for (const fixed of [deployment("scheduler", [container("app", "3Gi", "3Gi")]), unlimitedWorker({ replicas: 0 })])
      expect(exitCodeOfAudit(await auditOf([scheduler(), worker()], { manifests: [renderedFile(fixed)] }))).toBe(0);
  });

  test("leave a container that a webhook added", async () => {
    const meshed = runningPod("worker-0", [container("app", "1Gi", "8Gi"), container("proxy", "64Mi")], {
      app: ["1Gi", 1],
      proxy: ["64Mi", 4],
    });
    const rendered = renderedFile(deployment("worker", [container("app", "2Gi", "8Gi")]));
    expect(pairsOf(await auditOf([scheduler(), meshed], { manifests: [rendered] }))).toEqual([
      "jobs/scheduler-0/app < jobs/worker/proxy",
    ]);
  });

  test("with no namespace find their owner, unless two have its name", async () => {
    const rendered = renderedFile({ ...unlimitedWorker(), metadata: { name: "worker" } });
    expect((await auditOf(SAFE, { manifests: [rendered] })).findings).toHaveLength(1);
    await expect(auditOf([...SAFE, worker(0, { namespace: "dev" })], { manifests: [rendered] })).rejects.toThrow(
      "give its namespace",
    );
  });

  test("put a new owner on each node that could take it", async () => {
    const labelled = (name, pool) => ({ ...nodeObject(name), metadata: { name, labels: { pool } } });
    const nodes = [labelled("big", "batch"), labelled("other", "web")];
    const manifests = [renderedFile(unlimitedWorker({ replicas: 3, nodeSelector: { pool: "batch" } }))];
    const unmeasured = await auditOf([...nodes, scheduler()], { manifests });
    expect([unmeasured.nodes.map(({ pods }) => pods), exitCodeOfAudit(unmeasured)]).toEqual([[4, 0], 3]);
    const measured = await auditOf([...nodes, scheduler()], { manifests, usage: ["worker/app=4Gi,processes=16"] });
    expect(pairsOf(measured)).toEqual(["jobs/scheduler-0/app < jobs/worker/app"]);
  });

  test("need no dump, given a node's size and usage", async () => {
    const manifests = [renderedFile(unlimitedWorker(), deployment("scheduler", [container("app", "1Gi", "1Gi")]))];
    const usage = ["worker/app=4Gi,processes=16", "scheduler/app=800Mi,processes=1"];
    expect(pairsOf(await audit({ manifests, usage, nodeMemory: 1024 * GiB }))).toEqual([
      "jobs/scheduler/app < jobs/worker/app",
    ]);
  });
});

describe("a baseline", () => {
  const api = runningPod("api-0", [container("app", "1Gi", "1Gi")], { app: ["700Mi", 1] });
  async function recorded(objects) {
    const baseline = join(temporaryFolder(), "baseline.json");
    expect(exitCodeOfAudit(await auditOf(objects, { baseline, updateBaseline: true }))).toBe(0);
    return baseline;
  }

  test("fails only on a new finding, whatever the pods are called by then", async () => {
    const baseline = await recorded([scheduler(), worker()]);
    const renamed = runningPod("scheduler-7", [container("app", "1Gi", "1Gi")], { app: ["800Mi", 1] });
    expect(exitCodeOfAudit(await auditOf([renamed, worker(3)], { baseline }))).toBe(0);
    const result = await auditOf([scheduler(), api, worker()], { baseline });
    expect([exitCodeOfAudit(result), result.findings.map(({ isNew }) => isNew)]).toEqual([1, [false, true]]);
    expect((await auditOf(SAFE, { baseline })).baseline.resolved).toBe(1);
  });

  test("does not pass an audit that has lost its usage, nor forget a finding for it", async () => {
    const baseline = await recorded([scheduler(), worker()]);
    const unmeasured = [scheduler({}, []), worker(0, { used: [] })];
    expect(exitCodeOfAudit(await auditOf(unmeasured, { baseline }))).toBe(3);
    await auditOf(unmeasured, { baseline, updateBaseline: true });
    expect(exitCodeOfAudit(await auditOf([scheduler(), worker()], { baseline }))).toBe(0);
  });

  test("may be an earlier audit's JSON, or of format 1, but not a run's", async () => {
    const objects = [scheduler(), worker()];
    const format1 =
      '{"formatVersion":1,"findings":[{"formula":"legacy","ownerContainer":"jobs/scheduler/app"}],"unjudged":[]}';
    for (const text of [JSON.stringify(await auditOf(objects)), format1])
      expect(exitCodeOfAudit(await auditOf(objects, { baseline: temporaryFile("known.json", text) }))).toBe(0);
    await expect(auditOf(objects, { baseline: "baseline.json", updateBaseline: true })).rejects.toThrow(
      "a baseline of run",
    );
  });
});

describe("a template", () => {
  const codeOf = async (objects, rendered, options) =>
    exitCodeOfAudit(await auditOf(objects, { manifests: [renderedFile(rendered)], ...options }));

  test("keeps only what a LimitRange gave its pods", async () => {
    const given = (what) => [
      scheduler(),
      worker(0, { limit: "8Gi", annotations: { "kubernetes.io/limit-ranger": `LimitRanger plugin set: ${what}` } }),
    ];
    expect(
      await codeOf(given("cpu request for container app; memory limit for container other"), unlimitedWorker()),
    ).toBe(1);
    expect(
      await codeOf(given("cpu request for container app; cpu, memory limit for container app"), unlimitedWorker()),
    ).toBe(0);
  });

  test("drops a container that the cluster's own template has", async () => {
    const containers = [container("app", "1Gi", "8Gi"), container("helper", "64Mi")];
    const pod = runningPod("worker-0", containers, { app: ["1Gi", 1], helper: ["64Mi", 2] });
    const old = { ...deployment("worker", containers), metadata: { name: "worker", namespace: "jobs", uid: "1" } };
    expect(await codeOf([scheduler(), pod, old], deployment("worker", containers.slice(0, 1)))).toBe(0);
  });

  test("moves its pods if it selects other nodes, and is placed if its pods are all Pending", async () => {
    const labelled = (name) => ({ ...nodeObject(name), metadata: { name, labels: { pool: name } } });
    const objects = [labelled("big"), labelled("other"), scheduler(), worker(0, { nodeName: "other" })];
    const usage = ["worker/app=4Gi,processes=16"];
    expect(await codeOf(objects, unlimitedWorker({ nodeSelector: { pool: "other" } }), { usage })).toBe(0);
    expect(await codeOf(objects, unlimitedWorker({ nodeSelector: { pool: "big" } }), { usage })).toBe(1);
    expect(
      await codeOf([scheduler(), { ...worker(0, { used: [] }), status: { phase: "Pending" } }], unlimitedWorker(), {
        usage,
      }),
    ).toBe(1);
  });

  test("that failed to render is refused", () =>
    expect(auditOf(SAFE, { manifests: [renderedFile()] })).rejects.toThrow("it is empty"));
});

test("a finding is not resolved by a pod that is down, or by a request below its usage", async () => {
  const baseline = temporaryFile("known.json", JSON.stringify(await auditOf([scheduler(), worker()])));
  const lowered = renderedFile(deployment("scheduler", [container("app", "500Mi", "1Gi")], { priority: 1 }));
  const results = [
    await auditOf([{ ...scheduler(), status: { phase: "Pending" } }, worker()], { baseline }),
    await auditOf([scheduler(), worker()], { baseline, manifests: [lowered] }),
    await auditOf([worker()], { baseline }),
  ];
  expect(results.map((result) => result.baseline.resolved)).toEqual([0, 0, 1]);
});

describe("a regression", () => {
  const fixed = (memory) => ({ name: "app", resources: { limits: { memory, cpu: "1" } } });
  const objects = [
    runningPod("ledger-0", [fixed("4Gi")], { app: ["3Gi", 1] }, { priority: 5 }),
    runningPod("db-0", [container("app", "3Gi", "4Gi")], { app: ["2900Mi", 1] }, { priority: 5 }),
    runningPod("plain-0", [container("app", "3Gi", "4Gi")], { app: ["2Gi", 1] }),
    worker(),
  ];
  const change = (name, app) => ({ manifests: [renderedFile(deployment(name, [app]))] });
  const codesOf = ({ regressions }) => regressions.map(({ ownerContainer, code }) => `${ownerContainer} ${code}`);

  test.each([
    ["ledger", container("app", "8Gi", "8Gi"), ["jobs/ledger/app qos-falls"]],
    ["ledger", fixed("2Gi"), ["jobs/ledger/app limit-below-usage"]],
    ["db", container("app", "1Gi", "4Gi"), ["jobs/db/app adj-rises"]],
    ["ledger", fixed("3100Mi"), []],
    ["db", container("app", "3300Mi", "4Gi"), []],
    ["plain", container("app", "100Mi", "1Gi"), []],
  ])("of %s to %j is %j, and fails the gate until the baseline accepts it", async (name, app, codes) => {
    const baseline = temporaryFile("known.json", JSON.stringify(await auditOf(objects)));
    const result = await auditOf(objects, { ...change(name, app), baseline });
    expect([codesOf(result), exitCodeOfAudit(result)]).toEqual([codes, codes.length]);
    await auditOf(objects, { ...change(name, app), baseline, updateBaseline: true });
    expect(exitCodeOfAudit(await auditOf(objects, { ...change(name, app), baseline }))).toBe(0);
  });

  test("that is worse than the accepted one fails again", async () => {
    const baseline = join(temporaryFolder(), "known.json");
    await auditOf(objects, { ...change("ledger", fixed("2Gi")), baseline, updateBaseline: true });
    expect(codesOf(await auditOf(objects, { ...change("ledger", fixed("1Gi")), baseline }))).toHaveLength(1);
  });

  test("in the QoS class needs no metrics", async () => {
    const unmeasured = objects.map((object) => ({ ...object, used: {} }));
    const result = await auditOf(unmeasured, change("ledger", container("app")));
    expect([codesOf(result), exitCodeOfAudit(result)]).toEqual([["jobs/ledger/app qos-falls"], 1]);
  });

  test("is judged for a container that the change no longer protects", async () => {
    const unprotected = change("scheduler", container("app", "1Gi", "2Gi"));
    expect(pairsOf(await auditOf([scheduler(), worker()], unprotected))).toHaveLength(1);
  });
});
