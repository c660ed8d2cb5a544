import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { z } from "zod";
import { DeadlineError, within } from "../host/wait.ts";
import type { Field } from "../input/field.ts";
import { readTextFile } from "../input/text-file.ts";
import { parseYaml } from "../input/yaml-file.ts";
import { InputError } from "../util/errors.ts";
import { suggest } from "../util/spelling.ts";
import { basicAuthorization, type Headers, type TlsOptions } from "./http-client.ts";

interface LoadedConfig {
  /** This KubeConfig has only the chosen context. */
  kubeConfig: KubeConfig;
  /** The impersonation headers that the client library does not send. */
  headers: Headers;
}

const text = z.string().nullish();
const clusterSchema = z.looseObject({ server: z.string().min(1), "certificate-authority": text, "proxy-url": text });
const execSchema = z.looseObject({
  command: z.string().min(1),
  apiVersion: text,
  env: z.array(z.unknown()).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});
const userSchema = z.looseObject({
  "client-certificate": text,
  "client-key": text,
  tokenFile: text,
  exec: execSchema.nullish(),
  "as-groups": z.array(z.string()).nullish(),
  "as-uid": text,
});

type Cluster = z.output<typeof clusterSchema>;

/** A cluster, a user or a context of a kubeconfig. */
interface Entry {
  field: Field;
  /** Its paths are relative to this. */
  folder: string;
}

interface ChosenContext {
  name: string;
  cluster: Entry;
  user?: Entry;
}

const optionalName = z.string().nullish();
const contextSchema = z.looseObject({ cluster: z.string(), user: optionalName });

const LOGIN_SECONDS = 60;

