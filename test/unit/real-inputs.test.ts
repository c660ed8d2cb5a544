import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { predict } from "../../src/plan/prediction/prediction.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";

const livePod = (name, request, { owner, nodeName = "n1", namespace = "shop" } = {}) => ({
  kind: "Pod",
  metadata: { name, namespace, ownerReferences: owner && [{ kind: "ReplicaSet", name: owner }] },
  spec: { nodeName, containers: [{ ...container("app", request), env: [{ name: "NOTE", value: "x".repeat(300) }] }] },
  status: { phase: "Running" },
});
const listOf = (items) => ({ apiVersion: "v1", items, kind: "List" });
const fileOf = (content) =>
  temporaryFile("input", typeof content === "object" && !Buffer.isBuffer(content) ? JSON.stringify(content) : content);

async function read(content, { choices = [], usage = [], ...options } = {}) {
  const said = [];
  const manifests = options.manifests ?? [fileOf(content)];
  const [workload] = await loadWorkloads(choices, { nodeMemory: 64 * GiB, ...options, manifests, usage }, (line) =>
    said.push(line),
  );
  return {
    ...predict(workload, [legacy]),
    workload,
    said: said.join("\n"),
    names: workload.pods.map(({ name }) => name),
  };
}

describe("a dump", () => {
  const many = Array.from({ length: 1500 }, (_, index) =>
    livePod(`p${index}`, `${index + 1}Mi`, { nodeName: `n${index % 3}` }),
  );
  const json = JSON.stringify(listOf(many), null, 4);
  const yaml = stringify(listOf(many), { indentSeq: false, aliasDuplicateObjects: false }).replaceAll(
    "x".repeat(100),
    "x".repeat(130),
  );
  const logs =
    "==== START logs for container a of pod b/c ====\n{ not json\nkind: Pod==== END logs for container a of pod b/c ====\n";

  test.each([
    ["a YAML List", yaml],
    ["an indented one, with CRLF", stringify(listOf(many), { aliasDuplicateObjects: false }).replaceAll("\n", "\r\n")],
    [
      "one with an anchor",
      yaml.replace("phase: Running", "phase: &up Running").replaceAll("phase: Running", "phase: *up"),
    ],
    ["YAML documents", many.map((one) => stringify(one)).join("---\n")],
    ["one line of JSON", JSON.stringify(many)],
    [
      "a paste from a web page",
      `\`\`\`json\n$ kubectl get pods -o json\n${json.replaceAll(" ", "\u00a0")}\n${logs.replaceAll(" ", "\u00a0")}\`\`\`\n`,
    ],
    ["UTF-16", Buffer.from(`\ufeff${json}`, "utf16le")],
    [
      "cluster-info dump",
      `${JSON.stringify({ kind: "NodeList", items: [] })}\n${logs}${json}\n${logs}Cluster info dumped to standard output\n`,
    ],
  ])("too large to hold whole reads the same as %s", async (_, content) => {
    const [expected, { workload }] = [await read(json, { node: "n1" }), await read(content, { node: "n1" })];
    expect(content.length).toBeGreaterThan(MiB / 2);
    expect([workload.pods.length, workload.pods]).toEqual([500, expected.workload.pods]);
  });

  test.each([json.length - 9, 700])(
    "of JSON that is cut short after %d characters is named as that",
    async (length) => {
      await expect(read(json.slice(0, length))).rejects.toThrow(/^\S+ test,\S+: this JSON is cut short[^\n]*$/);
    },
  );

  test("of YAML names a cut, and the line of a mistake", async () => {
    await expect(read(yaml.slice(0, yaml.lastIndexOf("kind: List")))).rejects.toThrow("may be cut short");
    const broken = yaml.replace("name: p1200\n", "name: p1200: secret\n");
    const line = broken.split("\n").findIndex((one) => one.includes("secret")) + 1;
    await expect(read(broken)).rejects.toThrow(new RegExp(`:${line}: this is not valid YAML$`));
  });

  test("given twice has one cause, and gets one line", async () => {
    await expect(read("", { manifests: [fileOf(json), fileOf(json)], node: "n1" })).rejects.toThrow(
      /^[^\n]*already a Pod p1 \(and 499 more like it\)$/,
    );
  });

  test("with a bad Node still gives the others", async () => {
    const items = [
      { kind: "Node", metadata: { name: "n2" }, status: { capacity: { memory: "lots" } } },
      livePod("a", "1Gi"),
    ];
    expect((await read(listOf(items), { node: "n1" })).names).toEqual(["a"]);
    await expect(read(listOf(items), { node: "n2" })).rejects.toThrow("capacity.memory");
  });

  test("gives a mistyped name the nearest few, once", async () => {
    await expect(read(json, { node: "n1", usage: ["pod1201/app=1Gi,processes=2"] })).rejects.toThrow(
      /^[^\n]*the nearest are p1201\/app, \S+, \S+$/,
    );
  });

  test("is printed as the top of its kill order, within the terminal's width", async () => {
    const words = ["predict", "--manifests", fileOf(json), "--node", "n1", "--node-memory", "1Ti"];
    const linesOf = async (...more) =>
      (await oomlab([...words, ...more], { env: { COLUMNS: "70" } })).stdout.split("\n");
    const lines = await linesOf();
    expect([lines.length < 60, lines.filter(({ length }) => length > 70)]).toEqual([true, []]);
    expect(lines.join("\n")).toMatch(/namespace +container .* processes[\s\S]*\b8 of 500\b/);
    expect((await linesOf("--full")).filter((line) => line.startsWith("  shop "))).toHaveLength(1000);
  });
});

