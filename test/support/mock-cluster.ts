import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeEach, vi } from "vitest";
import { LOOPBACK } from "../../src/host/ports.ts";
import { makeCredentials } from "../../src/provider/vm/credentials.ts";
import { temporaryFolder } from "./cli.ts";
import { cadvisorText, serve } from "./http-server.ts";

export const TOKEN = "s3cret-token";
export const credentials = await makeCredentials("node", [LOOPBACK]);
export const base64 = (text) => Buffer.from(text).toString("base64");

/** No test may find the kubeconfig or the service account of whoever runs it. */
export function isolateFromRealClusters() {
  beforeEach(() => {
    vi.stubEnv("HOME", temporaryFolder());
    vi.stubEnv("KUBECONFIG", "");
    vi.stubEnv("KUBERNETES_SERVICE_HOST", "");
    return () => vi.unstubAllEnvs();
  });
}

export const nodeObject = (name) => ({ metadata: { name }, status: { capacity: { memory: "8Gi" } } });
export const podObject = (name, nodeName) => ({
  metadata: { name, namespace: "shop" },
  spec: { nodeName, containers: [{ name: "app", image: "app", env: [{ name: "PASSWORD", value: "hunter2" }] }] },
  status: { phase: "Running" },
});
export const failure = (status, message) => ({ status, body: { kind: "Status", code: status, message } });

function page(kind, items, { searchParams }) {
  const start = Number(searchParams.get("continue"));
  const end = start + Number(searchParams.get("limit"));
  const metadata = end < items.length ? { continue: String(end) } : {};
  return { body: { kind: `${kind}List`, metadata, items: items.slice(start, end) } };
}

/** Pod `web-I` runs on node `node-(I % nodeCount)`. `intercept` may answer first, or return null for no answer at all. */
export async function mockCluster({ nodeCount = 2, podCount = nodeCount, intercept = () => {}, tls = {} } = {}) {
  const nodes = Array.from({ length: nodeCount }, (_, index) => nodeObject(`node-${index}`));
  const pods = Array.from({ length: podCount }, (_, index) => podObject(`web-${index}`, `node-${index % nodeCount}`));
  const metrics = pods.map(({ metadata }) => ({ metadata, containers: [{ name: "app", usage: { memory: "70Mi" } }] }));
  const answer = (url, request) => {
    const intercepted = intercept(url, request);
    if (intercepted !== undefined) return intercepted;
    if (url.pathname === "/api/v1/nodes") return page("Node", nodes, url);
    if (url.pathname === "/api/v1/pods") return page("Pod", pods, url);
    if (url.pathname === "/apis/metrics.k8s.io/v1beta1/pods") return page("PodMetrics", metrics, url);
    const node = /^\/api\/v1\/nodes\/(.+)\/proxy\/metrics\/cadvisor$/.exec(url.pathname)?.[1];
    const own = pods.filter(({ spec }) => spec.nodeName === node);
    return node
      ? { body: own.map(({ metadata }) => cadvisorText(metadata.name, { rss: 5e7 })).join("") }
      : failure(404);
  };
  const { certificate: cert, key } = credentials.apiServer;
  const server = await serve(answer, { tls: tls && { cert, key, ...tls } });
  return { ...server, kubeconfig: writeKubeconfig(configFor(server.url)) };
}

export function configFor(server, { name = "prod", cluster = {}, user = { token: TOKEN } } = {}) {
  return {
    clusters: [{ name, cluster: { server, "certificate-authority-data": base64(credentials.authority), ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  };
}

export function writeKubeconfig(config, path = join(temporaryFolder(), "kubeconfig")) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof config === "string" ? config : JSON.stringify(config));
  return path;
}
