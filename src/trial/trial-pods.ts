import { randomBytes } from "node:crypto";
import type { V1Pod } from "@kubernetes/client-node";
import { waitFor } from "../host/wait.ts";
import { type Container, containerId, podNameOf } from "../kubernetes/pod.ts";
import type { Plan } from "../plan/plan.ts";
import type { Assignment, ContainerStatus, Eviction, WorkingSet } from "../record/evidence.ts";
import { shuffled } from "../util/random.ts";
import type { ProcessGroup } from "../workload/candidates.ts";
import { isOutside } from "../workload/workload.ts";
import type { NodeProcess } from "./helper.ts";
import { readKubeletWorkingSets } from "./kubelet-statistics.ts";
import type { NodeConnection } from "./node-connection.ts";
import {
  deployedContainerName,
  deployedPodName,
  hostProcessPodManifest,
  LABEL,
  priorityClassOf,
  workloadManifest,
} from "./pod-manifests.ts";
import { containerStatusesOf, inOrderOfTime, requireStarting, toContainerStatus, wasEvicted } from "./pod-status.ts";
import type { ProcessNamer } from "./process-names.ts";

export interface PlannedProcess {
  name: string;
  group: ProcessGroup;
}

export type RunningProcess = PlannedProcess & NodeProcess;

const START_SECONDS = 120;
const START_SECONDS_PER_CONTAINER = 10;

/** The fresh pods of one trial. */
export class TrialPods {
  readonly processes: PlannedProcess[];
  readonly #plan: Plan;
  readonly #connection: NodeConnection;
  readonly #label = `trial-${randomBytes(4).toString("hex")}`;

  constructor(plan: Plan, connection: NodeConnection, namer: ProcessNamer) {
    this.#plan = plan;
    this.#connection = connection;
    this.processes = plan.groups.flatMap((group) =>
      Array.from({ length: group.count }, () => ({ name: namer.next(group.id), group })),
    );
  }

  /** Returns once every process is there, small and waiting. The kernel breaks ties by age, so they start in a random order. */
  async start(random: () => number): Promise<RunningProcess[]> {
    const { api, helper, node, signal } = this.#connection;
    for (const [podIndex, pod] of shuffled([...this.#plan.pods.entries()], random)) {
      const priorityClass = priorityClassOf(pod);
      if (priorityClass?.valueToCreate) await api.createPriorityClass(priorityClass.name, priorityClass.valueToCreate);
      await api.createPod(
        workloadManifest(pod, {
          node,
          trialLabel: this.#label,
          podIndex,
          isAliased: this.#plan.groups.some(({ id, aliasedBytes }) => aliasedBytes && podNameOf(id) === pod.name),
          random,
          argumentsFor: (container) => this.#argumentsFor(containerId(pod, container), container.role),
        }),
      );
    }
    const outside = this.#plan.groups.filter(({ id }) => isOutside(id)).map(({ id }) => this.#holdArguments(id));
    if (outside.length > 0) await api.createPod(hostProcessPodManifest(node, this.#label, outside));

    const seconds = START_SECONDS + START_SECONDS_PER_CONTAINER * (this.#plan.containers.length + outside.length);
    const started = await waitFor("the workload's processes to start", { seconds, signal }, async () => {
      const running = this.find(await helper.listProcesses());
      if (running.length === this.processes.length) return running;
      (await this.#readPods()).forEach(requireStarting);
      return undefined;
    });
    for (const { pid } of started.filter(({ group }) => isOutside(group.id))) await helper.moveOutOfPod(pid);
    return started;
  }

  find(processes: readonly NodeProcess[]): RunningProcess[] {
    const byName = new Map(processes.map((process) => [process.name, process]));
    return this.processes.flatMap((one) => {
      const process = byName.get(one.name);
      return process ? [{ ...one, ...process }] : [];
    });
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
    const measured = await readKubeletWorkingSets(this.#connection);
    return this.#plan.pods.flatMap(({ name }, index) => {
      const bytes = measured.get(deployedPodName(this.#label, index));
      return bytes === undefined ? [] : [{ pod: name, bytes }];
    });
  }

  /** In the kubelet's order, as far as the pods' statuses bear it out. */
  async readEvictions(): Promise<Eviction[]> {
    const evicted = new Set((await this.#readPods()).filter(wasEvicted).map(({ metadata }) => metadata?.name));
    const names = new Map(this.#plan.pods.map(({ name }, index) => [deployedPodName(this.#label, index), name]));
    const evictions = new Map<string, Eviction>();
    for (const {
      involvedObject: { name = "" },
      message = "",
    } of inOrderOfTime(await this.#connection.api.listEvictionEvents())) {
      const pod = names.get(name);
      if (pod === undefined || evictions.has(pod)) continue;
      if (!evicted.has(name)) break;
      evictions.set(pod, { pod, message });
    }
    return [...evictions.values()];
  }

  /** Returns once the processes' memory is free. The kubelet finishes the rest in its own time. */
  async remove(): Promise<void> {
    const { api, helper, signal } = this.#connection;
    await api.deletePods(`${LABEL}=${this.#label}`);
    await waitFor("the workload's processes to end", { seconds: START_SECONDS, signal }, async () => {
      await helper.endWorkload();
      return this.find(await helper.listProcesses()).length === 0;
    });
  }

  /** A container that does not run in the workload is still in its pod's spec, where it counts for the others' oom_score_adj values. */
  #argumentsFor(container: string, role: Container["role"]): string[] {
    if (this.#plan.groups.some((group) => group.container === container)) return this.#holdArguments(container);
    return [role === "init" ? "done" : "idle"];
  }

  #holdArguments(container: string): string[] {
    const processes = this.processes.filter(({ group }) => group.container === container);
    const specOf = ({ name, group }: PlannedProcess): string =>
      [name, group.steadyBytes, group.bytes, group.aliasedBytes ?? 0, group.burstBytesPerSecond ?? 0].join(":");
    return ["hold", ...processes.map(specOf)];
  }

  #readPods(): Promise<V1Pod[]> {
    return this.#connection.api.listPods(`${LABEL}=${this.#label}`);
  }

  #locateContainers(pods: readonly V1Pod[]): { id: string; pod: V1Pod | undefined; deployedName: string }[] {
    return this.#plan.pods.flatMap((planned, podIndex) => {
      const pod = pods.find(({ metadata }) => metadata?.name === deployedPodName(this.#label, podIndex));
      return planned.containers.map((container, index) => ({
        id: containerId(planned, container),
        pod,
        deployedName: deployedContainerName(index),
      }));
    });
  }
}
