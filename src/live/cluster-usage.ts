import { Readable } from "node:stream";
import type { Field } from "../input/field.ts";
import { COLLECTOR_MANIFEST } from "../manifests/usage/collect-script.ts";
import { readPrometheusText } from "../manifests/usage/prometheus.ts";
import { rowsOfPodMetrics, type UsageFile } from "../manifests/usage/usage-file.ts";
import type { UsageRow } from "../manifests/usage/usage-row.ts";
import { InputError, MachineError } from "../util/errors.ts";
import { groupBy } from "../util/group-by.ts";
import type { Context, Step } from "../util/progress.ts";
import { listSome } from "../util/spelling.ts";
import { plural } from "../util/text.ts";
import { type ApiServer, askEach, KUBELETS_ROLE, listObjects, nameOf } from "./api-server.ts";
import { CredentialsError, NotFoundError, textOf } from "./http-client.ts";

const POD_METRICS = {
  kind: "PodMetrics",
  path: "/apis/metrics.k8s.io/v1beta1/pods",
  subject: "the metrics API's pods",
};

interface KubeletUsage {
  rows: UsageRow[];
  systemBytes: Map<string, number>;
  /** RBAC let no request through. */
  isDenied: boolean;
  /** Why each kubelet that was asked gave nothing. */
  failures: string[];
}

const KUBELET_SECONDS = 20;

/** All of a pod's metrics come either from its kubelet or from the metrics API, so no metric has two values. */
export async function readClusterUsage(
  api: ApiServer,
  pods: readonly Field[],
  nodesWithTable: ReadonlySet<string>,
  { progress }: Context,
): Promise<UsageFile[]> {
  const running = pods.filter(mayUseMemory);
  const withoutTable = running.filter((pod) => !nodesWithTable.has(String(pod.at("spec", "nodeName").value)));
  if (running.length === 0) return [];
  const byNode = groupBy(running, (pod) => String(pod.at("spec", "nodeName").value));
  const podsByNode = new Map([...byNode].map(([node, own]) => [node, new Set(own.map(({ value }) => nameOf(value)))]));

  const { kubelets, metrics, missing } = await progress.step(`Read usage in ${api.source}`, async (step) => {
    const kubelets = await readKubelets(api, podsByNode, step);
    const unmeasured = podsWithout(
      kubelets.rows,
      withoutTable.map(({ value }) => nameOf(value)),
    );
    const metrics = unmeasured.length > 0 ? await readMetricsApi(api, new Set(unmeasured), step) : { rows: [] };
    step.conclude(
      `${plural(kubelets.rows.length, "container")} from kubelets, ${metrics.rows.length} from the metrics API`,
    );
    return { kubelets, metrics, missing: podsWithout(metrics.rows, unmeasured) };
  });

  for (const line of withoutTable.length > 0 ? describeKubelets(kubelets, podsByNode.size) : []) progress.say(line);
  if (metrics.failure) progress.say(`warning: ${metrics.failure}`);
  if (missing.length > 0)
    progress.say(
      `warning: there is no usage for ${missing.length} of ${plural(running.length, "pod")} (${listSome(missing, 1)}). ` +
        `To measure every node, run: kubectl apply -f ${COLLECTOR_MANIFEST}`,
    );
  const sources = [kubelets.rows.length > 0 && "kubelets", metrics.rows.length > 0 && "metrics API"].filter(Boolean);
  if (sources.length === 0) return [];
  const file = `the ${sources.join(" and ")} of ${api.source}`;
  return [{ file, rows: [...kubelets.rows, ...metrics.rows], systemBytes: kubelets.systemBytes }];
}

/** A pending pod may have init containers that run. */
function mayUseMemory(pod: Field): boolean {
  const phase = pod.at("status", "phase").value;
  return Boolean(pod.at("spec", "nodeName").value) && phase !== "Succeeded" && phase !== "Failed";
}

function podsWithout(rows: readonly UsageRow[], pods: readonly string[]): string[] {
  const measured = new Set(rows.map(({ namespace, pod }) => `${namespace}/${pod}`));
  return pods.filter((pod) => !measured.has(pod));
}

async function readMetricsApi(
  api: ApiServer,
  pods: ReadonlySet<string>,
  step: Step,
): Promise<{ rows: UsageRow[]; failure?: string }> {
  try {
    const all = await listObjects(api, POD_METRICS, step);
    if (all.length === 0) return { rows: [], failure: `${api.source}: the metrics API lists no pods` };
    return { rows: all.filter(({ value }) => pods.has(nameOf(value))).flatMap(rowsOfPodMetrics) };
  } catch (error) {
    if (error instanceof NotFoundError) return { rows: [], failure: `${api.source} has no metrics API` };
    if (error instanceof CredentialsError || !(error instanceof InputError || error instanceof MachineError))
      throw error;
    return { rows: [], failure: error.message };
  }
}

function describeKubelets({ rows, isDenied, failures }: KubeletUsage, nodeCount: number): string[] {
  if (isDenied)
    return [
      `Access to the kubelets is denied, so RSS and process counts are unknown. To get them, apply the DaemonSet in ${COLLECTOR_MANIFEST}, give --prometheus URL, or ask for the role in ${KUBELETS_ROLE}`,
    ];
  if (failures.length === 0) return [];
  const rest = rows.length === 0 && failures.length < nodeCount ? ", and the rest were not asked" : "";
  return [
    `warning: ${failures.length} of ${plural(nodeCount, "kubelet")} gave no usage${rest}. The first: ${failures[0]}`,
  ];
}

/** `podsByNode` has the NAMESPACE/NAME of each node's pods. */
async function readKubelets(
  api: ApiServer,
  podsByNode: ReadonlyMap<string, ReadonlySet<string>>,
  step: Step,
): Promise<KubeletUsage> {
  const answers = new Map<string, UsageRow[]>();
  const systemBytes = new Map<string, number>();
  const outcome = await askEach([...podsByNode.keys()], "kubelets", step, async (node) => {
    const subject = `the metrics of kubelet ${node}`;
    const path = `/api/v1/nodes/${encodeURIComponent(node)}/proxy/metrics/cadvisor`;
    const reply = await api.get({ path, subject, seconds: KUBELET_SECONDS });
    const read = async (): Promise<void> => {
      const usage = await readPrometheusText(
        Readable.from([textOf(reply, subject, api.client)]),
        `${api.source}: kubelet ${node}`,
      );
      // A kubelet still reports a pod for a while after a pod of the same name has started on another node.
      const own = usage.rows.filter(({ namespace, pod }) => podsByNode.get(node)?.has(`${namespace}/${pod}`));
      answers.set(node, own);
      for (const bytes of usage.systemBytes?.values() ?? []) systemBytes.set(node, bytes);
    };
    return { reply, read };
  });
  return { ...outcome, rows: [...podsByNode.keys()].flatMap((node) => answers.get(node) ?? []), systemBytes };
}
