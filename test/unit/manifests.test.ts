import { Readable } from "node:stream";
import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { Diagnostics } from "../../src/input/diagnostics.ts";
import { qosClass } from "../../src/kubernetes/qos.ts";
import { readClusterState } from "../../src/manifests/cluster-state.ts";
import { podsOn } from "../../src/manifests/node-pods.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { usageBytesOf } from "../../src/workload/workload.ts";
import { temporaryFile } from "../support/cli.ts";
import { container } from "../support/workloads.ts";

const spec = { containers: [container("app", "100Mi", "1Gi")] };
const template = { spec };
const object = (kind, name, more = {}, metadata = {}) => ({ kind, metadata: { name, ...metadata }, ...more });
const pod = (name, more = {}, metadata = {}) => object("Pod", name, { spec: { ...spec, ...more } }, metadata);
const live = (name, nodeName, status = {}, metadata = {}) => ({
  ...pod(name, { nodeName }, metadata),
  status: { phase: "Running", ...status },
});
const node = (name, memory) => object("Node", name, { status: { capacity: { memory } } });
const yamlOf = (objects) => objects.map((one) => stringify(one)).join("---\n");

async function read(content, options = {}) {
  const said = [];
  const manifests = [temporaryFile("m.yaml", Array.isArray(content) ? yamlOf(content) : content)];
  const [workload] = await loadWorkloads([], { manifests, nodeMemory: GiB, ...options }, (line) => said.push(line));
  const usage = Object.fromEntries([...workload.usage].map(([id, one]) => [id, usageBytesOf(one) / MiB]));
  return { workload, pods: workload.pods, names: workload.pods.map(({ name }) => name), said: said.join("\n"), usage };
}

test("each kind gives the pods that it runs at once, and the rest is counted", async () => {
  const { names, said } = await read([
    object("Deployment", "web", { spec: { replicas: 2, template } }),
    object("Deployment", "idle", { spec: { replicas: 0, template } }),
    object("StatefulSet", "db", { spec: { template } }),
    object("DaemonSet", "agent", { spec: { template } }),
    object("Job", "batch", { spec: { parallelism: 5, completions: 2, template } }),
    object("Job", "done", { spec: { template }, status: { conditions: [{ type: "Complete", status: "True" }] } }),
    object("CronJob", "nightly", { spec: { jobTemplate: { spec: { template } } } }),
    object("Job", "custom", { apiVersion: "batch.example.com/v1" }),
    live("waiting", undefined, { phase: "Pending" }),
    object("Service", "a"),
    object("Service", "b"),
  ]);
  expect(names).toEqual(["web-0", "web-1", "db-0", "agent", "batch-0", "batch-1", "nightly"]);
  expect(said.split(/[:,] /).slice(1)).toEqual([
    expect.stringMatching(/^1 Deployment .*no pod/),
    expect.stringMatching(/^1 Job .*no pod/),
    expect.stringMatching(/^1 Pod .*Pending/),
    "1 Job.batch.example.com",
    "2 Service",
  ]);
});

test("what starts no pod once it is installed is passed over", async () => {
  const unscheduled = { spec: { template }, status: { desiredNumberScheduled: 0 } };
  const hook = (events) => ({ annotations: { "helm.sh/hook": events } });
  const { names, said } = await read([
    pod("test-connection", {}, hook("test")),
    object("Job", "old-test", { spec: { template } }, hook("test-success, test-failure")),
    object("Job", "migrate", { spec: { template, suspend: false } }, hook("pre-upgrade,test")),
    live("testing-now", undefined, {}, hook("test")),
    object("Job", "queued", { spec: { template, suspend: true } }),
    object("CronJob", "off", { spec: { suspend: true, jobTemplate: { spec: { template } } } }),
    object("Job", "by-hand", { spec: { template } }, { ownerReferences: [{ kind: "CronJob", name: "off" }] }),
    pod("windows", { nodeSelector: { "kubernetes.io/os": "windows" } }),
    object("DaemonSet", "gpu", unscheduled, { uid: "1", namespace: "drivers" }),
    object("DaemonSet", "generated", unscheduled),
  ]);
  expect(names).toEqual(["migrate", "testing-now", "by-hand", "generated"]);
  expect(said.split(/[:,] /).slice(1)).toEqual([
    expect.stringMatching(/^1 Pod .*Helm/),
    expect.stringMatching(/^1 Job .*Helm/),
    expect.stringMatching(/^1 Job .*suspended/),
    expect.stringMatching(/^1 CronJob .*suspended/),
    expect.stringMatching(/^1 Pod .*Windows/),
    expect.stringMatching(/^1 DaemonSet .*no pod/),
  ]);
});

