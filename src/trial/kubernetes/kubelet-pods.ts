import { randomBytes } from "node:crypto";
import type { V1Pod } from "@kubernetes/client-node";
import { type Deadline, waitFor } from "../../host/wait.ts";
import { identifyCgroup } from "../../kernel/cgroup-path.ts";
import { type Container, containerId, type Pod, podNameOf } from "../../kubernetes/pod.ts";
import { isOutside } from "../../model/kill.ts";
import { MOST_PODS_WITH_KUBELET } from "../../plan/fit.ts";
import type { Assignment, ContainerStatus, Eviction, WorkingSet } from "../../record/evidence.ts";
import { groupBy } from "../../util/group-by.ts";
import type { Step } from "../../util/progress.ts";
import { shuffled } from "../../util/random.ts";
import type { KubernetesConnection } from "../node-connection.ts";
import { type RunningProcess, TrialPods } from "../trial-pods.ts";
import { readKubeletWorkingSets } from "./kubelet-statistics.ts";
import {
  deployedContainerName,
  deployedPodName,
  hostProcessPodManifest,
  LABEL,
  priorityClassOf,
  workloadManifest,
} from "./pod-manifests.ts";
import { containerStatusesOf, requireStarting, toContainerStatus, wallSecondsOf, wasEvicted } from "./pod-status.ts";

const START_SECONDS = 120;
const START_SECONDS_PER_CONTAINER = 10;
/** With many more, the runtime of a slow node misses its deadlines, and containers fail. */
const MOST_STARTING_PODS = 6;
/** The cluster's own, and a few of the last trial's that are still being removed. */
const MOST_OTHER_PODS = 16;

/** Pods that a kubelet runs. */
export class KubeletPods extends TrialPods<KubernetesConnection> {
  readonly #label = `trial-${randomBytes(4).toString("hex")}`;

  async start(random: () => number, step: Step): Promise<RunningProcess[]> {
    const { api, helper, node, signal } = this.connection;
    const deadline = { seconds: START_SECONDS + START_SECONDS_PER_CONTAINER * this.specs.size, signal };
    await this.#waitForEarlierPods(signal);
    await this.#createPods(random, deadline, step);
    const outside = [...this.specs].filter(([id]) => isOutside(id)).map(([, specs]) => ["hold", ...specs]);
    if (outside.length > 0) await api.createPod(hostProcessPodManifest(node, this.#label, outside));

    const started = await waitFor("the workload's processes to start", deadline, async () => {
      const running = await this.listRunning();
      if (running.length === this.processes.length) return running;
      (await this.#readPods()).forEach(requireStarting);
      return undefined;
    });
    for (const { pid } of started.filter(({ group }) => isOutside(group.id))) await helper.moveOutOfPod(pid);
    return started;
  }

  async readAssignments(untouched: readonly RunningProcess[]): Promise<Assignment[]> {
    const pods = await this.#readPods();
    return this.#locateContainers(pods).flatMap(({ id, pod }) => {
      const one = untouched.find(({ group }) => group.container === id);
      return one ? [{ container: id, qos: pod?.status?.qosClass ?? "unknown", oomScoreAdj: one.oomScoreAdj }] : [];
    });
  }

  async readStatuses(): Promise<ContainerStatus[]> {
    return this.#locateContainers(await this.#readPods()).map(({ id, pod, deployedName }) =>
      toContainerStatus(
        id,
        containerStatusesOf(pod).find(({ name }) => name === deployedName),
      ),
    );
  }

