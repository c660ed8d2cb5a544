import { packagePath } from "../../host/paths.ts";
import { readCredentials } from "./cluster-credentials.ts";
import { HttpClient, type Reply, type Request } from "./http-client.ts";
import { loadKubeconfig } from "./kubeconfig.ts";
import { describeUrl, parseServerUrl } from "./server-url.ts";

export interface ApiServer extends AsyncDisposable {
  /** "context NAME" */
  source: string;
  client: HttpClient;
  /** Renews a token that has expired since the last request. */
  get(request: Request): Promise<Reply>;
}

export const AUDIT_ROLE = packagePath("examples", "rbac", "audit.yaml");
export const KUBELETS_ROLE = packagePath("examples", "rbac", "audit-kubelets.yaml");

const ADVICE = {
  certificate: "Check the context's server, certificate-authority, tls-server-name and client certificate",
  credentials: "Log in again, or put a new token in the kubeconfig",
  permission: `Ask for the ClusterRole in ${AUDIT_ROLE}, or give a dump with --manifests`,
  address: "Check that the context's server is a Kubernetes API server",
};

export async function connectToApiServer(
  options: { kubeconfig?: string; context?: string },
  signal: AbortSignal,
): Promise<ApiServer> {
  const { kubeConfig, headers: impersonation } = await loadKubeconfig(options);
  const source = `context ${kubeConfig.getCurrentContext()}`;
  const { server = "", proxyUrl } = kubeConfig.getCurrentCluster() ?? {};
  const url = parseServerUrl(server.includes("://") ? server : `https://${server}`, `${source}: server`);
  const proxy = proxyUrl ? parseServerUrl(proxyUrl, `${source}: proxy-url`, ["http:", "https:", "socks5:"]) : undefined;
  const credentials = await readCredentials(kubeConfig, signal);
  const headers = { ...impersonation, ...credentials.headers };
  const name = `${source} (${describeUrl(url)})`;
  const client = await HttpClient.open({ name, url, proxy, headers, tls: credentials.tls, advice: ADVICE }, signal);
  return {
    source,
    client,
    async get(request) {
      const sent = headers.authorization;
      const reply = await client.get(request);
      if (reply.status !== 401) return reply;
      const renewed = (await readCredentials(kubeConfig, signal)).headers;
      if (renewed.authorization === sent) return reply;
      Object.assign(headers, renewed);
      return client.get(request);
    },
    [Symbol.asyncDispose]: () => client[Symbol.asyncDispose](),
  };
}
