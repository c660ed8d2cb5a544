import { describe, expect, test } from "vitest";
import { fieldAt } from "../../src/input/field.ts";
import { storedPodSchema } from "../../src/kubernetes/pod.ts";
import { qosClass } from "../../src/kubernetes/qos.ts";
import { withoutUnreadFields } from "../../src/manifests/manifest-files.ts";
import { podsOn } from "../../src/manifests/node-pods.ts";
import { placePods } from "../../src/manifests/place-pods.ts";
import { applyChange, changeOfRequest } from "../../src/model/fix.ts";
import { GiB } from "../../src/util/quantity.ts";
import {
  asYaml,
  dumpedPod,
  listOf,
  readInput,
  readItems,
  readText,
  renderedDb,
  YAML_PADDING,
} from "../support/cluster-state.ts";
import { container } from "../support/workloads.ts";

const sourceOf = async (parts) => (await readItems([dumpedPod("db-0", parts)])).state.sources[0];

const OOM = { terminated: { reason: "OOMKilled", exitCode: 137 } };
const ERROR = { terminated: { reason: "Error", exitCode: 1 } };
const BACK_OFF = { waiting: { reason: "CrashLoopBackOff" } };
const day = (number) => `2026-03-0${number}T00:00:00Z`;
const runningSince = (name, number) => ({ name, state: { running: { startedAt: day(number) } } });
const resizeOn = (number, fields) => ({
  subresource: "resize",
  time: day(number),
  fieldsV1: fields && { "f:spec": fields },
});
const requestOf = (name, resource, list = "f:containers") => ({
  [list]: { [`k:{"name":"${name}"}`]: { "f:resources": { "f:requests": { [`f:${resource}`]: {} } } } },
});
const memoryVolume = (name, sizeLimit) => ({ name, emptyDir: { medium: "Memory", sizeLimit } });
const mounting = (name, ...volumeMounts) => container(name, "1Gi", undefined, { volumeMounts });

describe("restartingAfterOom", () => {
  const app = (more) => ({ restartPolicy: "Never", containers: [container("app", "1Gi", undefined, more)] });
  test.each([
    ["waits after an OOM kill", {}, BACK_OFF, OOM, true],
    ["was just killed", {}, OOM, undefined, true],
    ["was just killed in a Job", { restartPolicy: "OnFailure" }, OOM, undefined, true],
    ["has its own restartPolicy", app({ restartPolicy: "Always" }), OOM, undefined, true],
    ["has a restart rule", app({ restartPolicyRules: [{ action: "Restart" }] }), OOM, undefined, true],
    ["never restarts", app({}), OOM, undefined, false],
    ["runs again", {}, { running: {} }, OOM, false],
    ["has since failed for another reason", {}, ERROR, OOM, false],
    ["waits after another failure", {}, BACK_OFF, ERROR, false],
  ])("a container that %s", async (_, spec, state, lastState, restarts) => {
    const source = await sourceOf({ spec, status: { containerStatuses: [{ name: "app", state, lastState }] } });
    expect(source.restartingAfterOom).toEqual(restarts ? ["app"] : []);
  });

  test("nothing restarts in a pod that has failed or is being deleted", async () => {
    const status = { containerStatuses: [{ name: "app", state: OOM }] };
    expect((await sourceOf({ status: { ...status, phase: "Failed" } })).restartingAfterOom).toEqual([]);
    expect((await sourceOf({ status, metadata: { deletionTimestamp: day(1) } })).restartingAfterOom).toEqual([]);
  });

  test("a Pending pod whose init container keeps being killed stays on its node", async () => {
    const source = await sourceOf({
      spec: { initContainers: [container("load", "1Gi")] },
      status: { phase: "Pending", initContainerStatuses: [{ name: "load", state: BACK_OFF, lastState: OOM }] },
    });
    expect(source).toMatchObject({ phase: "Running", restartingAfterOom: ["load"] });
  });
});

