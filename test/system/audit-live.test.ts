import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseAllDocuments } from "yaml";
import { Cleanup } from "../../src/host/cleanup.ts";
import { LOOPBACK } from "../../src/host/ports.ts";
import { runProgram } from "../../src/host/programs.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { waitFor } from "../../src/host/wait.ts";
import { collect } from "../../src/index.ts";
import { identifyCgroup } from "../../src/kernel/cgroup-path.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { AUDIT_ROLE, KUBELETS_ROLE } from "../../src/live/api-server.ts";
import { COLLECTOR_ROLE } from "../../src/live/collector-logs.ts";
import { COLLECTOR_MANIFEST } from "../../src/manifests/usage/collect-script.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { BUSYBOX_IMAGE } from "../support/busybox-image.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { deployment, renderedFile } from "../support/clusters.ts";
import { findKubectl } from "../support/kubectl.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";
import { makeObservedApiServer } from "../support/observed-api-server.ts";
import { startPrometheus } from "../support/prometheus.ts";
import { makeServiceAccount } from "../support/service-account.ts";
import { container } from "../support/workloads.ts";

vi.mock("../../src/provider/vm/oci-image.ts", async (original) => ({
  imageArchive: (await import("../support/busybox-image.ts")).alsoWithBusybox((await original()).imageArchive),
}));

const NAMESPACE = "oomlab";
const FINDINGS = ["oomlab/scheduler/proxy", "oomlab/scheduler/app"];
let auditLog: string;
const live = useLiveNode(async (cleanup) => {
  const observed = await makeObservedApiServer(await makeScratch(tmpdir(), cleanup), cleanup);
  auditLog = observed.auditLog;
  // With a threshold, the kubelet keeps its statistics fresh.
  const node = { nodeMemoryBytes: 64 * GiB, groupKill: true, evictionThresholdBytes: 1 };
  return (await openProvider("vm", observed)).start([{ node, footprintBytes: GiB, pods: [] }], quietContext);
});

async function kubectl(...words) {
  const kubeconfig = temporaryFile("admin", live.connection.node.kubeConfig.exportConfig());
  const program = await findKubectl();
  return runProgram([program, "--kubeconfig", kubeconfig, "--cache-dir", temporaryFolder(), ...words], quietContext);
}

const held = (mebibytes) => `held-${mebibytes}:${mebibytes * MiB}:0`;

function podSpecs() {
  const { name: nodeName, stressImage: image } = live.connection.node;
  const stress = (name, request, limit, ...args) =>
    container(name, request, limit, { image, command: ["/stress"], args, env: [{ name: "KEY", value: "hunter2" }] });
  const spec = { nodeName, hostNetwork: true, dnsPolicy: "Default", automountServiceAccountToken: false };
  return {
    scheduler: {
      ...spec,
      initContainers: [
        stress("setup", "16Mi", undefined, "done"),
        { ...stress("proxy", "60Mi", "60Mi", "hold", held(50)), restartPolicy: "Always" },
      ],
      containers: [stress("app", "120Mi", "120Mi", "hold", held(30))],
    },
    worker: { ...spec, containers: [stress("app", "64Mi", undefined, "hold", ...Array(4).fill(held(10)))] },
  };
}

async function startPods() {
  const { api, helper, signal } = live.connection;
  for (const [name, spec] of Object.entries(podSpecs())) {
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: `${name}-5c7b9d6f48`, uid: name }];
    await api.createPod({ metadata: { name: `${name}-5c7b9d6f48-k2x8p`, ownerReferences }, spec });
  }
  const started = await waitFor("the processes", { seconds: 180, signal }, async () => {
    const processes = (await helper.listProcesses()).filter(({ name }) => name.startsWith("held-"));
    return processes.length === 6 && processes;
  });
  for (const { pid, name } of started) await helper.grow(pid, Number(name.slice("held-".length)) * MiB);
}

/** These name the input, or follow the memory outside pods, which differs between any two readings. */
const VARYING = [
  ...["source", "location", "usageSources", "runawayLimitBytes", "safeUpToBytes"],
  ...["systemBytes", "systemBytesIsLowerBound", "runsOutFirst", "reservations"],
];

/** Exit code and result. */
async function auditWith(...words) {
  const { code, stdout, stderr } = await oomlab(["audit", "--json", ...words]);
  expect(stdout + stderr).not.toContain("hunter2");
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout, (key, value) => (VARYING.includes(key) ? undefined : value)) };
}

let dump: string;
let metrics: string;
const dumpOptions = () => [
  "--manifests",
  temporaryFile("dump.json", dump),
  "--usage",
  temporaryFile("usage.prom", metrics),
];

