import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { findFreePort, LOOPBACK } from "../../src/host/ports.ts";
import { HttpClient } from "../../src/live/http-client.ts";
import { readLiveCluster } from "../../src/live/read-cluster.ts";
import { InputError, MachineError } from "../../src/util/errors.ts";
import { MiB } from "../../src/util/quantity.ts";
import { cadvisorText, recordingContext, serve } from "../support/http-server.ts";
import {
  configFor,
  failure,
  isolateFromRealClusters,
  mockCluster,
  nodeObject,
  TOKEN,
  writeKubeconfig,
} from "../support/mock-cluster.ts";

isolateFromRealClusters();

async function read({ kubeconfig }, options = {}) {
  const context = recordingContext();
  const result = await readLiveCluster({ kubeconfig, withTables: true, withMetrics: true, ...options }, context);
  const rows = result.usage.flatMap((file) => file.rows);
  return { ...result, said: context.lines.join("\n"), figures: rows.map(({ pod, figures }) => [pod, figures]) };
}
const requestsTo = ({ requests }, part) => requests.filter(({ url }) => url.pathname.includes(part));
const on = (part, reply) => (url) => (url.pathname.includes(part) ? reply : undefined);
const FROM_KUBELET = { rss: 5e7, mappedFile: 2e6, swap: 0, workingSet: 5.5e7, processes: 3 };
const CUT_METRICS = cadvisorText("web-0", { rss: 5e7, processes: 16 }).slice(0, -2);
const FROM_METRICS_API = { workingSet: 70 * MiB };

describe("lists", () => {
  test("are paged over a kept connection with GET alone, and keep no env value", async () => {
    const cluster = await mockCluster({ podCount: 2100 });
    const { source, objects, usage, said } = await read(cluster, { withTables: false, withMetrics: false });
    expect([source, objects.length, usage]).toEqual(["context prod", 2102, []]);
    expect(objects.at(-1).field.place).toBe("context prod: Pod shop/web-2099");
    expect(JSON.stringify(objects)).not.toContain("hunter2");
    expect(said).toContain(`Read context prod (${cluster.url})`);
    expect(said).toContain("pods, 1000 so far");
    expect(cluster.requests.map(({ method, url }) => `${method} ${url.pathname}`)).toEqual([
      "GET /api/v1/nodes",
      ...Array(5).fill("GET /api/v1/pods"),
    ]);
    expect(new Set(cluster.requests.map(({ socket }) => socket)).size).toBeLessThanOrEqual(2);
  });

  test("may come compressed", async () => {
    const body = gzipSync(JSON.stringify({ kind: "NodeList", items: [nodeObject("zipped")] }));
    const cluster = await mockCluster({ intercept: on("/nodes", { headers: { "content-encoding": "gzip" }, body }) });
    expect((await read(cluster, { withTables: false, withMetrics: false })).objects[0].field.place).toContain(
      "Node zipped",
    );
    expect(cluster.requests[0].headers["accept-encoding"]).toBe("gzip");
  });

  test("start again when they expire, but not for ever", async () => {
    let expiries = 1;
    const intercept = (url) => (url.searchParams.has("continue") && expiries-- > 0 ? failure(410) : undefined);
    const cluster = await mockCluster({ podCount: 600, intercept });
    expect((await read(cluster)).objects).toHaveLength(602);
    expiries = Infinity;
    await expect(read(cluster)).rejects.toThrow(/pods expired 3\b.*--node/);
  });

  test("take only a node's name for --node", async () => {
    await expect(read(await mockCluster(), { node: "a,b=c" })).rejects.toThrow(/--node: .*letters/);
  });
});

