import { CoreV1Api } from "@kubernetes/client-node";
import { parse } from "yaml";
import { type Deadline, waitFor } from "../../host/wait.ts";
import { totalMemoryRequest } from "../../kubernetes/pod.ts";
import type { Plan } from "../../plan/plan.ts";
import { MiB } from "../../util/quantity.ts";
import { type Engine, runIn } from "./engine.ts";
import type { KindCluster } from "./kind-cluster.ts";

/** The only memory request in kubeadm's control plane. No field of its configuration changes it. */
const ETCD_REQUEST_BYTES = 100 * MiB;
const MANIFEST_PATH = "/etc/kubernetes/manifests/etcd.yaml";

export function requestsWholeNode({ pods, node: { podsLimitBytes = Infinity } }: Plan): boolean {
  return totalMemoryRequest(pods) + ETCD_REQUEST_BYTES > podsLimitBytes;
}

/** This restarts etcd. So it is done only for a workload that the node could not admit beside etcd's request. */
export async function dropEtcdRequest(
  engine: Engine,
  { name, kubeConfig }: KindCluster,
  deadline: Deadline,
): Promise<void> {
  const api = kubeConfig.makeApiClient(CoreV1Api);
  const isDropped = (): Promise<boolean> =>
    api.readNamespacedPod({ namespace: "kube-system", name: `etcd-${name}` }).then(
      ({ spec, status }) => !spec?.containers[0]?.resources?.requests?.memory && status?.phase === "Running",
      () => false,
    );
  if (await isDropped()) return;
  const { signal } = deadline;
  const manifest = parse(await runIn(engine, name, `cat ${MANIFEST_PATH}`, { signal }));
  delete manifest.spec.containers[0].resources.requests.memory;
  // The kubelet reads the file as soon as it changes, so it must appear whole.
  const script = `cat >/etc/kubernetes/etcd.new; mv /etc/kubernetes/etcd.new ${MANIFEST_PATH}`;
  await runIn(engine, name, script, { signal, input: JSON.stringify(manifest) });
  await waitFor("etcd to restart without its request", deadline, isDropped);
}
