import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { podsOn } from "../../src/manifests/node-pods.ts";
import { placePods } from "../../src/manifests/place-pods.ts";
import { GiB } from "../../src/util/quantity.ts";
import { temporaryFolder } from "../support/cli.ts";
import { asYaml, dumpedPod, listOf, readInput, readItems, readText, renderedDb } from "../support/cluster-state.ts";
import { container } from "../support/workloads.ts";

const nodeOf = (name, metadata = {}, nodeInfo = {}) => ({
  kind: "Node",
  metadata: { name, uid: `uid-${name}`, ...metadata },
  status: { capacity: { memory: "8Gi" }, nodeInfo },
});
const NODE = nodeOf("n1");
const POD = dumpedPod("db-0");
const withoutKind = ({ kind, ...rest }) => rest;

function readFolder(files) {
  const folder = temporaryFolder();
  for (const [name, content] of Object.entries(files)) {
    const write = name.endsWith(".json") ? JSON.stringify : asYaml;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : write(content));
  }
  return readInput({ paths: [folder] });
}

/** The names of the pods on each node. */
function placed({ state, diagnostics, mistakes }) {
  expect(mistakes).toEqual([]);
  const names = [...placePods(state, diagnostics)].map(([node, own]) => [node, own.map(({ pod }) => pod.name)]);
  return Object.fromEntries(names);
}

const GATHER = {
  "cluster-scoped-resources/core/nodes/n1.yaml": NODE,
  "namespaces/shop/core/pods.yaml": listOf([POD]),
  "namespaces/shop/pods/db-0/db-0.yaml": POD,
};
const TROUBLESHOOT = { "cluster-resources/nodes.json": [NODE], "cluster-resources/pods/shop.json": [withoutKind(POD)] };

describe("a folder", () => {
  const summary = { node: { nodeName: "n1" }, pods: [{ podRef: { name: "db-0" }, containers: [] }] };
  test.each([
    [
      "must-gather",
      {
        ...GATHER,
        "etcd_info/members.json": "",
        "namespaces/shop/core/events.yaml": "items:\n- involvedObject:\n    kind: Pod\n  message: 'cut",
        "namespaces/shop/pods/db-0/notes.json": "not JSON",
      },
    ],
    [
      "troubleshoot.sh",
      {
        ...TROUBLESHOOT,
        "cluster-resources/pods/empty.json": "null",
        "cluster-resources/pods-errors.json": [],
        "cluster-resources/ingress-errors.json": { error: "forbidden" },
        "cluster-resources/disks.yaml": "- kind: Disk\n  owner: { kind: Node }\n  address: ***HIDDEN***",
        "node-metrics/n1.json": summary,
      },
    ],
    [
      "Insights",
      {
        "config/node/n1.json": withoutKind(NODE),
        "config/pod/shop/db-0.json": withoutKind(POD),
        "config/proxy.json": { metadata: { name: "cluster" }, spec: {} },
        "config/app.yaml/mode.json": "shared",
      },
    ],
    [
      "Rancher",
      {
        "yamls/cluster/v1/nodes.yaml": listOf([NODE]),
        "yamls/namespaced/shop/v1/pods.yaml": listOf([POD], { metadata: { continue: "null" } }),
        "nodes/n1/configs/boot.yaml": "",
      },
    ],
    ["a script", { "all.json": listOf([NODE, POD]), "summary.json": summary, "namespaces.json": ["shop"] }],
  ])("from %s gives its Node and its Pod once", async (_, files) => {
    const read = await readFolder(files);
    expect([placed(read), read.state.nodes.get("n1").size.bytes]).toEqual([{ n1: ["db-0"] }, 8 * GiB]);
  });

  const other = dumpedPod("web");
  test.each([
    ["namespaces/web/core/pods.yaml", ""],
    ["namespaces/web/core/pods.yaml", asYaml({ apiVersion: "v1", items: [other] })],
    ["namespaces/web/pods/web/web.yaml", "apiVersion: v1\n"],
    ["cluster-resources/pods/web.json", '{"ki'],
    ["cluster-resources/pods/web.json", { message: "timed out" }],
    ["cluster-resources/pods-errors.json", { web: "forbidden" }],
    ["cluster-resources/nodes-errors.json", ["forbidden"]],
    ["extra/more.json", JSON.stringify(withoutKind(other)).slice(0, -9)],
    ["extra/more.json", '{"kind": "List", "items": [{"kind": "Node", "meta'],
    ["extra/more.json", { result: { pods: [other] } }],
  ])("is refused if %s may have lost Pods or Nodes (%#)", async (name, content) => {
    const { mistakes, state } = await readFolder({ ...GATHER, ...TROUBLESHOOT, [name]: content });
    expect([mistakes, state.isWhole]).toEqual([[expect.stringContaining(name)], false]);
  });

  test.each([
    ["beside a bundle", { "dump/cluster-resources/nodes.json": [NODE] }],
    ["in a repository with a bundle's layout", { "cluster-resources/nodes.json": nodeOf("n1", { uid: null }) }],
  ])("refuses an empty file %s", async (_, files) => {
    expect((await readFolder({ ...files, "web.yaml": "" })).mistakes).toEqual([expect.stringContaining("web.yaml")]);
  });

  test("of many files gives the same pods", async () => {
    const names = Array.from({ length: 201 }, (_, index) => `p${100 + index}`);
    const files = Object.fromEntries(names.map((name) => [`${name}.yaml`, dumpedPod(name)]));
    expect(placed(await readFolder(files))).toEqual({ n1: names });
  });
});