describe("usage", () => {
  test("comes from the kubelets alone where they all answer", async () => {
    const cluster = await mockCluster();
    const { usage, figures, said } = await read(cluster);
    expect(usage.map(({ file }) => file)).toEqual(["the kubelets of context prod"]);
    expect(figures).toEqual([
      ["web-0", FROM_KUBELET],
      ["web-1", FROM_KUBELET],
    ]);
    expect(requestsTo(cluster, "metrics.k8s.io")).toEqual([]);
    expect(said).not.toContain("warning");
  });

  test.each([failure(503, "no route to host"), failure(401), { body: "" }, { body: "up 1\n" }, { body: CUT_METRICS }])(
    "comes from the metrics API for a node whose kubelet gives %j",
    async (reply) => {
      const { figures, said } = await read(await mockCluster({ intercept: on("node-0/proxy", reply) }));
      expect(figures).toEqual([
        ["web-1", FROM_KUBELET],
        ["web-0", FROM_METRICS_API],
      ]);
      expect(said).toContain("1 of 2 kubelets gave no usage");
    },
  );

  test("leaves out what a kubelet says of a pod that is now elsewhere", async () => {
    const body = cadvisorText("web-0", { rss: 5e7 }) + cadvisorText("web-1", { rss: 9e9 });
    const { figures } = await read(await mockCluster({ intercept: on("node-0/proxy", { body }) }));
    expect(figures).toEqual([
      ["web-0", FROM_KUBELET],
      ["web-1", FROM_KUBELET],
    ]);
  });

  test("has the memory outside pods under the name of the kubelet's node", async () => {
    const cgroup = (id, bytes) => `container_memory_working_set_bytes{id="${id}"} ${bytes}\n`;
    const body = cadvisorText("web-0", { rss: 5e7 }) + cgroup("/", 9e8) + cgroup("/kubepods.slice", 2e8);
    const { usage } = await read(await mockCluster({ intercept: on("node-0/proxy", { body }) }));
    expect(usage[0].systemBytes).toEqual(new Map([["node-0", 7e8]]));
  });

  test("costs one request for 500 kubelets that are denied", async () => {
    const cluster = await mockCluster({ nodeCount: 500, intercept: on("/proxy/", failure(403)) });
    const { figures, said } = await read(cluster);
    expect(requestsTo(cluster, "/proxy/")).toHaveLength(1);
    expect(figures.map(([, own]) => own)).toEqual(Array(500).fill(FROM_METRICS_API));
    expect(said).toMatch(/kubelets is denied.*audit-kubelets\.yaml/);
  });

  test("stops asking kubelets when none can be reached", async () => {
    const cluster = await mockCluster({ nodeCount: 500, intercept: on("/proxy/", failure(503)) });
    expect((await read(cluster)).said).toContain("the rest were not asked");
    expect(new Set(requestsTo(cluster, "/proxy/").map(({ url }) => url.pathname)).size).toBeLessThan(20);
  });

  test.each([
    [failure(404), "has no metrics API"],
    [failure(403), "Access is denied"],
    [failure(503), "HTTP 503"],
    [{ body: { kind: "PodMetricsList", items: [] } }, "the metrics API lists no pods"],
  ])("is missing, with advice, if the metrics API gives %j", async (reply, reason) => {
    const intercept = (url) => on("/proxy/", failure(403))(url) ?? on("metrics.k8s.io", reply)(url);
    const { usage, said } = await read(await mockCluster({ intercept }));
    expect(usage).toEqual([]);
    expect(said).toContain(reason);
    expect(said).toMatch(/\b2 of 2 pods.*kubectl apply -f .*daemonset\.yaml/);
  });

  test("is not taken for missing when the token expires meanwhile", async () => {
    const intercept = (url) => (url.pathname.includes("metrics") ? failure(401) : undefined);
    await expect(read(await mockCluster({ intercept }))).rejects.toThrow("expired");
  });
});