test("a live audit equals that of a dump under each role, and only reads", async () => {
  const { node, api, signal } = live.connection;
  await startPods();
  // The kubelet's figures lag by up to 20 s.
  const ofDump = await waitFor("the kubelet's figures", { seconds: 120, signal }, async () => {
    dump = await kubectl("get", "nodes,pods", "--all-namespaces", "--show-managed-fields", "--output=json");
    metrics = await kubectl("get", "--raw", `/api/v1/nodes/${node.name}/proxy/metrics/cadvisor`);
    const result = await auditWith(...dumpOptions());
    const [{ containers, usedBytes }] = result.nodes;
    return containers.length === 4 && usedBytes > 115 * MiB && containers.every(({ processes }) => processes) && result;
  });
  expect([ofDump.code, ...ofDump.findings.map(({ ownerContainer }) => ownerContainer).sort()]).toEqual([
    1,
    ...FINDINGS.toSorted(),
  ]);

  const cleanup = new Cleanup();
  onTestFinished(() => cleanup[Symbol.asyncDispose]());
  const { certData, keyData } = node.kubeConfig.getCurrentUser();
  const pems = { "client.crt": certData, "client.key": keyData, "ca.crt": node.kubeConfig.getCurrentCluster().caData };
  const { Port } = (await api.readNode(node.name)).status.daemonEndpoints.kubeletEndpoint;
  const scrape = {
    job_name: "kubelet",
    scheme: "https",
    metrics_path: "/metrics/cadvisor",
    scrape_interval: "3s",
    honor_timestamps: false,
    tls_config: { cert_file: "client.crt", key_file: "client.key", ca_file: "ca.crt" },
    static_configs: [{ targets: [`${LOOPBACK}:${Port}`] }],
  };
  const files = Object.fromEntries(Object.entries(pems).map(([name, data]) => [name, Buffer.from(data, "base64")]));
  const { url } = await startPrometheus([scrape], cleanup, { files });

  const [least, withKubelets] = [
    await makeServiceAccount(node.kubeConfig, AUDIT_ROLE),
    await makeServiceAccount(node.kubeConfig, KUBELETS_ROLE),
  ];
  expect(await auditWith("--kubeconfig", withKubelets.kubeconfig)).toEqual(ofDump);
  expect(await auditWith("--kubeconfig", least.kubeconfig, "--prometheus", url, "--window", "1m")).toEqual({
    ...ofDump,
    assumptions: [expect.stringContaining("at its peak"), ...ofDump.assumptions],
  });
  expect(await auditWith("--kubeconfig", least.kubeconfig)).toMatchObject({ code: 3, findings: [] });

  const requests = readFileSync(auditLog, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ user }) => [least.username, withKubelets.username].includes(user.username))
    .map(({ verb, objectRef: { resource, subresource } }) => [verb, resource, subresource].join(" ").trim());
  expect(new Set(requests)).toEqual(new Set(["list nodes", "list pods", "get nodes proxy"]));
});

test("kubectl and kustomize apply the patches alike, and the findings are then gone", async () => {
  // kubectl splits a path at its commas.
  await using cleanup = new Cleanup();
  const directory = await makeScratch(tmpdir(), cleanup);
  const { patches } = await auditWith(...dumpOptions(), "--write-patches", join(directory, "patches"));
  const { spec, ...rest } = deployment("scheduler", [], { namespace: NAMESPACE });
  const labels = { app: "scheduler" };
  const manifest = renderedFile({
    ...rest,
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpecs().scheduler } },
  });
  writeFileSync(join(directory, "scheduler.yaml"), readFileSync(manifest));
  await kubectl("create", "--filename", join(directory, "scheduler.yaml"));
  expect(patches).toHaveLength(1);
  const patched = JSON.parse(
    await kubectl("patch", "-f", patches[0].file, "--patch-file", patches[0].file, "--output=json"),
  );

  // A base often leaves its namespace to the overlay.
  writeFileSync(join(directory, "base.yaml"), readFileSync(manifest, "utf8").replace(/ *namespace: .*\n/, ""));
  writeFileSync(
    join(directory, "kustomization.yaml"),
    "namespace: oomlab\nresources: [base.yaml]\ncomponents: [patches]\n",
  );
  const built = await runProgram([await findKubectl(), "kustomize", directory], quietContext);
  const containersOf = ({ spec: { template } }) =>
    [...template.spec.initContainers, ...template.spec.containers].map(({ name, image, resources }) => ({
      name,
      image,
      resources,
    }));
  expect(containersOf(parseAllDocuments(built)[0].toJS())).toEqual(containersOf(patched));
  expect(containersOf(patched).map(({ name }) => name)).toEqual(["setup", "proxy", "app"]);

  expect((await auditWith(...dumpOptions(), "--manifests", manifest)).findings).toHaveLength(2);
  expect(await auditWith(...dumpOptions(), "--manifests", temporaryFile("built.yaml", built))).toMatchObject({
    code: 0,
    findings: [],
  });
});

