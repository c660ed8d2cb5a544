import { sign } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ensureBuilt } from "../../src/host/cache.ts";
import { Cleanup } from "../../src/host/cleanup.ts";
import { findFreePort, LOOPBACK } from "../../src/host/ports.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { waitFor } from "../../src/host/wait.ts";
import { AUDIT_ROLE, KUBELETS_ROLE } from "../../src/live/api-server.ts";
import { queryPrometheus } from "../../src/live/prometheus.ts";
import { readLiveCluster } from "../../src/live/read-cluster.ts";
import { cPrograms } from "../../src/provider/guest/c-programs.ts";
import { startControlPlane } from "../../src/provider/vm/control-plane.ts";
import { kubeconfigText } from "../../src/provider/vm/credentials.ts";
import { kubernetesPrograms } from "../../src/provider/vm/kubernetes-programs.ts";
import { InputError } from "../../src/util/errors.ts";
import { cadvisorText, recordingContext, serve } from "../support/http-server.ts";
import { quietContext } from "../support/live-node.ts";
import { credentials, nodeObject, podObject } from "../support/mock-cluster.ts";
import { startPrometheus } from "../support/prometheus.ts";
import { makeServiceAccount, writeTokenKubeconfig } from "../support/service-account.ts";

const cleanup = new Cleanup();
const atEnd = (stop) => cleanup.defer(stop);
afterAll(() => cleanup[Symbol.asyncDispose]());

describe("a real API server", () => {
  const POD_COUNT = 520;
  const admin = new KubeConfig();

  async function read(kubeconfig, options = {}) {
    const context = recordingContext();
    const result = await readLiveCluster({ kubeconfig, withTables: true, withMetrics: true, ...options }, context);
    return { ...result, said: context.lines.join("\n") };
  }

  beforeAll(async () => {
    const programs = await ensureBuilt(kubernetesPrograms(), quietContext);
    const folders = {
      directory: await makeScratch(tmpdir(), cleanup),
      cPrograms: await ensureBuilt(cPrograms, quietContext),
    };
    const port = await findFreePort();
    const [etcd, apiServer] = [join(programs, "etcd"), join(programs, "kube-apiserver")];
    const daemons = await startControlPlane({ folders, etcd, apiServer, featureGates: {}, credentials, port }, cleanup);
    admin.loadFromString(kubeconfigText(`https://${LOOPBACK}:${port}`, credentials.authority, credentials.admin));
    const core = admin.makeApiClient(CoreV1Api);
    const deadline = { seconds: 120, signal: AbortSignal.any(daemons.map(({ signal }) => signal)) };
    await waitFor("the API server", deadline, () => core.readNamespace({ name: "default" }).catch(() => false));

    const status = {
      addresses: [{ type: "Hostname", address: LOOPBACK }],
      daemonEndpoints: { kubeletEndpoint: { Port: await findFreePort() } },
    };
    for (const name of ["small", "large"]) await core.createNode({ body: { ...nodeObject(name), status } });
    await core.createNamespace({ body: { metadata: { name: "shop" } } });
    const waiting = Array.from({ length: POD_COUNT }, (_, index) =>
      podObject(`web-${index}`, index ? "large" : "small"),
    );
    while (waiting.length > 0)
      await Promise.all(waiting.splice(0, 20).map((body) => core.createNamespacedPod({ namespace: "shop", body })));
  });

  test("the smallest role lists every page, and reaches no kubelet", async () => {
    const { objects, usage, said } = await read((await makeServiceAccount(admin, AUDIT_ROLE)).kubeconfig);
    expect(new Set(objects.map(({ field }) => field.place)).size).toBe(POD_COUNT + 2);
    expect(JSON.stringify(objects)).not.toMatch(/hunter2|fieldsV1/);
    expect(said).toContain("pods, 500 so far");
    expect(said).toContain("Access to the kubelets is denied");
    // A role without the right to it would get a denial instead.
    expect(said).toContain("context audit has no metrics API");
    expect(usage).toEqual([]);
  });

  test("the second role may use nodes/proxy, and --node narrows both lists", async () => {
    const { kubeconfig } = await makeServiceAccount(admin, KUBELETS_ROLE);
    const { objects, usage, said } = await read(kubeconfig, { node: "small" });
    expect(objects.map(({ field }) => field.place)).toEqual([
      "context audit: Node small",
      "context audit: Pod shop/web-0",
    ]);
    // Past RBAC, the API server refuses to proxy to a node on loopback.
    expect(said).toMatch(/kubelet small got HTTP 400 Bad Request \(address not allowed\)/);
    expect(said).toContain("context audit has no metrics API");
    expect(usage).toEqual([]);
    await expect(read(kubeconfig, { node: "absent" })).rejects.toThrow("it has no node absent");
  });

  test("an account with no role is told which it needs", async () => {
    const error = await read((await makeServiceAccount(admin)).kubeconfig).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/cannot list resource "nodes".*Access is denied.*audit\.yaml/);
  });

  test("an expired token is told from the same token before its time", async () => {
    const [header, claims] = (await makeServiceAccount(admin, AUDIT_ROLE)).token.split(".");
    // The API server issues no token for less than ten minutes, so this one is signed with the test's own key.
    const expiringIn = (seconds) => {
      const exp = Math.floor(Date.now() / 1000) + seconds;
      const changed = { ...JSON.parse(Buffer.from(claims, "base64url")), iat: exp - 3600, nbf: exp - 3600, exp };
      const text = `${header}.${Buffer.from(JSON.stringify(changed)).toString("base64url")}`;
      const signature = sign("sha256", Buffer.from(text), {
        key: credentials.apiServer.key,
        dsaEncoding: "ieee-p1363",
      });
      return writeTokenKubeconfig(admin, `${text}.${signature.toString("base64url")}`);
    };
    expect(
      (await read(expiringIn(600), { node: "small", withTables: false, withMetrics: false })).objects,
    ).toHaveLength(2);
    const error = await read(expiringIn(-600)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(/HTTP 401.*expired\. Log in again/);
    expect(error.message).not.toContain(header);
  });
});

