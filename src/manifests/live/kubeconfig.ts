import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { KubeConfig } from "@kubernetes/client-node";
import { z } from "zod";
import { InputError } from "../../util/errors.ts";
import type { Headers } from "./http-client.ts";
import { chooseContext, type Entry, listKubeconfigFiles } from "./kubeconfig-files.ts";

export interface LoadedConfig {
  /** With the one context. */
  kubeConfig: KubeConfig;
  /** Those of impersonation that the library leaves out. */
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