test("a folder gives the manifests below it", async () => {
  const folder = temporaryFolder();
  for (const name of ["team", ".git"]) mkdirSync(join(folder, name));
  for (const [path, name] of Object.entries({ "a.yaml": "a", "team/b.json": "b", ".git/c.yml": "c", "logs.txt": "d" }))
    writeFileSync(join(folder, path), JSON.stringify(livePod(name, "1Gi")));
  expect((await read("", { manifests: [folder] })).names).toEqual(["a", "b"]);
  await expect(read(livePod("a"), { usage: [folder] })).rejects.toThrow(/a\.yaml: .*memory usage/);
});

describe("an operator's", () => {
  const template = { spec: { containers: [{ name: "app", resources: { limits: { memory: "1Gi", cpu: 1 } } }] } };
  const custom = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: "web" }, spec });
  const rollout = (spec) => custom("argoproj.io/v1alpha1", "Rollout", { replicas: 2, ...spec });
  const referred = { ...custom("apps/v1", "Deployment", { replicas: 3, template }), metadata: { name: "base" } };
  const workerGroupSpecs = [
    { groupName: "gpu", replicas: 9, maxReplicas: 2, template },
    { groupName: "idle", template },
  ];

  test.each([
    ["Rollout", [rollout({ template })], ["web-0", "web-1"]],
    [
      "workloadRef",
      [rollout({ workloadRef: { kind: "Deployment", name: "base", scaleDown: "onsuccess" } }), referred],
      ["web-0", "web-1"],
    ],
    ["DeploymentConfig", [custom("apps.openshift.io/v1", "DeploymentConfig", { template })], ["web"]],
    [
      "RayCluster",
      [custom("ray.io/v1", "RayCluster", { headGroupSpec: { template }, workerGroupSpecs })],
      ["web-head", "web-gpu-worker-0", "web-gpu-worker-1"],
    ],
  ])("%s gives its pods", async (_, objects, names) => {
    expect((await read(objects)).names).toEqual(names);
  });

  test("pods count once where a dump has them too", async () => {
    const dumped = (name, more) => ({ ...livePod(name, "1Gi"), metadata: { name, ...more } });
    const objects = [
      custom("ray.io/v1", "RayCluster", { headGroupSpec: { template } }),
      dumped("ray", { ownerReferences: [{ kind: "RayCluster", name: "web" }] }),
      custom("serving.knative.dev/v1", "Service", { template }),
      dumped("knative", { labels: { "serving.knative.dev/service": "web" } }),
    ];
    expect((await read(objects)).names).toEqual(["ray", "knative"]);
  });

  test("Knative Service has the proxy that keeps it from being Guaranteed", async () => {
    const spec = { containers: [{ resources: template.spec.containers[0].resources }] };
    const { predictions } = await read([custom("serving.knative.dev/v1", "Service", { template: { spec } })]);
    expect(predictions[0].containers.map(({ id, qos }) => `${id} ${qos}`)).toEqual([
      "web/user-container Burstable",
      "web/queue-proxy Burstable",
    ]);
  });

  test.each([
    [custom("postgresql.cnpg.io/v1", "Cluster", { instances: 3 }), true],
    [custom("sparkoperator.k8s.io/v1beta2", "SparkApplication", { executor: { instances: 2 } }), true],
    [custom("monitoring.coreos.com/v1", "Prometheus", {}), true],
    [rollout({ workloadRef: { kind: "Deployment", name: "elsewhere" } }), true],
    [custom("cert-manager.io/v1", "Certificate", { dnsNames: ["web"] }), false],
    [custom("caching.internal.knative.dev/v1alpha1", "Image", { image: "web:1" }), false],
    [custom("example.com/v1", "Scan", { target: { image: "web:1" } }), false],
    [custom("example.com/v1", "ImageCache", { image: "web:1", nodeSelector: {} }), false],
    [custom("argoproj.io/v1alpha1", "WorkflowTemplate", { templates: [{ container: {} }] }), false],
    [custom("cluster.x-k8s.io/v1beta1", "MachineDeployment", { replicas: 3 }), false],
    [custom("example.com/v1", "Cache", { image: "web:1", resources: {} }), true],
  ])("other object gets a warning if it makes pods (%#)", async (object, makesPods) => {
    const { said } = await read([object, { kind: "Pod", ...pod("a", [container("app")]) }]);
    expect(new RegExp(`warning: .*${object.kind} web`).test(said)).toBe(makesPods);
  });
});