  async readWorkingSets(): Promise<WorkingSet[]> {
    const measured = await readKubeletWorkingSets(this.connection);
    return this.plan.pods.flatMap(({ name }, index) => {
      const bytes = measured.get(deployedPodName(this.#label, index));
      return bytes === undefined ? [] : [{ pod: name, bytes }];
    });
  }

  /** In the kubelet's order, as far as the pods' statuses bear it out. */
  async readEvictions(): Promise<Eviction[]> {
    const evicted = new Set((await this.#readPods()).filter(wasEvicted).map(({ metadata }) => metadata?.name));
    const notices = await this.readEvictionNotices();
    const end = notices.findIndex(({ deployedName }) => !evicted.has(deployedName));
    return notices.slice(0, end < 0 ? undefined : end).map(({ pod, message }) => ({ pod, message }));
  }

  /** The first Event of each pod that the kubelet has started to evict, in the order of the node's clock. */
  async readEvictionNotices(): Promise<(Eviction & { deployedName: string; wallSeconds: number })[]> {
    const names = new Map(this.plan.pods.map(({ name }, index) => [deployedPodName(this.#label, index), name]));
    const notices = (await this.connection.api.listEvictionEvents())
      .flatMap((event) => {
        const { name: deployedName = "" } = event.involvedObject;
        const pod = names.get(deployedName);
        return pod === undefined
          ? []
          : { pod, deployedName, message: event.message ?? "", wallSeconds: wallSecondsOf(event) };
      })
      .sort((a, b) => a.wallSeconds - b.wallSeconds);
    return [...groupBy(notices, ({ pod }) => pod).values()].map(([first]) => first);
  }

  /** The kubelet finishes the rest in its own time. A live pod may restart until its sandbox is gone, and still holds its request. */
  async remove(): Promise<void> {
    const { api, helper, signal } = this.connection;
    const livePods = this.plan.trigger.kind === "live" ? await this.#readPods() : [];
    await api.deletePods(`${LABEL}=${this.#label}`);
    await this.endProcesses();
    if (livePods.length === 0) return;
    const uids = new Set(livePods.map(({ metadata }) => metadata?.uid));
    await waitFor(
      "the pods to go",
      { seconds: START_SECONDS + START_SECONDS_PER_CONTAINER * this.specs.size, signal },
      async () => (await helper.listProcesses()).every(({ cgroup }) => !uids.has(identifyCgroup(cgroup).podUid ?? "")),
    );
  }

  /** The node has memory for the shims of one trial's pods. */
  async #waitForEarlierPods(signal: AbortSignal): Promise<void> {
    const seconds = START_SECONDS_PER_CONTAINER * MOST_PODS_WITH_KUBELET;
    await waitFor("the last trial's pods to go", { seconds, signal }, async () => {
      const processes = await this.connection.helper.listProcesses();
      return new Set(processes.flatMap(({ cgroup }) => identifyCgroup(cgroup).podUid ?? [])).size <= MOST_OTHER_PODS;
    });
  }

  async #createPods(random: () => number, deadline: Deadline, step: Step): Promise<void> {
    const { pods } = this.plan;
    let startedCount = 0;
    for (const [createdCount, [podIndex, pod]] of shuffled([...pods.entries()], random).entries()) {
      await waitFor("the workload's pods to start", deadline, async () => {
        if (createdCount - startedCount < MOST_STARTING_PODS) return true;
        const created = await this.#readPods();
        created.forEach(requireStarting);
        startedCount = created.filter((one) => containerStatusesOf(one).some(({ state }) => state?.running)).length;
        step.update(`${startedCount} of ${pods.length} pods started`);
        return createdCount - startedCount < MOST_STARTING_PODS;
      });
      await this.#createPod(pod, podIndex, random);
    }
  }

  async #createPod(pod: Pod, podIndex: number, random: () => number): Promise<void> {
    const { api, node } = this.connection;
    const priorityClass = priorityClassOf(pod);
    if (priorityClass?.valueToCreate) await api.createPriorityClass(priorityClass.name, priorityClass.valueToCreate);
    await api.createPod(
      workloadManifest(pod, {
        node,
        trialLabel: this.#label,
        podIndex,
        isAliased: this.plan.groups.some(({ id, aliasedBytes }) => aliasedBytes && podNameOf(id) === pod.name),
        restarts: this.plan.trigger.kind === "live",
        random,
        argumentsFor: (container) => this.#argumentsFor(containerId(pod, container), container.role),
      }),
    );
  }

  /** A container that does not run in the workload is still in its pod's spec, where it counts for the others' oom_score_adj values. */
  #argumentsFor(container: string, role: Container["role"]): string[] {
    const specs = this.specs.get(container);
    return specs ? ["hold", ...specs] : [role === "init" ? "done" : "idle"];
  }

  #readPods(): Promise<V1Pod[]> {
    return this.connection.api.listPods(`${LABEL}=${this.#label}`);
  }

  #locateContainers(pods: readonly V1Pod[]): { id: string; pod: V1Pod | undefined; deployedName: string }[] {
    return this.plan.pods.flatMap((planned, podIndex) => {
      const pod = pods.find(({ metadata }) => metadata?.name === deployedPodName(this.#label, podIndex));
      return planned.containers.map((container, index) => ({
        id: containerId(planned, container),
        pod,
        deployedName: deployedContainerName(index),
      }));
    });
  }
}