describe("a real Prometheus", () => {
  let prometheus = "";
  const query = (options) => queryPrometheus({ prometheus, ...options }, quietContext);

  beforeAll(async () => {
    let now = { rss: 9e7, processes: 8 };
    const sums = cadvisorText("web", { rss: 1e9, container: "" }) + cadvisorText("web", { rss: 1e6, container: "POD" });
    const prod = await serve(() => ({ body: cadvisorText("web", now) + sums }), { atEnd });
    const staging = await serve(() => ({ body: cadvisorText("web", { rss: 3e8 }) }), { atEnd });
    const jobFor = ({ port }, labels) => ({
      job_name: labels.cluster,
      static_configs: [{ targets: [`${LOOPBACK}:${port}`], labels }],
    });
    const jobs = [jobFor(prod, { cluster: "prod" }), jobFor(staging, { cluster: "staging", namespace: "kube-system" })];
    const server = await startPrometheus(jobs, cleanup, { pathPrefix: "/metrics-store" });
    now = { rss: 4e7, processes: 2 };
    await server.waitForSeries("container_memory_rss == 4e7");
    prometheus = server.url;
  });

  test("gives each container's peaks, and not its present usage", async () => {
    const { rows } = await query({ prometheusSelector: 'cluster="prod"' });
    expect(rows.map(({ field: _, ...row }) => row)).toEqual([
      {
        namespace: "shop",
        pod: "web",
        container: "app",
        figures: { rss: 9e7, mappedFile: 2e6, swap: 0, workingSet: 9.5e7, processes: 8 },
        usual: expect.objectContaining({ rss: expect.any(Number), mappedFile: 2e6, processes: expect.any(Number) }),
      },
    ]);
  });

  test("takes the kubelet's labels where the scrape has renamed them", async () => {
    expect((await query({ prometheusSelector: 'cluster="staging"' })).rows).toMatchObject([{ namespace: "shop" }]);
  });

  test("runs the user's queries, instant or over a range", async () => {
    const prometheusQuery = [
      "rss=container_memory_rss{$selector}",
      "processes=container_processes{$selector}[$window]",
    ];
    const { rows } = await query({ prometheusSelector: 'cluster="prod"', window: "1h", prometheusQuery });
    expect(rows).toMatchObject([{ figures: { rss: 4e7, processes: 8 } }]);
  });

  test.each([
    [{}, "series of the clusters prod, staging"],
    [{ prometheusSelector: 'cluster="absent"' }, "no series of any container"],
    [{ prometheusQuery: ["rss=max(("] }, "parse error"],
    [{ prometheusQuery: ["rss=1"] }, "must give amounts with"],
  ])("refuses %j", async (options, message) => {
    const error = await query(options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain(message);
  });
});
