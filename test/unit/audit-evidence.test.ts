// Inputs whose measurements are easy to drop, each of which would then give a wrong pass or a harmful patch.

import { describe, expect, test } from "vitest";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { temporaryFile } from "../support/cli.ts";
import { auditOf, clusterFiles, deployment, nodeObject, renderedFile, runningPod } from "../support/clusters.ts";
import { container } from "../support/workloads.ts";

const node = (name = "big", more = {}) => nodeObject(name, "64Gi", more);
const withCpu = (one, cpu = "1") => ({
  ...one,
  resources: { requests: { ...one.resources?.requests, cpu }, limits: { ...one.resources?.limits, cpu } },
});
const db = (own, used, more = {}) => runningPod("db-0", [own], { app: used }, { priority: 1000, ...more });
const workers = (more = {}, request = "1Gi") =>
  runningPod("worker-0", [container("app", request)], { app: ["4Gi", 16] }, more);
const statusOf = (result) => result.protected.find(({ container: id }) => id === "jobs/db-0/app").status;
const metrics = (...lines) => temporaryFile("more.prom", `${lines.join("\n")}\n`);

describe("a verdict", () => {
  test("is no pass if the metrics show a namespace that the dump lacks", async () => {
    const own = db(container("app", "1Gi", "4Gi"), ["3Gi", 1]);
    expect(statusOf(await auditOf([node(), own]))).toBe("passed");
    const { usage } = clusterFiles([own, workers({ namespace: "batch" })]);
    const { unjudged } = await auditOf([node(), { ...own, used: {} }], { usage });
    expect(unjudged).toMatchObject([{ cause: "input", reason: expect.stringContaining("batch/worker-0") }]);
  });

  test("uses a measurement of the system that names no node, whatever other Nodes the dump has", async () => {
    const usage = metrics(
      `container_memory_working_set_bytes{id="/"} ${15 * GiB}`,
      `container_memory_working_set_bytes{id="/kubepods.slice"} ${7 * GiB}`,
      `container_memory_rss{namespace="jobs",pod="db-0",container="app"} ${GiB}`,
    );
    const { nodes } = await auditOf([node(), node("other"), db(container("app", "1Gi"), {})], { usage: [usage] });
    expect(nodes.map(({ systemBytes }) => systemBytes)).toEqual([8 * GiB, null]);
  });

  test("counts swap beyond the memory limit", async () => {
    const swapping = node("big", { nodeInfo: { kubeletVersion: "v1.34.1", swap: { capacity: 64 * GiB } } });
    const figures = { rss: 4400 * MiB, mappedFile: 0, workingSet: 4400 * MiB, processes: 1 };
    const runaway = { ...workers(), used: { app: { ...figures, rss: 4 * GiB, swap: 0, processes: 16 } } };
    const statusAt = async (swap) =>
      statusOf(await auditOf([swapping, db(container("app", "4Gi", "4608Mi"), { ...figures, swap }), runaway]));
    expect([await statusAt(0), await statusAt(3900 * MiB)]).toEqual(["passed", "at-risk"]);
  });

  test("does not take a runaway's workers from the cgroup of its last run", async () => {
    const seriesOf = (id, bytes) =>
      Object.entries({ memory_rss: bytes, memory_mapped_file: 0, memory_working_set_bytes: bytes, processes: 16 }).map(
        ([name, value]) => `container_${name}{id="${id}",namespace="jobs",pod="worker-0",container="app"} ${value}`,
      );
    const usage = [metrics(...seriesOf("/new", GiB), ...seriesOf("/old", 40 * GiB))];
    const objects = [node(), db(container("app", "1Gi", "4Gi"), ["1Gi", 1]), { ...workers(), used: {} }];
    expect(statusOf(await auditOf(objects, { usage }))).toBe("at-risk");
  });
});

describe("a patch", () => {
  const patchedOf = ({ findings: [{ fix }] }) => fix.patch?.spec.template.spec ?? {};

  test("sets no new limit below the working set", async () => {
    const own = db(withCpu(container("app", "512Mi")), { rss: 600 * MiB, workingSet: 6 * GiB, processes: 1 });
    const [{ resources }] = patchedOf(await auditOf([node(), own, workers({}, "8Gi")])).containers;
    expect(resources.limits.memory).toBe("7680Mi");
  });

  test("makes up no limit for an init container that nothing measured", async () => {
    const initContainers = [withCpu(container("migrate", "32Mi"))];
    const own = db(withCpu(container("app", "1Gi", "1536Mi")), ["900Mi", 1], { initContainers });
    const patched = patchedOf(await auditOf([node(), own, workers({}, "8Gi")]));
    expect(Object.keys(patched)).toEqual(["containers"]);
  });
});

describe("the gate", () => {
  const guaranteed = db(withCpu(container("app", "8Gi", "8Gi")), ["1Gi", 1], { priority: 0 });
  const crashing = {
    ...guaranteed,
    used: {},
    status: { phase: "Running", containerStatuses: [{ name: "app", state: { waiting: { reason: "Error" } } }] },
  };
  const gate = async (own, ...template) =>
    (await auditOf([node(), own, workers()], { manifests: [renderedFile(deployment("db", ...template))] })).regressions;

  test.each([
    ["a renamed container", guaranteed, "db", {}],
    ["a pod that moves to a new pool", guaranteed, "app", { nodeSelector: { pool: "new" } }],
    ["a container that is not running", crashing, "app", {}],
  ])("sees the QoS class fall for %s", async (_, own, name, more) => {
    expect(await gate(own, [{ name }], more)).toMatchObject([{ ownerContainer: `jobs/db/${name}`, to: "BestEffort" }]);
  });

  test("holds a new limit against the working set", async () => {
    const own = { ...guaranteed, used: { app: { rss: 300 * MiB, workingSet: 6 * GiB, processes: 1 } } };
    expect(await gate(own, [withCpu(container("app", "1Gi", "1Gi"))])).toMatchObject([{ code: "limit-below-usage" }]);
  });
});
