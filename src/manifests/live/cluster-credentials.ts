import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node";
import { DeadlineError, within } from "../../host/wait.ts";
import { InputError } from "../../util/errors.ts";
import type { Headers, TlsOptions } from "./http-client.ts";
import { basicAuthorization } from "./server-url.ts";

const LOGIN_SECONDS = 60;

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