describe("resizedInPlace", () => {
  const sidecar = { initContainers: [container("proxy", "1Gi", undefined, { restartPolicy: "Always" })] };
  test.each([
    ["no resize", { manager: "kubelet", subresource: "status", time: day(5) }, {}, []],
    ["a resize before both started", resizeOn(1), {}, []],
    ["a resize before one restarted", resizeOn(3), {}, ["app"]],
    ["a resize in the second of the restart", resizeOn(4), {}, ["app", "log"]],
    ["a resize with no time", { subresource: "resize" }, {}, ["app", "log"]],
    ["one container's memory", resizeOn(5, requestOf("log", "memory")), {}, ["log"]],
    ["one container's CPU", resizeOn(5, requestOf("log", "cpu")), {}, []],
    ["a sidecar's memory", resizeOn(5, requestOf("proxy", "memory", "f:initContainers")), sidecar, ["proxy"]],
    ["the request that caps a sidecar", resizeOn(5, requestOf("log", "memory")), sidecar, ["proxy", "log"]],
    [
      "a request below a pod-level one",
      resizeOn(5, requestOf("log", "memory")),
      { resources: { requests: { memory: "8Gi" } } },
      ["app", "log"],
    ],
  ])("%s", async (_, entry, spec, names) => {
    const source = await sourceOf({
      metadata: { managedFields: [entry] },
      spec: { containers: [container("app", "1Gi"), container("log", "1Gi")], ...spec },
      status: { containerStatuses: [runningSince("app", 2), runningSince("log", 4)] },
    });
    expect(source).toMatchObject({ resizedInPlace: names, showsResizes: true });
  });

  test("a dump without managedFields cannot show a resize, and a template has none to show", async () => {
    expect((await sourceOf({})).showsResizes).toBe(false);
    const { state } = await readItems([renderedDb({ containers: [container("app", "1Gi")] })]);
    expect(state.sources[0].showsResizes).toBe(true);
  });
});

describe("memoryVolumeBytes", () => {
  const volumes = [memoryVolume("a", "1Gi"), memoryVolume("b", "2Gi"), memoryVolume("open"), memoryVolume("zero", 0)];

  test("it adds up the volumes that a container can write to, each once", async () => {
    const containers = [
      mounting("both", { name: "a" }, { name: "a" }, { name: "b" }),
      mounting("reader", { name: "open", readOnly: true }, { name: "disk" }),
      mounting("open", { name: "a" }, { name: "open" }),
      mounting("zero", { name: "zero" }),
    ];
    const source = await sourceOf({ spec: { containers, volumes: [...volumes, { name: "disk", emptyDir: {} }] } });
    expect(Object.fromEntries(source.memoryVolumeBytes)).toEqual({ both: 3 * GiB, open: Infinity, zero: Infinity });
  });

  test("in a pod that shows no mounts, every container may write", async () => {
    expect([...(await sourceOf({ spec: { volumes: volumes.slice(0, 2) } })).memoryVolumeBytes]).toEqual([
      ["app", 3 * GiB],
    ]);
  });

  test("a wrong sizeLimit is named by its path", async () => {
    const spec = { volumes: [{ name: "token", secret: {} }, memoryVolume("a", "1GB")] };
    expect((await readItems([dumpedPod("db-0", { spec })])).mistakes).toEqual([
      expect.stringContaining("volumes[1].emptyDir.sizeLimit"),
    ]);
  });
});

test.each([
  ["equal pods", {}, {}, "1Gi", true],
  ["other resources", {}, {}, "2Gi", false],
  ["one hash, after a resize", { "pod-template-hash": "a" }, { "pod-template-hash": "a" }, "2Gi", true],
  ["two revisions", { "controller-revision-hash": "a" }, { "controller-revision-hash": "b" }, "1Gi", false],
  ["a driver and an executor", { "spark-role": "driver" }, { "spark-role": "executor" }, "1Gi", false],
  ["labels that name the replica", { "spark-exec-id": "1" }, { "spark-exec-id": "2" }, "1Gi", true],
])("templateKey: %s", async (_, first, second, request, isShared) => {
  const one = await sourceOf({ metadata: { labels: first } });
  const other = await sourceOf({ metadata: { labels: second }, spec: { containers: [container("app", request)] } });
  expect(one.templateKey === other.templateKey).toBe(isShared);
});

test("a rendered template replaces the facts of the pods that it is laid over", async () => {
  const { state, diagnostics } = await readItems([
    dumpedPod("db-0", { metadata: { managedFields: [resizeOn(5)] }, status: { qosClass: "Guaranteed" } }),
    dumpedPod("db-1", { metadata: { labels: { "controller-revision-hash": "old" } } }),
    renderedDb({ containers: [container("app", "2Gi")], volumes: [memoryVolume("a", "1Gi")] }),
  ]);
  const [first, second] = placePods(state, diagnostics).get("n1");
  expect(first).toMatchObject({ resizedInPlace: [], templateKey: second.templateKey });
  expect(first.memoryVolumeBytes.get("app")).toBe(GiB);
  expect([qosClass(first.beforeChange), qosClass(first.pod)]).toEqual(["Guaranteed", "Burstable"]);
  expect(first.beforeChange.containers[0].resources.requests.memory).toBe(GiB);
});

