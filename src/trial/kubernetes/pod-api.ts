import {
  ApiException,
  AppsV1Api,
  CoordinationV1Api,
  CoreV1Api,
  type CoreV1Event,
  type KubeConfig,
  SchedulingV1Api,
  type V1Node,
  type V1Pod,
} from "@kubernetes/client-node";
import { DeadlineError, within } from "../../host/wait.ts";
import { MachineError, messageOf } from "../../util/errors.ts";

export const NAMESPACE = "oomlab";
const REQUEST_SECONDS = 60;
const NOT_FOUND = 404;
const ALREADY_EXISTS = 409;

/** The few calls that trials make, each with a deadline and a readable error. */
export class PodApi {
  readonly #core: CoreV1Api;
  readonly #apps: AppsV1Api;
  readonly #scheduling: SchedulingV1Api;
  readonly #coordination: CoordinationV1Api;
  readonly #signal: AbortSignal;

  constructor(kubeConfig: KubeConfig, signal: AbortSignal) {
    this.#core = kubeConfig.makeApiClient(CoreV1Api);
    this.#apps = kubeConfig.makeApiClient(AppsV1Api);
    this.#scheduling = kubeConfig.makeApiClient(SchedulingV1Api);
    this.#coordination = kubeConfig.makeApiClient(CoordinationV1Api);
    this.#signal = signal;
  }

  async createNamespace(): Promise<void> {
    const namespace = this.#core.createNamespace({ body: { metadata: { name: NAMESPACE } } });
    await this.#call("create a namespace", excusing(ALREADY_EXISTS, namespace));
    // A controller would make it, but only in its own time, and not every cluster has one.
    const account = this.#core.createNamespacedServiceAccount({
      namespace: NAMESPACE,
      body: { metadata: { name: "default" } },
    });
    await this.#call("create a service account", excusing(ALREADY_EXISTS, account));
  }

  async createPriorityClass(name: string, value: number): Promise<void> {
    const creation = this.#scheduling.createPriorityClass({ body: { metadata: { name }, value } });
    await this.#call("create a priority class", excusing(ALREADY_EXISTS, creation));
  }

  /** Starts to delete every Deployment with its pods, and returns how many are still there. */
  async deleteDeployments(): Promise<number> {
    const { items } = await this.#call("list Deployments", this.#apps.listDeploymentForAllNamespaces());
    for (const { metadata: { name = "", namespace = "", deletionTimestamp } = {} } of items) {
      if (deletionTimestamp) continue;
      const deletion = this.#apps.deleteNamespacedDeployment({ name, namespace, propagationPolicy: "Foreground" });
      await this.#call(`delete Deployment ${name}`, excusing(NOT_FOUND, deletion));
    }
    return items.length;
  }

  readNode(name: string): Promise<V1Node> {
    return this.#call("read the node", this.#core.readNode({ name }));
  }

  /** When the node's kubelet last renewed its lease, in milliseconds. */
  async readLeaseRenewal(name: string): Promise<number> {
    const leases = this.#coordination.listNamespacedLease({
      namespace: "kube-node-lease",
      fieldSelector: `metadata.name=${name}`,
    });
    // The client's types call it a Date, but the client leaves a MicroTime as text.
    return new Date((await this.#call("read the node's lease", leases)).items[0]?.spec?.renewTime ?? 0).getTime();
  }

  createPod(body: V1Pod): Promise<V1Pod> {
    return this.#call(
      `create pod ${body.metadata?.name}`,
      this.#core.createNamespacedPod({ namespace: NAMESPACE, body }),
    );
  }

  async listPods(labelSelector: string): Promise<V1Pod[]> {
    return (await this.#call("list pods", this.#core.listNamespacedPod({ namespace: NAMESPACE, labelSelector }))).items;
  }

  async listEvictionEvents(): Promise<CoreV1Event[]> {
    return (
      await this.#call(
        "list events",
        this.#core.listNamespacedEvent({ namespace: NAMESPACE, fieldSelector: "reason=Evicted" }),
      )
    ).items;
  }

  async deletePods(labelSelector: string): Promise<void> {
    const deletion = this.#core.deleteCollectionNamespacedPod({
      namespace: NAMESPACE,
      labelSelector,
      gracePeriodSeconds: 0,
    });
    await this.#call("delete pods", excusing(NOT_FOUND, deletion));
  }

  async #call<Value>(action: string, request: Promise<Value>): Promise<Value> {
    try {
      return await within("the API server", { seconds: REQUEST_SECONDS, signal: this.#signal }, request);
    } catch (error) {
      this.#signal.throwIfAborted();
      if (error instanceof DeadlineError) throw error;
      throw new MachineError(
        `cannot ${action}: ${error instanceof ApiException ? statusMessage(error.body) : messageOf(error)}`,
      );
    }
  }
}

async function excusing(code: number, request: Promise<unknown>): Promise<void> {
  await request.catch((error: unknown) => {
    if (!(error instanceof ApiException && error.code === code)) throw error;
  });
}

function statusMessage(body: unknown): string {
  try {
    return JSON.parse(String(body)).message;
  } catch {
    return JSON.stringify(body);
  }
}