/** Never falls back to localhost:8080, as the library's own default does. */
export async function loadKubeconfig(options: { kubeconfig?: string; context?: string }): Promise<LoadedConfig> {
  const chosen = await chooseContext(options.kubeconfig, options.context);
  // The library is slow to load, and most commands read only files.
  const kubeConfig = new (await import("@kubernetes/client-node")).KubeConfig();
  if (!chosen) return { kubeConfig: loadInCluster(kubeConfig), headers: {} };

  const { name } = chosen;
  const cluster = chosen.cluster.field.parse(clusterSchema);
  cluster["certificate-authority"] &&= resolve(chosen.cluster.folder, cluster["certificate-authority"]);
  const user = chosen.user ? readUser(chosen.user, cluster) : {};
  kubeConfig.loadFromString(
    JSON.stringify({
      clusters: [{ name, cluster }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      "current-context": name,
    }),
  );
  const { "as-groups": groups, "as-uid": uid } = user;
  return {
    kubeConfig,
    headers: { ...(groups && { "impersonate-group": groups }), ...(uid && { "impersonate-uid": uid }) },
  };
}

function loadInCluster(kubeConfig: KubeConfig): KubeConfig {
  if (process.env.KUBERNETES_SERVICE_HOST && process.env.KUBERNETES_SERVICE_PORT) {
    kubeConfig.loadFromCluster();
    if (existsSync(kubeConfig.getCurrentUser()?.authProvider.config.tokenFile)) return kubeConfig;
  }
  throw new InputError(
    `there is no cluster to read: no context in ${listKubeconfigFiles().join(", ")}, and no service account of a pod. ` +
      "Give --kubeconfig FILE, or a dump with --manifests FILE",
  );
}

/** Adds what kubectl does and the library does not: `tokenFile`, a plugin's relative path, and its input. */
function readUser({ field, folder }: Entry, cluster: Cluster): z.output<typeof userSchema> {
  const user = field.withValue(field.value ?? {}).parse(userSchema);
  for (const key of ["client-certificate", "client-key", "tokenFile"] as const)
    user[key] &&= resolve(folder, user[key]);
  const { tokenFile, exec } = user;
  if (tokenFile) return { ...user, token: undefined, "auth-provider": { name: "tokenFile", config: { tokenFile } } };
  if (!exec) return user;
  const spec = { interactive: false, ...(exec.provideClusterInfo && { cluster: describeToPlugin(cluster) }) };
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
  const command = exec.command.includes("/") ? resolve(folder, exec.command) : exec.command;
  return { ...user, exec: { ...exec, command, env: [...(exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value }] } };
}

function describeToPlugin({ extensions, ...cluster }: Cluster): object {
  const own = Array.isArray(extensions) && extensions.find((one) => one?.name === "client.authentication.k8s.io/exec");
  return { ...cluster, ...(own && { config: own.extension }) };
}

function listKubeconfigFiles(): string[] {
  const { KUBECONFIG } = process.env;
  return KUBECONFIG ? KUBECONFIG.split(delimiter).filter(Boolean) : [join(homedir(), ".kube", "config")];
}

/**
 * Merges as kubectl does: a missing file is passed over, and the first to give a name or the current context wins.
 * The client library fails on a missing file and on a repeated name, and its errors quote the file with its tokens.
 * Returns nothing if there is no context, and none was asked for.
 */
async function chooseContext(kubeconfig?: string, wanted?: string): Promise<ChosenContext | undefined> {
  const files = kubeconfig ? [kubeconfig] : listKubeconfigFiles().filter((file) => existsSync(file));
  const documents: Entry[] = [];
  for (const file of files)
    for (const field of parseYaml(await readTextFile(file), file, () => {}))
      documents.push({ field, folder: dirname(file) });

  const contexts = entriesOf(documents, "context");
  if (contexts.size === 0 && !wanted && !kubeconfig) return undefined;
  const place = files.join(", ") || listKubeconfigFiles().join(", ");
  const name = wanted || documents.map(({ field }) => field.at("current-context").parse(optionalName)).find(Boolean);
  if (!name)
    throw new InputError(
      contexts.size === 0
        ? `${place}: this is not a kubeconfig, or it has no context. For a dump, use --manifests`
        : `${place}: no context is current, so give --context${suggest("", [...contexts.keys()])}`,
    );
  const find = (kind: string, key: string): Entry => {
    const entries = entriesOf(documents, kind);
    const entry = entries.get(key);
    if (entry) return entry;
    throw new InputError(`${place}: there is no ${kind} ${key}${suggest(key, [...entries.keys()])}`);
  };
  const { cluster, user } = find("context", name).field.parse(contextSchema);
  return { name, cluster: find("cluster", cluster), user: user ? find("user", user) : undefined };
}

function entriesOf(documents: readonly Entry[], kind: string): Map<string, Entry> {
  const entries = documents.flatMap(({ field, folder }) =>
    field
      .at(`${kind}s`)
      .items()
      .map((item): [string, Entry] => [String(item.at("name").value), { field: item.at(kind), folder }]),
  );
  return new Map(entries.filter(([name], index) => entries.findIndex(([other]) => other === name) === index));
}

/** Reads the context's files, and runs its credential plugin if the last token has expired. */
export async function readCredentials(
  kubeConfig: KubeConfig,
  signal: AbortSignal,
): Promise<{ headers: Headers; tls: TlsOptions }> {
  const cluster = kubeConfig.getCurrentCluster();
  // As with kubectl, credentials stay off plain HTTP, which is how `kubectl proxy` is reached.
  if (cluster?.server.startsWith("http:") && !cluster.skipTLSVerify) return { headers: {}, tls: {} };

  const options: RequestOptions = {};
  const ended = new AbortController();
  endPluginWith(kubeConfig, ended.signal);
  try {
    await within("credentials", { seconds: LOGIN_SECONDS, signal }, kubeConfig.applyToHTTPSOptions(options));
  } catch (error) {
    signal.throwIfAborted();
    throw new InputError(`context ${kubeConfig.getCurrentContext()}: ${describeFailure(error, kubeConfig)}`);
  } finally {
    ended.abort();
  }
  const { auth, ca, cert, key, servername, rejectUnauthorized = true } = options;
  const headers = Object.entries({ ...(auth && { authorization: basicAuthorization(auth) }), ...options.headers });
  return {
    // A token file may end with a line end.
    headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), String(value).trim()])),
    tls: { ca, cert, key, servername, rejectUnauthorized },
  };
}

/** The library cannot stop a plugin, and one that waits for a login would keep oomlab from exiting. */
function endPluginWith(kubeConfig: KubeConfig, signal: AbortSignal): void {
  const execFn = (command: string, words: string[] | null, options: SpawnOptions): ChildProcess =>
    spawn(command, words ?? [], { ...options, signal, stdio: ["ignore", "pipe", "pipe"] });
  for (const authenticator of Reflect.get(kubeConfig, "authenticators"))
    if ("execFn" in authenticator) Object.assign(authenticator, { execFn });
}

/** The library's message is a plugin's output, which may hold a token. */
function describeFailure(error: unknown, kubeConfig: KubeConfig): string {
  const { code, syscall, path } = error as NodeJS.ErrnoException;
  if (syscall?.startsWith("spawn")) return `cannot start the credential plugin ${path} (${code}). Is it installed?`;
  if (path) return `cannot read ${path} (${code})`;
  const plugin = kubeConfig.getCurrentUser()?.exec?.command;
  const outcome = error instanceof DeadlineError ? `gave no credentials in ${LOGIN_SECONDS} s` : "failed";
  return `${plugin ? `the credential plugin ${plugin}` : "its auth provider"} ${outcome}. Run kubectl get nodes with this context, to log in or to see why`;
}