describe("status.qosClass", () => {
  test("it decides, a run folder keeps it, and a patched pod loses it", async () => {
    const { pod } = await sourceOf({ status: { qosClass: "Guaranteed" } });
    expect(qosClass(storedPodSchema.parse(JSON.parse(JSON.stringify(pod))))).toBe("Guaranteed");
    expect(qosClass(applyChange(pod, changeOfRequest("app", 2 * GiB)))).toBe("Burstable");
    expect((await sourceOf({ status: { qosClass: "Burstable" } })).pod).not.toHaveProperty("statusQosClass");
  });

  test("it also decides where the kubelet ignores pod-level resources", async () => {
    const spec = { resources: { limits: { memory: "1Gi", cpu: 1 } } };
    const { state, diagnostics } = await readItems([dumpedPod("db-0", { spec, status: { qosClass: "Guaranteed" } })]);
    expect(qosClass(podsOn(state, { kubernetesVersion: "1.31" }, diagnostics).pods[0].pod)).toBe("Guaranteed");
  });
});

const autoscaler = (name, updateMode, namespace) => ({
  apiVersion: "autoscaling.k8s.io/v1",
  kind: "VerticalPodAutoscaler",
  metadata: { name: "vpa", namespace },
  spec: { targetRef: { kind: "Deployment", name }, updatePolicy: { updateMode } },
});

test("an autoscaler counts unless it is Off", async () => {
  const { state } = await readItems([autoscaler("a"), autoscaler("b", "Initial", "shop"), autoscaler("c", "Off")]);
  expect([...state.autoscaled]).toEqual(["default/Deployment/a", "shop/Deployment/b"]);
});

describe("JSON, small YAML, large YAML and live objects", () => {
  const labels = { env: "prod", data: "hot", command: "x", imageID: "7", volumes: "2" };
  const secret = { env: [{ name: "KEY", value: "hunter2" }], args: ["hunter2"] };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
  const items = [
    { kind: "Node", metadata: { name: "n1", labels }, status: { capacity: { memory: "8Gi", "hugepages-2Mi": "1Gi" } } },
    { kind: "Secret", metadata: { name: "key" }, data: { key: "hunter2" } },
    autoscaler("web"),
    dumpedPod("db-0", {
      metadata: {
        labels,
        annotations,
        managedFields: [{ manager: "kubelet" }, resizeOn(5, requestOf("app", "memory"))],
      },
      spec: {
        nodeSelector: labels,
        containers: [{ ...mounting("app", { name: "a" }), ...secret }, container("log", "1Gi")],
        volumes: [{ name: "csi", csi: { volumeAttributes: { key: "hunter2" } } }, memoryVolume("a", "1Gi")],
      },
      status: { containerStatuses: [runningSince("app", 2), { name: "log", state: OOM }] },
    }),
  ];
  const readAll = (objects) =>
    Promise.all([
      readItems(objects),
      readText(asYaml(listOf(objects))),
      readText(YAML_PADDING + asYaml(listOf(objects))),
      readInput({ live: objects.map((one) => ({ kind: one.kind, field: fieldAt("live", withoutUnreadFields(one)) })) }),
    ]);
  /** Only the places in the file may differ. */
  const plain = (state) =>
    JSON.stringify(state, (key, value) => {
      if (key === "path") return undefined;
      return value instanceof Map || value instanceof Set ? [...value] : value;
    });

  test("they give equal states, with every label and selector, and with no secret", async () => {
    const [json, ...others] = (await readAll(items)).map(({ state }) => state);
    for (const other of others) expect(plain(other)).toBe(plain(json));
    expect(plain(json)).not.toContain("hunter2");
    expect(json.nodes.get("n1")).toMatchObject({ labels, hugePageBytes: GiB });
    expect(json.sources[0]).toMatchObject({ labels, resizedInPlace: ["app"], restartingAfterOom: ["log"] });
    expect(json.sources[0].specField.at("nodeSelector").value).toEqual(labels);
  });

  test("they all refuse an env that is indented under resources", async () => {
    const spec = { containers: [{ name: "app", resources: { env: secret.env } }] };
    for (const { mistakes } of await readAll([dumpedPod("db-0", { spec })]))
      expect(mistakes).toEqual([expect.stringContaining("resources.env")]);
  });
});