describe("a request", () => {
  const busy = (status, seconds) => ({ status, headers: { "retry-after": seconds } });

  async function send(answer, { seconds = 60, signal } = {}) {
    const { url, requests } = await serve(answer);
    await using client = await HttpClient.open({ url: new URL(url), headers: {} }, recordingContext(signal).signal);
    const { status } = await client.get({ path: "/", subject: "pods", seconds });
    return [status, requests.length];
  }

  test.each([
    ["a 429", () => busy(429, "0")],
    ["a 503 with no Retry-After", () => ({ status: 503 })],
    ["a reset", (socket) => void socket.resetAndDestroy()],
    ["a reply that breaks off", (socket) => void socket.end("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{")],
  ])("is sent again after %s", async (_, fail) => {
    const faults = [fail];
    expect(await send((_url, { socket }) => (faults.pop() ?? (() => ({})))(socket))).toEqual([200, 2]);
  });

  test.each([
    [busy(500, "0"), 11],
    [{ status: 502 }, 3],
    [busy(503, "3600"), 1],
    [busy(403, "0"), 1],
  ])("that always gets %j is sent %d times", async (reply, count) => {
    expect(await send(() => reply)).toEqual([reply.status, count]);
  });

  test("that always loses its connection fails with that cause", async () => {
    const sending = send((_url, { socket }) => void socket.destroy(), { seconds: 3 });
    await expect(sending).rejects.toThrow("got no complete reply");
  });

  test("stops at the signal while it waits to retry", async () => {
    const signal = AbortSignal.timeout(500);
    const error = await send(() => busy(503, "500"), { seconds: 2000, signal }).catch((thrown) => thrown);
    expect(error).toBe(signal.reason);
  });
});

describe("faults", () => {
  const empty = (kind) => ({ body: { kind, items: [] } });
  const endless = { body: { kind: "PodList", metadata: { continue: "again" }, items: [] } };
  test.each([
    ["/nodes", failure(401, `bad token ${TOKEN}`), InputError, /401.*bad token \*\*\*.*expired\. Log in again/],
    ["/pods", failure(403, "pods is forbidden"), InputError, /for pods.*pods is forbidden.*rbac\/audit\.yaml/],
    ["/nodes", { status: 404, body: TOKEN }, InputError, /is a Kubernetes API server/],
    ["/nodes", { body: `<!doctype html>${TOKEN}` }, InputError, /an HTML page.*Log in again/],
    ["/nodes", { status: 302, headers: { location: `/login?t=${TOKEN}` } }, InputError, /a redirect.*login page/],
    ["/nodes", empty("NodeList"), InputError, /it has no nodes/],
    ["/pods", empty("PodList"), InputError, /it has no pods/],
    ["/pods", { body: "" }, MachineError, /pods.*empty reply/],
    ["/pods", { body: {} }, MachineError, /is not a PodList/],
    ["/pods", { body: `{"items": [${TOKEN}` }, MachineError, /cut short/],
    ["/pods", { body: { kind: "PodList", metadata: {} } }, MachineError, /has no items field/],
    ["/pods", { body: { ...endless.body, metadata: { remainingItemCount: 9 } } }, MachineError, /no token/],
    ["/pods", endless, MachineError, /repeats a page/],
    ["/pods", failure(500, "etcd is down"), MachineError, /HTTP 500.*etcd is down/],
  ])("%s that gives %j", async (path, reply, type, message) => {
    const error = await read(await mockCluster({ intercept: on(path, reply) })).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(type);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain(TOKEN);
  });

  test("a server that is not there is named without its URL's secrets", async () => {
    const address = `${LOOPBACK}:${await findFreePort()}`;
    const kubeconfig = writeKubeconfig(configFor(`https://me:hunter2@${address}/k8s?key=hunter2`));
    const error = await read({ kubeconfig }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(MachineError);
    expect(error.message).toContain(`context prod (https://${address}/k8s)`);
    expect(error.message).toContain(`ECONNREFUSED ${address}`);
    expect(error.message).toMatch(/\bnodes\b/);
    expect(error.message).not.toMatch(/hunter2|me:|key=/);
  });

  test("a silent server is left at the deadline", async () => {
    const url = new URL((await serve(() => {})).url);
    await using client = await HttpClient.open({ name: "slow", url, headers: {} }, recordingContext().signal);
    await expect(client.get({ path: "/", subject: "pods", seconds: 0.1 })).rejects.toThrow(
      "slow: waited 0.1 s for pods",
    );
  });

  test.each(["/pods", "node-1/proxy"])("the signal ends a wait for %s", async (path) => {
    const stop = new AbortController();
    const reason = new Error("stopped");
    const intercept = (url) => (url.pathname.includes(path) ? (stop.abort(reason) ?? null) : undefined);
    const { kubeconfig } = await mockCluster({ intercept });
    await expect(
      readLiveCluster({ kubeconfig, withTables: true, withMetrics: true }, recordingContext(stop.signal)),
    ).rejects.toBe(reason);
  });
});