describe("a Pod in two files", () => {
  const copy = (metadata, spec, status) => dumpedPod("db-0", { metadata, spec, status });
  const larger = { containers: [container("app", "2Gi")] };
  const created = (day, uid) => ({ uid, creationTimestamp: `2026-03-0${day}T00:00:00Z` });
  const restarted = (restartCount) => ({ containerStatuses: [{ name: "app", restartCount }] });
  test.each([
    ["version", copy({ resourceVersion: "99" }), copy({ resourceVersion: "100" }, larger)],
    ["phase", copy({}, { nodeName: undefined }, { phase: "Pending" }), copy()],
    ["restarts", copy({}, {}, restarted(1)), copy({}, {}, restarted(2))],
    ["creation", copy(created(1, "old")), copy(created(2, "new"), { nodeName: "n2" })],
  ])("counts as the later one by its %s, in either order", async (_, earlier, later) => {
    for (const [first, second] of [
      [earlier, later],
      [later, earlier],
    ]) {
      const files = {
        "namespaces/shop/core/pods.yaml": listOf([first]),
        "namespaces/shop/pods/db-0/db-0.yaml": second,
      };
      const { state } = await readFolder(files);
      expect(state.sources.map(({ field }) => field.value)).toEqual([later]);
    }
  });

  test.each([
    ["an edited copy", copy(), copy({}, larger)],
    ["another uid of unknown age", copy(), copy({ uid: "other" })],
    ["a namesake that may be in another cluster", copy(created(1, "a")), copy(created(2, "b"), { nodeName: "n2" })],
    ["another name with the same uid", copy(), copy({ name: "db-1" })],
  ])("is not merged with %s", async (_, first, second) => {
    expect((await readFolder({ "a.json": first, "b.json": second })).state.sources).toHaveLength(2);
  });
});

describe("objects with no kind", () => {
  const objects = [NODE, POD].map(withoutKind);
  test.each([
    ["a JSON list", JSON.stringify({ items: objects })],
    ["a YAML list", asYaml({ items: objects, metadata: {} })],
    ["null kinds", JSON.stringify(objects.map((one) => ({ ...one, kind: null, apiVersion: null })))],
    ["empty kinds", JSON.stringify(listOf(objects.map((one) => ({ ...one, kind: "" }))))],
  ])("are read from %s", async (_, text) => {
    const read = await readText(text);
    expect([placed(read), read.state.nodes.size]).toEqual([{ n1: ["db-0"] }, 1]);
  });

  test.each([
    ["Deployment", { progressDeadlineSeconds: 600 }],
    ["StatefulSet", { podManagementPolicy: "Parallel" }],
    ["Job", { backoffLimit: 0 }],
    ["ReplicaSet", {}],
  ])("may be a %s", async (kind, fields) => {
    const spec = { replicas: 1, selector: { matchLabels: {} }, template: { spec: POD.spec }, ...fields };
    const { state } = await readItems([{ metadata: { name: "db", uid: "1" }, spec }]);
    expect(state.sources.map((source) => source.kind)).toEqual([kind]);
  });

  const snakeCase = { metadata: POD.metadata, spec: { containers: POD.spec.containers, node_name: "n1" } };
  test.each([
    ["to_dict()", JSON.stringify({ ...snakeCase, kind: null, status: POD.status })],
    ["to_dict()", JSON.stringify({ api_version: "v1", kind: "PodList", metadata: {}, items: [snakeCase] })],
    ["one page", JSON.stringify({ items: objects, metadata: { _continue: "next" } })],
    ["kind: is missing", asYaml({ metadata: POD.metadata, spec: { affinity: {} } })],
  ])("are refused for their cause: %s", async (cause, text) => {
    expect((await readText(text)).mistakes).toEqual([expect.stringContaining(cause)]);
  });
});

