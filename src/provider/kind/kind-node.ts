import { CoreV1Api, type V1NodeStatus } from "@kubernetes/client-node";
import { lastLines } from "../../host/log-tail.ts";
import { waitFor, withTimeLimit } from "../../host/wait.ts";
import { messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes, KiB, parseBytes } from "../../util/quantity.ts";
import type { KindSettings } from "../cluster-file.ts";
import { kubeletSettingsOfNode } from "../kubelet-settings.ts";
import type { KubernetesNode, NodePlans } from "../provider.ts";
import { HUGE_TMPFS } from "../stress-program.ts";
import { docker, type Engine, runIn } from "./engine.ts";
import { startReserver } from "./engine-sysctls.ts";
import { dropEtcdRequest, requestsWholeNode } from "./etcd-request.ts";
import { mostPods, nodeLimitBytes } from "./fitness.ts";
import { whyNotTrueSize } from "./kind-capabilities.ts";
import { type KindCluster, type KindParts, KUBELET_CONFIG_PATH } from "./kind-cluster.ts";

const CONFIGURE_SECONDS = 600;
const LOG_TIMEOUT_MS = 20_000;
const MEMINFO_COPY = "/run/oomlab-meminfo";

export interface KindNodeOptions {
  cluster: KindCluster;
  settings: KindSettings;
  parts: KindParts;
  plans: NodePlans;
  markLost(): void;
}

/** Gives the cluster's test node this configuration. The cluster outlives the result. */
export async function configureKindNode(options: KindNodeOptions, context: Context): Promise<KubernetesNode> {
  const { cluster, settings, parts, plans, markLost } = options;
  const [{ node }] = plans;
  const { engine, stressImage } = parts;
  const { name, containers, kubeConfig } = cluster;
  const signal = withTimeLimit("the node to be configured", { seconds: CONFIGURE_SECONDS, signal: context.signal });
  const title = node.nodeMemoryBytes
    ? `Make it a ${formatBytes(node.nodeMemoryBytes)} node`
    : `Limit the pods to ${formatBytes(settings.memory)}`;
  await context.progress.step(title, async () => {
    // The node's limit is set first, since the kubelet is about to raise the pods' own limit.
    const limit = String(nodeLimitBytes(settings, mostPods(plans)));
    await docker(
      engine,
      ["update", "--memory", limit, "--memory-swap", limit, "--restart", "no", ...containers],
      signal,
    );
    if (!settings.worker && plans.some(requestsWholeNode))
      await dropEtcdRequest(engine, cluster, { seconds: CONFIGURE_SECONDS, signal });
    await restartKubelet(options, signal);
  });

  const inspected = await docker(engine, ["inspect", "--format", "{{.Id}} {{.State.Pid}}", name], signal);
  const [id = "", pid = ""] = inspected.trim().split(" ");
  const reserver = whyNotTrueSize(settings, parts.probe) ? undefined : startReserver(engine, stressImage, { id, pid });
  return {
    name,
    kubeConfig,
    stressImage,
    platform: `kind on Docker ${engine.info.ServerVersion}`,
    realMemoryBytes: settings.memory,
    container: { id, reserver },
    signal: reserver ? AbortSignal.any([context.signal, reserver.signal]) : context.signal,
    logTail: () => readKubeletLog(engine, name),
    markLost,
    [Symbol.asyncDispose]: async () => reserver?.[Symbol.asyncDispose](),
  };
}

/** A kubelet takes its capacity from /proc/meminfo as it starts, so a copy is mounted there. Pods mount their own /proc. */
async function restartKubelet(
  { cluster, settings, parts, plans: [{ node }] }: KindNodeOptions,
  signal: AbortSignal,
): Promise<void> {
  const capacityBytes = node.nodeMemoryBytes ?? parts.probe.totalBytes;
  const config = {
    ...cluster.kubeletConfig,
    ...kubeletSettingsOfNode({ podsLimitBytes: settings.memory, ...node }, capacityBytes),
  };
  const huge = HUGE_TMPFS.nodePath;
  const script = `
    cat >${KUBELET_CONFIG_PATH}
    if [ ! -e ${MEMINFO_COPY} ]; then cat /proc/meminfo >${MEMINFO_COPY}; mount --bind ${MEMINFO_COPY} /proc/meminfo; fi
    meminfo=$(cat ${MEMINFO_COPY})
    printf 'MemTotal: ${capacityBytes / KiB} kB\\nMemFree:%s\\n' "\${meminfo#*MemFree:}" >${MEMINFO_COPY}
    ${node.nodeMemoryBytes ? `if [ ! -e ${huge} ]; then mkdir ${huge}; mount -t tmpfs -o huge=always huge ${huge}; fi` : ""}
    systemctl restart kubelet`;
  const api = cluster.kubeConfig.makeApiClient(CoreV1Api);
  const readStatus = (): Promise<V1NodeStatus | undefined> =>
    api.readNode({ name: cluster.name }).then(
      ({ status }) => status,
      () => undefined,
    );
  const heartbeatOf = (status?: V1NodeStatus): number => Number(status?.conditions?.[0]?.lastHeartbeatTime);
  const before = heartbeatOf(await readStatus());
  await runIn(parts.engine, cluster.name, script, { signal, input: JSON.stringify(config) });
  await waitFor("the kubelet to report its capacity", { seconds: CONFIGURE_SECONDS, signal }, async () => {
    const status = await readStatus();
    return heartbeatOf(status) !== before && parseBytes(status?.capacity?.memory ?? "0") === capacityBytes;
  });
}

function readKubeletLog(engine: Engine, node: string): Promise<string> {
  const command = ["exec", node, "journalctl", "--unit", "kubelet", "--lines", "10", "--output", "cat"];
  return docker(engine, command, AbortSignal.timeout(LOG_TIMEOUT_MS)).then(lastLines, messageOf);
}