test("a controller of an unknown kind gets a warning, unless it was dumped with its cluster's Pods", async () => {
  const rollout = object("CloneSet", "api", { apiVersion: "apps.kruise.io/v1alpha1", spec: { template } });
  expect((await read([rollout, pod("a")])).said).toMatch(/warning: .*CloneSet api.*kubectl get pods/);
  const dumped = { ...rollout, metadata: { name: "api", uid: "1" } };
  expect((await read([dumped, live("a")])).said).toBe("Skipped: 1 CloneSet");
});

const two = [pod("a"), pod("b")];
test.each([
  ["a YAML List", stringify({ items: two, kind: "List" })],
  ["a JSON List with a BOM", `\ufeff${JSON.stringify({ kind: "List", items: two })}`],
  ["a PodList", JSON.stringify({ kind: "PodList", items: two.map(({ kind, ...rest }) => rest) })],
  ["a stream of JSON", two.map((one) => JSON.stringify(one, null, 2)).join("\r\n")],
  ["Helm's output", `Pulled: chart\n---\n# Source: none.yaml\n---\n${yamlOf(two)}`.replaceAll("\n", "\r\n")],
  ["yq's colours", yamlOf(two).replace(/^(\w+):/gm, "\x1b[36m$1\x1b[0m:")],
  ["a repeated key", `kind: Service\n${yamlOf(two)}`],
])("%s reads like plain documents", async (_, text) => {
  expect((await read(text)).pods).toEqual((await read(two)).pods);
});

test("- is standard input", async () => {
  const stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(yamlOf(two))]));
  onTestFinished(() => stdin.mockRestore());
  expect((await read("", { manifests: ["-"] })).names).toEqual(["a", "b"]);
});

test("a controller and its pods count once", async () => {
  const ownedBy = (kind, name) => ({ ownerReferences: [{ kind, name }] });
  const deployment = object("Deployment", "web", { spec: { template } });
  const replicaSet = object("ReplicaSet", "web-5d", { spec: { template } }, ownedBy("Deployment", "web"));
  const running = live("web-5d-x", "n1", {}, ownedBy("ReplicaSet", "web-5d"));
  expect((await read([deployment, replicaSet, running])).names).toEqual(["web-5d-x"]);
  expect((await read([deployment, running])).names).toEqual(["web-5d-x"]);
  expect((await read([deployment, replicaSet])).names).toEqual(["web"]);
});

test("a dump of several nodes needs --node, and the size is never a default", async () => {
  const dump = [live("a", "n1"), live("b", "n2"), node("n1", "4Gi"), node("n2", "8Gi")];
  await expect(read(dump)).rejects.toThrow("--node NAME: n1, n2");
  await expect(read(dump, { node: "other" })).rejects.toThrow("no node other; there are n1, n2");
  const { workload, names } = await read(dump, { node: "n2", nodeMemory: undefined });
  expect([names, workload.nodeMemoryBytes]).toEqual([["b"], 8 * GiB]);
  await expect(read([dump[0], dump[3]], { nodeMemory: undefined })).rejects.toThrow("give --node-memory");
});

test("priorities come from the pod, its class or the default class", async () => {
  const { pods, said } = await read([
    pod("classed", { priorityClassName: "high" }),
    pod("plain"),
    pod("stated", { priority: 0 }),
    pod("lost", { priorityClassName: "absent" }),
    pod("static", {}, { annotations: { "kubernetes.io/config.mirror": "abc" } }),
    object("PriorityClass", "high", { value: 100 }),
    object("PriorityClass", "usual", { value: 7, globalDefault: true }),
  ]);
  expect(pods.map(({ priority }) => priority)).toEqual([100, 7, 0, 0, 2e9]);
  expect(said).toContain("PriorityClass absent");
});

test("names that collide gain their namespace, then their kind", async () => {
  const job = object("Job", "b", { spec: { template } });
  const { names } = await read([
    pod("a", {}, { namespace: "x" }),
    pod("a"),
    pod("b"),
    job,
    pod("c", {}, { namespace: "x" }),
  ]);
  expect(names).toEqual(["a.x", "a.default", "b.pod", "b.job", "c"]);
});

test("empty pod-level resources make a pod BestEffort, unless its cluster says otherwise", async () => {
  const empty = pod("a", { resources: {} });
  const assumed = await read([empty]);
  expect([qosClass(assumed.pods[0]), assumed.said]).toEqual(["BestEffort", expect.stringContaining("1.34")]);
  const stated = await read([{ ...empty, status: { qosClass: "Burstable" } }]);
  expect([qosClass(stated.pods[0]), stated.said]).toEqual(["Burstable", ""]);
  expect((await read([live("a", "n1", { qosClass: "Guaranteed" })])).said).toContain("a is treated as Guaranteed");
});

