import { packagePath } from "../host/paths.ts";
import { type Field, fieldAt, valueAt } from "../input/field.ts";
import { MOST_OBJECTS, withoutUnreadFields } from "../manifests/manifest-files.ts";
import { InputError, MachineError } from "../util/errors.ts";
import type { Step } from "../util/progress.ts";
import { describeUrl, HttpClient, jsonOf, parseServerUrl, type Reply, type Request } from "./http-client.ts";
import { loadKubeconfig, readCredentials } from "./kubeconfig.ts";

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

export interface List {
  kind: string;
  path: string;
  /** Its name in messages. */
  subject: string;
  fieldSelector?: string;
}

/** As in kubectl. */
const PAGE_SIZE = 500;
const PAGE_SECONDS = 70;
const MOST_STARTS = 3;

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

/**
 * Each page is trimmed as it arrives. If the list's snapshot expires, the list is read again from the start, so that
 * all pages show one moment.
 */
export async function listObjects(api: ApiServer, list: List, step: Step): Promise<Field[]> {
  for (let start = 1; start <= MOST_STARTS; start += 1) {
    const objects = await readPages(api, list, step);
    if (objects) return objects;
  }
  throw new MachineError(
    `${api.client.server.name}: the list of ${list.subject} expired ${MOST_STARTS} times before its last page. Try again, or read one node with --node`,
  );
}

const NODES_AT_ONCE = 6;
/** If this many requests fail before any succeeds, the API server probably cannot reach any kubelet. */
const MOST_FAILURES_AT_FIRST = 12;

/** Sends one request for each item, through the item's kubelet. `isDenied` says that RBAC let no request through. */
export async function askEach<Item>(
  items: readonly Item[],
  noun: string,
  step: Step,
  ask: (item: Item) => Promise<{ reply: Reply; read(): Promise<void> }>,
): Promise<{ isDenied: boolean; failures: string[] }> {
  const waiting = items.toReversed();
  const failures: string[] = [];
  let [answerCount, isDenied] = [0, false];
  const askNext = async (): Promise<void> => {
    const item = waiting.pop();
    if (item === undefined) return;
    step.update(`${noun}, ${answerCount + failures.length} of ${items.length}`);
    try {
      const { reply, read } = await ask(item);
      isDenied ||= reply.status === 403 && answerCount === 0;
      await read();
      answerCount += 1;
    } catch (error) {
      if (!(error instanceof InputError || error instanceof MachineError)) throw error;
      failures.push(error.message);
    }
  };
  const isHopeless = (): boolean => answerCount === 0 && (isDenied || failures.length >= MOST_FAILURES_AT_FIRST);
  // The first request goes alone, so that a missing role causes one denial in the cluster's audit log.
  await askNext();
  await Promise.all(
    Array.from({ length: NODES_AT_ONCE }, async () => {
      while (waiting.length > 0 && !isHopeless()) await askNext();
    }),
  );
  return { isDenied: isDenied && answerCount === 0, failures };
}

/** NAMESPACE/NAME, or a name alone. */
export function nameOf(object: unknown): string {
  return ["namespace", "name"].flatMap((key) => valueAt(object, ["metadata", key]) ?? []).join("/");
}

async function readPages(api: ApiServer, list: List, step: Step): Promise<Field[] | undefined> {
  const { kind, path, subject, fieldSelector } = list;
  const { name } = api.client.server;
  const objects: Field[] = [];
  const tokens = new Set<string>();
  let token = "";
  do {
    if (tokens.has(token)) throw new MachineError(`${name}: the list of ${subject} repeats a page`);
    tokens.add(token);
    step.update(`${subject}, ${objects.length} so far`);
    const parameters = { limit: String(PAGE_SIZE), fieldSelector, continue: token };
    const reply = await api.get({ path, parameters, subject, seconds: PAGE_SECONDS });
    if (reply.status === 410 && token) return undefined;
    const page = fieldAt(name, jsonOf(reply, subject, api.client));
    if (page.at("kind").value !== `${kind}List`)
      throw new MachineError(`${name}: the reply with ${subject} is not a ${kind}List`);
    if (!Array.isArray(page.at("items").value))
      throw new MachineError(`${name}: a page of the list of ${subject} has no items field, so the list is incomplete`);
    for (const { value } of page.at("items").items())
      objects.push(fieldAt(`${api.source}: ${kind} ${nameOf(value)}`, withoutUnreadFields(value)));
    if (objects.length > MOST_OBJECTS)
      throw new InputError(`${name}: it has more than ${MOST_OBJECTS} ${subject}. Read one node, with --node`);
    token = String(page.at("metadata", "continue").value ?? "");
    if (!token && page.at("metadata", "remainingItemCount").value)
      throw new MachineError(`${name}: the list of ${subject} has more items, but no token for its next page`);
  } while (token);
  return objects;
}
