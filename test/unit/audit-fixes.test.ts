import { describe, expect, test } from "vitest";
import { loadWorkload, predict } from "../../src/index.ts";
import { MiB } from "../../src/util/quantity.ts";
import { temporaryFile } from "../support/cli.ts";
import { auditOf, deployment, nodeObject, runningPod, scheduler, worker } from "../support/clusters.ts";
import { container } from "../support/workloads.ts";

const fixOf = async (objects, options) => (await auditOf(objects, options)).findings[0].fix;
const containersOf = ({ patch }) => patch.spec.template.spec.containers;
const both = (amounts) => ({ requests: amounts, limits: amounts });

describe("a fix", () => {
  test("is the smallest request that works, counted over all replicas", async () => {
    const second = runningPod(
      "scheduler-1",
      [container("app", "1Gi", "1Gi")],
      { app: ["10Mi", 1] },
      { nodeName: "other" },
    );
    const fix = await fixOf([nodeObject("big"), nodeObject("other"), scheduler(), second, worker()]);
    expect(fix).toMatchObject({ replicas: 2, reservedBytes: 2 * (2098 - 1024) * MiB });
    expect(fix.patch).toEqual({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "scheduler", namespace: "jobs" },
      spec: { template: { spec: { containers: [{ name: "app", resources: both({ memory: "2098Mi" }) }] } } },
    });
    const at = (size) =>
      auditOf([runningPod("scheduler-0", [container("app", size, size)], { app: ["800Mi", 1] }), worker()]);
    expect([(await at("2097Mi")).findings.length, (await at("2098Mi")).findings.length]).toEqual([1, 0]);
  });

  test("makes the pod Guaranteed where that reserves less, and lowers no limit", async () => {
    const resources = { requests: { memory: "1Gi", cpu: "900m" }, limits: { memory: "1200Mi", cpu: "1" } };
    const fix = await fixOf([
      runningPod("api-0", [{ name: "app", resources }], { app: ["800Mi", 1] }, { priority: 1 }),
      worker(),
    ]);
    expect(containersOf(fix)).toEqual([{ name: "app", resources: { requests: { memory: "1200Mi", cpu: "1000m" } } }]);
    expect(fix).toMatchObject({ reservedBytes: 176 * MiB, alternatives: [{ reservedBytes: 1074 * MiB }] });
    expect(fix.summary).toContain("100m more CPU");
  });

  test("does not make the pod Guaranteed where the CPU that it reserves outweighs the memory that it saves", async () => {
    const resources = { requests: { memory: "1Gi", cpu: "100m" }, limits: { memory: "1Gi", cpu: "2" } };
    const fix = await fixOf([runningPod("api-0", [{ name: "app", resources }], { app: ["800Mi", 1] }), worker()]);
    expect(containersOf(fix)).toEqual([{ name: "app", resources: both({ memory: "2098Mi" }) }]);
  });

  test("adds no CPU limit, and gives a Guaranteed pod as an alternative beside the measured CPU", async () => {
    const resources = { requests: { memory: "1Gi", cpu: "100m" }, limits: { memory: "1Gi" } };
    const objects = [runningPod("api-0", [{ name: "app", resources }], { app: [{ processes: 1 }] }), worker()];
    const fix = await fixOf(objects, { usage: [temporaryFile("top.txt", "api-0 app 1800m 800Mi\n")] });
    expect(containersOf(fix)).toEqual([{ name: "app", resources: both({ memory: "2098Mi" }) }]);
    expect(fix.alternatives).toMatchObject([{ summary: expect.stringMatching(/Guaranteed.*100m.*1800m/) }]);
  });

  test("holds at 1.25 times the usage, says how far it holds, and knows of an autoscaler", async () => {
    const autoscaler = {
      apiVersion: "autoscaling.k8s.io/v1",
      kind: "VerticalPodAutoscaler",
      metadata: { name: "scheduler", namespace: "jobs" },
      spec: { targetRef: { kind: "Deployment", name: "scheduler" } },
    };
    const fix = await fixOf([scheduler({}, ["1020Mi", 1]), worker(), autoscaler]);
    expect(fix).toMatchObject({ summary: expect.stringContaining("3146Mi"), isAutoscaled: true });
    const fixed = (bytes) =>
      runningPod("scheduler-0", [container("app", "3146Mi", "3146Mi")], { app: [String(bytes), 1] });
    const statusAt = async (bytes) => (await auditOf([fixed(bytes), worker()])).protected[0].status;
    expect([await statusAt(fix.holdsUpToBytes), await statusAt(fix.holdsUpToBytes + MiB)]).toEqual([
      "passed",
      "not-judged",
    ]);
  });

  test("adds a limit where the request alone would put another container at risk", async () => {
    const api = runningPod("api-0", [container("app", "1Gi")], { app: ["1000Mi", 2] }, { priority: 1 });
    const small = runningPod("dns-0", [container("app", "100Mi", "100Mi")], { app: ["50Mi", 1] });
    expect(containersOf(await fixOf([api, small, worker()]))).toEqual([
      { name: "app", resources: both({ memory: "2098Mi" }) },
    ]);
  });

  test("is refused where any node would no longer admit its pods", async () => {
    const second = runningPod(
      "scheduler-1",
      [container("app", "1Gi", "1Gi")],
      { app: ["10Mi", 1] },
      { nodeName: "tiny" },
    );
    const tiny = nodeObject("tiny", "4Gi", { allocatable: { memory: "2Gi" } });
    expect(await fixOf([nodeObject("big"), tiny, scheduler(), second, worker()])).toEqual({
      patch: null,
      reason: expect.stringMatching(/tiny\D+2\.049Gi\D+2Gi/),
    });
  });

  test("is refused where the earlier fixes have taken the room", async () => {
    const api = runningPod("api-0", [container("app", "1Gi", "1Gi")], { app: ["700Mi", 1] });
    const store = runningPod("store-0", [container("app", "1019Gi", "1020Gi")], { app: ["1000Gi", 1] });
    const { findings } = await auditOf([scheduler(), api, worker(), store]);
    expect(findings.map(({ fix }) => fix.reason)).toEqual([undefined, expect.stringContaining("earlier fixes")]);
  });

  test.each([
    ["an operator's pod", [scheduler({ owner: { kind: "SparkApplication", name: "etl" } })], "SparkApplication etl"],
    [
      "a container that its template lacks",
      [
        scheduler(),
        {
          ...deployment("scheduler", [container("main")]),
          metadata: { name: "scheduler", namespace: "jobs", uid: "1" },
        },
      ],
      "a webhook adds app",
    ],
    [
      "an injected proxy",
      [
        runningPod(
          "web-0",
          [container("istio-proxy", "1Gi", "1Gi")],
          { "istio-proxy": ["800Mi", 1] },
          { annotations: { "sidecar.istio.io/status": "{}" } },
        ),
      ],
      "a webhook adds istio-proxy",
    ],
  ])("has no patch for %s, and says what to set", async (_, objects, cause) => {
    const { patch, reason } = await fixOf([...objects, worker()]);
    expect([patch, reason]).toEqual([null, expect.stringMatching(new RegExp(`${cause}.*request 2098Mi`))]);
  });

  test("goes to the CronJob of a scheduled Job, and to a Job with a number in its name", async () => {
    const patchFor = async (name) => (await fixOf([scheduler({ owner: { kind: "Job", name } }), worker()])).patch;
    expect(await patchFor("backup-29123456")).toMatchObject({
      kind: "CronJob",
      spec: { jobTemplate: { spec: { template: {} } } },
    });
    expect(await patchFor("backup-2026")).toMatchObject({ kind: "Job", metadata: { name: "backup-2026" } });
    expect(await patchFor("backup-20260101")).toMatchObject({ kind: "Job" });
  });

  test("goes to a ReplicaSet that the dump shows to have no owner", async () => {
    const replicaSet = {
      ...deployment("web-v2", [container("app", "1Gi", "1Gi")]),
      kind: "ReplicaSet",
      metadata: { name: "web-v2", namespace: "jobs", uid: "1" },
    };
    const { patch } = await fixOf([replicaSet, scheduler({ owner: { kind: "ReplicaSet", name: "web-v2" } }), worker()]);
    expect(patch).toMatchObject({ kind: "ReplicaSet", metadata: { name: "web-v2" } });
  });

  test.each([
    ["another limit", runningPod("scheduler-1", [container("app", "1Gi", "8Gi")], { app: ["10Mi", 1] })],
    ["another container", runningPod("scheduler-1", [container("main", "1Gi", "1Gi")], { main: ["10Mi", 1] })],
    [
      "a higher limit in the template",
      {
        ...deployment("scheduler", [container("app", "1Gi", "8Gi")]),
        metadata: { name: "scheduler", namespace: "jobs", uid: "1" },
      },
    ],
  ])("has no patch in a rollout to %s", async (_, other) => {
    expect(await fixOf([scheduler(), other, worker()])).toMatchObject({
      patch: null,
      reason: expect.stringContaining("revisions"),
    });
  });

  test("leaves a sidecar that the cap spares as it is", async () => {
    const initContainers = [container("proxy", "600Mi", "600Mi", { restartPolicy: "Always" })];
    const pod = runningPod(
      "api-0",
      [container("app", "1Gi", "1Gi")],
      { app: ["800Mi", 1], proxy: ["500Mi", 1] },
      { initContainers },
    );
    const { findings } = await auditOf([pod, worker()]);
    expect(findings.map(({ fix }) => fix.summary)).toEqual(
      Array(2).fill(expect.stringMatching(/^\D*2098Mi\D+app\b\D*limit\D*$/)),
    );
  });
});

test("predict advises on a violation through the same search", async () => {
  const { predictions } = predict(await loadWorkload("orchestrator-executor"));
  expect(predictions.map(({ advice }) => advice)).toEqual([
    expect.stringMatching(/2098Mi\D+orchestrator\D+limit/),
    null,
  ]);
  const [unfixable] = predict(await loadWorkload("supervisor-workers")).predictions;
  expect(unfixable.advice).toMatch(/^no change to ray\/node alone/);
});