describe("an owner's name", () => {
  const dumpOf = (hash) => [
    ...["aaaaa", "bbbbb"].map((end) => livePod(`worker-${hash}-${end}`, "1Gi", { owner: `worker-${hash}` })),
    livePod(`boss-${hash}-ccccc`, "2Gi", { owner: `boss-${hash}` }),
  ];
  const verdictOf = async (hash, fields) => {
    const file = workloadFile({ usage: { "worker/app": "3Gi", "boss/app": "1Gi" }, ...fields });
    return (await read(dumpOf(hash), { choices: [file] })).predictions[0].verdict;
  };

  test.each([
    [{ survives: ["boss/app"] }, "held"],
    [{ survives: ["worker/app"] }, "violated"],
    [{ victim: ["worker.shop/app"] }, "held"],
    [{ order: ["worker/app", "worker/app", "boss/app"] }, "held"],
    [{ order: ["worker/app", "boss/app"] }, "violated"],
    [{ evicted: ["worker", "worker", "boss"] }, "held"],
    [{ evicted: ["boss"] }, "violated"],
  ])("in %j gives %s before and after a rollout", async (expectation, verdict) => {
    for (const hash of ["7c5ddbdf54", "66b6c48dd5"])
      expect(await verdictOf(hash, { expect: expectation })).toBe(verdict);
  });

  test("that two namespaces have stands for neither", async () => {
    const dump = [...dumpOf("7c5ddbdf54"), livePod("other", "1Gi", { owner: "boss-55555", namespace: "test" })];
    await expect(read(dump, { usage: ["boss/app=1Gi"] })).rejects.toThrow("boss.shop/app");
  });
});