test("overhead and DRA claims are read", async () => {
  const nodeAllocatableResourceClaimStatuses = [
    {
      containers: ["a", "b"],
      mapping: [
        { name: "memory", quantity: "1001" },
        { name: "cpu", quantity: "4" },
      ],
      overhead: [{ name: "memory", perPod: "101", perContainer: "7" }],
    },
    { containers: ["b"], resources: { memory: "3" } },
  ];
  const claiming = pod("p", { overhead: { memory: "1Mi" }, containers: ["a", "b", "c"].map((name) => ({ name })) });
  const { pods } = await read([{ ...claiming, status: { nodeAllocatableResourceClaimStatuses } }]);
  expect(pods[0].overheadMemoryBytes).toBe(MiB);
  expect(pods[0].containers.map(({ draMemoryBytes }) => draMemoryBytes)).toEqual([557, 560, undefined]);
});

test("a pod keeps the ids that a kernel log has for it", async () => {
  const containerStatuses = [
    { name: "app", containerID: "containerd://new", lastState: { terminated: { containerID: "cri-o://old" } } },
  ];
  const file = temporaryFile("m.yaml", yamlOf([live("a", "n1", { containerStatuses }, { uid: "u", namespace: "x" })]));
  const diagnostics = new Diagnostics(() => {});
  const { pods } = podsOn(await readClusterState({ paths: [file] }, diagnostics), {}, diagnostics);
  const containerNamesById = new Map(Object.entries({ new: "app", old: "app" }));
  expect(pods[0].identity).toEqual({ name: "a", namespace: "x", uid: "u", nodeName: "n1", containerNamesById });
});