describe("a hook", () => {
  const [HELM, ARGO] = ["helm.sh/hook", "argocd.argoproj.io/hook"];
  const job = (annotations, more) => ({
    kind: "Job",
    metadata: { name: "tidy", namespace: "shop", annotations, ...more },
    spec: { template: { spec: { containers: [container("app")] } } },
  });
  test.each([
    [{ [HELM]: "post-delete" }, false],
    [{ [HELM]: "pre-delete, Post-Rollback,test" }, false],
    [{ [ARGO]: "SyncFail,PostDelete" }, false],
    [{ [HELM]: "pre-delete", [ARGO]: "Skip" }, false],
    [{ [HELM]: "post-install" }, true],
    [{ [HELM]: "pre-rollback,pre-upgrade" }, true],
    [{ [HELM]: "pre-delete", [ARGO]: "PreSync" }, true],
  ])("%j runs: %s", async (annotations, runs) => {
    expect(placed(await readItems([NODE, job(annotations)]))).toEqual({ n1: runs ? ["tidy"] : [] });
  });

  test("runs if a dump shows it, also beside the rendered chart", async () => {
    const annotations = { [HELM]: "pre-delete" };
    const pod = dumpedPod("tidy-x", { metadata: { annotations, ownerReferences: [{ kind: "Job", name: "tidy" }] } });
    expect(placed(await readItems([pod, job(annotations)]))).toEqual({ n1: ["tidy-x"] });
    expect(placed(await readItems([NODE, job(annotations, { uid: "1" })]))).toEqual({ n1: ["tidy"] });
  });
});

describe("Windows", () => {
  const OS = "kubernetes.io/os";
  const requiring = (...terms) => ({
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: terms.map(([operator, ...values]) => ({
            matchExpressions: [{ key: OS, operator, values }],
          })),
        },
      },
    },
  });
  const securityContext = { windowsOptions: { hostProcess: true } };
  const runtime = {
    kind: "RuntimeClass",
    metadata: { name: "win" },
    scheduling: { nodeSelector: { [OS]: "windows" } },
  };
  const onN2 = (name, spec, status) => dumpedPod(name, { spec: { nodeName: "n2", ...spec }, status });
  const WINDOWS = { os: { name: "windows" } };

  test.each([
    WINDOWS,
    { nodeSelector: { "beta.kubernetes.io/os": "windows" } },
    { nodeSelector: { "node.kubernetes.io/windows-build": "10.0.20348" } },
    requiring(["In", "windows"], ["NotIn", "linux"]),
    { securityContext },
    { containers: [{ name: "app", securityContext }] },
    { runtimeClassName: "win" },
  ])("is told by %j, in a template and for a whole node", async (spec) => {
    const template = { kind: "Pod", metadata: { name: "new" }, spec: { containers: [container("app")], ...spec } };
    const read = await readItems([runtime, POD, template, onN2("iis", spec), onN2("plain")]);
    expect(placed(read)).toEqual({ n1: ["db-0"] });
    expect(podsOn(read.state, {}, read.diagnostics).containerIds).toEqual(["db-0/app"]);
  });

  test.each([
    ["either system will do", [onN2("a", requiring(["In", "windows", "linux"]))]],
    ["one term allows Linux", [onN2("a", requiring(["In", "windows"], ["In", "linux"]))]],
    ["its Node says Linux", [nodeOf("n2", {}, { operatingSystem: "linux" }), onN2("a", { securityContext })]],
    ["the Pod for Windows failed", [onN2("a"), onN2("b", WINDOWS, { phase: "Failed" })]],
  ])("is not assumed if %s", async (_, items) => {
    expect(placed(await readItems(items))).toEqual({ n2: ["a"] });
  });

  test("is still known when a template is laid over the node's only Pod for it", async () => {
    const plain = dumpedPod("plain", { metadata: { ownerReferences: [] }, spec: { nodeName: "n2" } });
    const template = renderedDb({ ...WINDOWS, containers: [container("app")] });
    expect(placed(await readItems([NODE, onN2("db-0", WINDOWS), plain, template]))).toEqual({ n1: [] });
  });

  test("cannot be chosen with --node", async () => {
    const { state, diagnostics } = await readItems([nodeOf("n2", {}, { operatingSystem: "windows" }), onN2("a")]);
    expect(() => podsOn(state, { node: "n2" }, diagnostics)).toThrow("Windows");
  });
});