test("the collector's table lets a live audit judge every container, and name the kernel's first victim", async () => {
  const { node, api, helper, signal } = live.connection;
  await kubectl(
    "delete",
    "pods",
    "--namespace",
    NAMESPACE,
    "--grace-period=1",
    ...Object.keys(podSpecs()).map((name) => `${name}-5c7b9d6f48-k2x8p`),
  );
  const hold16Mi = "x=0123456789abcdef; for i in 1 2 3 4 5 6 7 8 9 10; do x=$x$x$x$x; done";
  const stay = "echo ready >/proc/self/comm; sleep 9999; :";
  // By requests and container sizes alone, the last of these pods would be the last to die.
  const scripts = {
    wrapped: ["200Mi", `(${hold16Mi}; y=$x; ${stay}); :`],
    forked: ["200Mi", `${hold16Mi}; for i in 1 2 3 4 5 6; do (${stay}) & done; wait`],
    volunteer: ["8Gi", `(echo 1000 >/proc/self/oom_score_adj; ${stay}) & wait`],
  };
  const placement = {
    nodeName: node.name,
    hostNetwork: true,
    dnsPolicy: "Default",
    automountServiceAccountToken: false,
  };
  for (const [name, [request, script]] of Object.entries(scripts)) {
    const containers = [container("app", request, undefined, { image: BUSYBOX_IMAGE, command: ["sh", "-c", script] })];
    await api.createPod({ metadata: { name, labels: { judged: "yes" } }, spec: { ...placement, containers } });
  }
  await waitFor("the processes", { seconds: 180, signal }, async () => {
    return (await helper.listProcesses()).filter(({ name }) => name.startsWith("ready")).length === 8;
  });
  const { metadata, spec } = parseAllDocuments(readFileSync(COLLECTOR_MANIFEST, "utf8"))[1].toJS().spec.template;
  await api.createPod({ metadata: { ...metadata, name: "collector" }, spec: { ...spec, ...placement } });
  await waitFor("the collector's table", { seconds: 180, signal }, async () =>
    (await kubectl("logs", "--namespace", NAMESPACE, "collector").catch(() => "")).includes("oomlab-table end"),
  );

  const { username, kubeconfig } = await makeServiceAccount(node.kubeConfig, AUDIT_ROLE);
  const auditAll = () => auditWith("--kubeconfig", kubeconfig, "--protect", "!absent");
  expect((await auditAll()).unjudged).not.toEqual([]);
  await kubectl("apply", "--filename", COLLECTOR_MANIFEST, "--filename", COLLECTOR_ROLE);
  await kubectl(
    "create",
    "rolebinding",
    "tables",
    "--namespace=oomlab",
    "--role=oomlab-audit-tables",
    `--user=${username}`,
  );
  const result = await auditAll();
  const [{ containers, predictions, oomScores }] = result.nodes;
  expect(result.unjudged).toEqual([]);
  expect([result.protected.length, containers.filter(({ usageBytes }) => usageBytes).length]).toEqual([5, 5]);
  expect(oomScores).toEqual({ compared: expect.toSatisfy((count) => count > 20), differing: 0 });
  const forked = containers.find(({ id }) => id === "oomlab/forked/app");
  expect(forked.usageBytes).toBeLessThan(7 * 16 * MiB);

  // The command of the docs.
  const { script } = await collect();
  const options = ["--namespace=oomlab", `--image=${BUSYBOX_IMAGE}`, "--profile=general", "--attach", "--quiet"];
  await kubectl("create", "serviceaccount", "default", "--namespace=oomlab").catch(() => {});
  const table = await kubectl("debug", `node/${node.name}`, ...options, "--", "sh", "-c", `sleep 5; ${script}`);
  const debugged = await auditWith("--kubeconfig", kubeconfig, "--usage", temporaryFile("table.txt", table));
  expect(debugged.nodes[0].predictions[0].killOrder[0]).toBe(predictions[0].killOrder[0]);

  await helper.readKernelLog();
  expect(await helper.squeeze({ capBytes: node.realMemoryBytes, sparedBytes: 0, seconds: 120 })).toBe("kill");
  const { podUid } = identifyCgroup(parseKernelLog(await helper.readKernelLog())[0].victimCgroup);
  const killed = (await api.listPods("judged")).find((pod) => pod.metadata.uid === podUid).metadata.name;
  expect([killed, predictions[0].killOrder[0]]).toEqual(["volunteer", "oomlab/volunteer/app"]);

  const verbs = readFileSync(auditLog, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .flatMap(({ user, verb }) => (user.username === username ? verb : []));
  expect(new Set(verbs)).toEqual(new Set(["list", "get"]));
});