test.each([
  [[{ ...pod("a"), kind: "pod" }], "did you mean Pod?"],
  [[{ ...pod("a"), kind: undefined }], "kind: is missing"],
  [[object("Deployment", "a", { spec: { replica: 3, template } })], "did you mean replicas?"],
  [[object("Deployment", "a", { spec: { template, priorityClassName: "x" } })], "belongs under template.spec"],
  [[object("Deployment", "a", { spec: { replicas: 1e9, template } })], "at most 5000"],
  [[object("Service", "a")], "no running pod"],
  ["kind: Pod\nmetadata:\n  name: {{ .Release.Name }}\n", "render it first"],
  [`${"{ kind: List, items: [".repeat(5)}${"] }".repeat(5)}`, "nested too deeply"],
])("manifests with a mistake are refused (%#)", async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test.each([
  "POD NAME CPU(cores) MEMORY(bytes)\r\na app 1m 20Mi\r\nb app 0m 0Mi\r\nother app 1m 5Mi\r\n",
  "\u001b[1ma\u001b[0m   app   1m   20Mi\nb   app   0m   0Mi\n\n",
  "NAMESPACE POD NAME CPU(cores) MEMORY(bytes) SWAP(bytes)\nx a app 1m 20Mi 9Mi\nx b app 1m 1Mi 9Mi\n",
  "x a app 1m 20Mi\nx b app 1m 1Mi\n  ________  ________\n  2m 21Mi\n",
])("kubectl top gives the usage: %j", async (table) => {
  expect((await read(two, { usage: [temporaryFile("top", table)] })).usage).toEqual({ "a/app": 20, "b/app": 1 });
});

test("a line of kubectl top must be about exactly one container", async () => {
  const twins = [pod("a", {}, { namespace: "x" }), pod("a", {}, { namespace: "y" })];
  const withTable = (table) => read(twins, { usage: [temporaryFile("top", table)] });
  expect((await withTable("y a app 1m 20Mi\nz a app 1m 30Mi")).usage).toEqual({ "a.y/app": 20 });
  await expect(withTable("a app 1m 20Mi")).rejects.toThrow("may be a.x/app or a.y/app");
  await expect(withTable("b app 1m 20Mi")).rejects.toThrow("no line matches");
  await expect(withTable("NAME CPU(cores) MEMORY(bytes)\na 1m 20Mi")).rejects.toThrow("--containers");
});

const controller = (kind, name, replicas = 1, metadata = {}) =>
  object(
    kind,
    name,
    { spec: kind === "CronJob" ? { jobTemplate: { spec: { template } } } : { replicas, template } },
    metadata,
  );
const readWithTop = (objects, ...lines) => read(objects, { usage: [temporaryFile("top", lines.join("\n"))] });

test.each([
  ["Deployment", "web", "web-7c5ddbdf54-x2k9q"],
  ["DaemonSet", "web", "web-x2k9q"],
  ["ReplicaSet", "web", "web-x2k9q"],
  ["Job", "web", "web-3-x2k9q"],
  ["CronJob", "web", "web-29451360-x2k9q"],
  ["Deployment", "a".repeat(52), `${"a".repeat(52)}-7c5ddx2k9q`],
  ["Deployment", "a".repeat(63), `${"a".repeat(58)}x2k9q`],
])("kubectl top gives the usage of %s %s from its pod %s", async (kind, name, podName) => {
  const others = ["web-admin-7c5ddbdf54-x2k9q app 1m 90Mi", "web-proxy app 1m 90Mi", `${podName} injected 1m 90Mi`];
  const { usage, said } = await readWithTop([controller(kind, name)], `${podName} app 1m 20Mi`, ...others);
  expect(usage).toEqual({ [`${name}/app`]: 20 });
  expect(said).toContain("3 of 4 containers");
});

test("a controller with no namespace does not take its pods from two", async () => {
  const web = object("Deployment", "web", { spec: { replicas: 2, template } });
  const lines = ["prod web-7c5ddbdf54-x2k9q app 1m 400Mi", "staging web-6d5ddbdf54-x2k9z app 1m 900Mi"];
  await expect(readWithTop([web], ...lines)).rejects.toThrow(/\bprod\b.*\bstaging\b.*--namespace/);
});

test("each replica takes one pod of kubectl top, and a warning says if their numbers differ", async () => {
  const lines = ["db-0 app 1m 5Mi", "web-7c5ddbdf54-bbbbb app 1m 20Mi", "web-6d4cf56db6-ccccc app 1m 30Mi"];
  const withReplicas = (count) =>
    readWithTop([controller("Deployment", "web", count), controller("StatefulSet", "db")], ...lines);
  const both = { "db-0/app": 5, "web-0/app": 30, "web-1/app": 20 };
  expect(await withReplicas(2).then(({ usage, said }) => [usage, said])).toEqual([
    both,
    expect.not.stringContaining("warning"),
  ]);
  expect(await withReplicas(3)).toMatchObject({ usage: both, said: expect.stringContaining("get no usage") });
  expect(await withReplicas(1)).toMatchObject({
    usage: { "web/app": 30 },
    said: expect.stringMatching(/\b2\D+Deployment web\D+1\b/),
  });
});

test("a generated name must be that of exactly one controller", async () => {
  const twins = ["x", "y"].map((namespace) => controller("DaemonSet", "web", 1, { namespace }));
  expect((await readWithTop(twins, "y web-x2k9q app 1m 20Mi")).usage).toEqual({ "web.y/app": 20 });
  await expect(readWithTop(twins, "web-x2k9q app 1m 20Mi")).rejects.toThrow("DaemonSet x/web or DaemonSet y/web");
});

test("a controller's name gives usage to each replica that has none of its own", async () => {
  const web = object("Deployment", "web", { spec: { replicas: 2, template } });
  const { usage } = await read([web], { usage: ["web-1/app=9Mi", "web/app=5Mi"] });
  expect(usage).toEqual({ "web-0/app": 5, "web-1/app": 9 });
});

const withEnv = (value) =>
  `kind: Pod\nmetadata: { name: a }\nspec:\n  containers:\n  - name: app\n    args: [hunter2]\n    env:\n    - name: KEY\n      value: ${value}\n`;
test.each([
  ...["hunter2", "*hunter2", "|hunter2", "!hunter2!x y", '"\\Uhunter2x"', '"a" hunter2', "]hunter2"].map(withEnv),
  `${withEnv("hunter2")}    resources: { limits: { memory: 5MB } }`,
  `${withEnv("x")}---\nkind: Secret\nstringData: { key: hunter2 }`,
  '{ "kind": "Secret", "data": hunter2 "x" }',
  "hunter2",
])("no secret is kept or quoted (%#)", async (text) => {
  const asManifests = await read(text).catch((error) => error.message);
  const asUsage = await read(two, { usage: [temporaryFile("top", text)] }).catch((error) => error.message);
  expect(inspect([asManifests, asUsage], { depth: null })).not.toContain("hunter2");
});

test("a dump of 2,500 pods is read with its usage", async () => {
  const items = Array.from({ length: 2500 }, (_, index) => live("web", "n1", {}, { namespace: `n${index}` }));
  const table = items.map(({ metadata }) => `${metadata.namespace} web app 1m 20Mi`).join("\n");
  const { usage } = await read(JSON.stringify({ kind: "List", items }), { usage: [temporaryFile("top", table)] });
  expect(Object.keys(usage)).toHaveLength(2500);
});