describe("usage", () => {
  const pods = [livePod("calm", "1Gi"), livePod("busy", "1Gi")];
  const labels = (name, container = "app") => ({ namespace: "shop", pod: name, container });
  const sample = (metric, name, value, container) =>
    `container_${metric}{${Object.entries(labels(name, container)).map(([key, text]) => `${key}="${text}"`)}} ${value} 1700000000000\n`;
  const series = (metric, ...values) => ({
    metric: { __name__: metric, ...labels("calm") },
    values: values.map((value, time) => [time, String(value)]),
  });
  const answer = (...result) => ({ status: "success", data: { resultType: "matrix", result } });
  const podRef = { name: "calm", namespace: "shop" };
  const text = [
    ["rss", 100],
    ["mapped_file", 20],
    ["swap", 3],
    ["working_set_bytes", 500],
  ].map(([name, size]) => sample(`memory_${name}`, "calm", (size * MiB).toExponential()));

  test.each([
    [
      "Prometheus text",
      `# TYPE a gauge\n${text.join("")}${sample("memory_rss", "calm", 9e9, "")}`,
      123,
      500,
      "RSS plus mapped files and swap for the kernel",
    ],
    ["a range query", answer(series("container_memory_rss", MiB, 90 * MiB, 2 * MiB)), 90, 90, "working set is missing"],
    ["a query with no name", answer(series(undefined, 70 * MiB)), 70, 70, "does not name its metric"],
    [
      "/stats/summary",
      {
        node: { nodeName: "n1" },
        pods: [{ podRef, containers: [{ name: "app", memory: { rssBytes: 60 * MiB, workingSetBytes: 80 * MiB } }] }],
      },
      60,
      80,
      "RSS for the kernel",
    ],
    [
      "PodMetrics as YAML",
      stringify(listOf([{ metadata: podRef, containers: [{ name: "app", usage: { memory: "51200Ki" } }] }])),
      50,
      50,
      "RSS is missing",
    ],
  ])("comes from %s", async (_, content, kernelMib, evictionMib, saying) => {
    const { workload, said } = await read(pods, { usage: [fileOf(content)] });
    const {
      processes: [{ bytes }],
      workingSetBytes = bytes,
    } = workload.usage.get("calm/app");
    expect([bytes / MiB, workingSetBytes / MiB, said]).toEqual([
      kernelMib,
      evictionMib,
      expect.stringContaining(saying),
    ]);
  });

  test("is RSS for the kernel and the working set for the kubelet", async () => {
    const sizes = [
      ["rss", "calm", 100],
      ["working_set_bytes", "calm", 5000],
      ["rss", "busy", 2000],
      ["working_set_bytes", "busy", 2100],
    ];
    const file = fileOf(sizes.map(([metric, name, size]) => sample(`memory_${metric}`, name, size * MiB)).join(""));
    const { predictions, evictionOrder } = await read(pods, { usage: [file], processes: 1 });
    expect([predictions[0].victims, evictionOrder[0]]).toEqual([["busy/app"], "calm"]);
  });

  test.each([
    [1, [], "held"],
    [2, [], "held"],
    [8, [], "inconclusive"],
    [8, ["busy/app=processes=8"], "violated"],
  ])("with %d counted processes and %j gives %s", async (count, typed, verdict) => {
    const lines = [
      sample("memory_rss", "calm", 900 * MiB),
      sample("processes", "calm", 1),
      sample("memory_rss", "busy", 4 * GiB),
      sample("processes", "busy", count),
    ];
    const [prediction] = (await read(pods, { usage: [fileOf(lines.join("")), ...typed] })).predictions;
    expect([prediction.verdict, prediction.flips.map(({ assumption }) => assumption)]).toEqual([
      verdict,
      verdict === "inconclusive" ? ["split"] : [],
    ]);
  });

  test.each([
    [sample("memory_usage_bytes", "calm", GiB), "no sample of container_memory_rss"],
    [sample("memory_rss", "calm", GiB).slice(0, 50), "not a whole sample"],
    [answer(series(undefined, 12)), "too small to be bytes"],
    [listOf(pods), "not the memory usage"],
  ])("that is unfit gets one line (%#)", async (content, message) => {
    await expect(read(pods, { usage: [fileOf(content)] })).rejects.toThrow(new RegExp(`^[^\\n]*${message}[^\\n]*$`));
  });
});
