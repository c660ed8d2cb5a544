import { randomBytes, randomUUID } from "node:crypto";
import { waitFor } from "../../host/wait.ts";
import { containerId, effectiveMemoryLimit, type Pod } from "../../kubernetes/pod.ts";
import { qosClass } from "../../kubernetes/qos.ts";
import { isOutside } from "../../model/kill.ts";
import { shuffled } from "../../util/random.ts";
import { SYSTEM_CGROUP } from "../helper.ts";
import { type RunningProcess, TrialPods } from "../trial-pods.ts";

const START_SECONDS = 120;
const CONTAINER_ID_BYTES = 32;

/** Pods with no kubelet: the helper makes the cgroups that a kubelet and its runtime would, and starts the processes in them. */
export class CgroupPods extends TrialPods {
  /** Parents first. */
  readonly #cgroups: string[] = [];

  async start(random: () => number): Promise<RunningProcess[]> {
    const { helper, podsCgroup, signal } = this.connection;
    const adjs = new Map(this.plan.containers.map(({ id, oomScoreAdj }) => [id, oomScoreAdj]));
    await helper.writeCgroupFile(podsCgroup, "memory.max", this.plan.node.podsLimitBytes ?? "max");
    for (const pod of shuffled(this.plan.pods, random)) await Promise.all(this.#launchPod(pod, adjs, random));
    for (const [id, specs] of this.specs) if (isOutside(id)) await helper.launch(SYSTEM_CGROUP, 0, "host", specs);
    return waitFor("the workload's processes to start", { seconds: START_SECONDS, signal }, async () => {
      const running = await this.listRunning();
      return running.length === this.processes.length && running;
    });
  }

  async readAssignments(): Promise<[]> {
    return [];
  }

  async readStatuses(): Promise<[]> {
    return [];
  }

  async remove(): Promise<void> {
    const { helper, signal } = this.connection;
    await this.endProcesses();
    // A process that has given up its memory may still be in its cgroup.
    for (const cgroup of this.#cgroups.toReversed())
      await waitFor(`${cgroup} to be empty`, { seconds: START_SECONDS, signal }, () => helper.removeCgroup(cgroup));
  }

  /** The helper answers in order, so no request waits for the one before it. */
  #launchPod(pod: Pod, adjs: ReadonlyMap<string, number>, random: () => number): Promise<void>[] {
    const { helper, podsCgroup } = this.connection;
    const qos = qosClass(pod);
    const podCgroup = `${podsCgroup}${qos === "Guaranteed" ? "" : `/${qos.toLowerCase()}`}/pod${randomUUID()}`;
    return [
      ...this.#makeCgroup(podCgroup, pod.resources?.limits.memory),
      helper.writeCgroupFile(podCgroup, "cgroup.subtree_control", "+memory"),
      ...shuffled(pod.containers, random).flatMap((container) => {
        const id = containerId(pod, container);
        const specs = this.specs.get(id);
        if (!specs) return [];
        const cgroup = `${podCgroup}/${randomBytes(CONTAINER_ID_BYTES).toString("hex")}`;
        return [
          ...this.#makeCgroup(cgroup, effectiveMemoryLimit(pod, container)),
          helper.writeCgroupFile(cgroup, "memory.oom.group", Number(this.plan.node.groupKill)),
          helper.launch(cgroup, adjs.get(id) ?? 0, "container", specs),
        ];
      }),
    ];
  }

  #makeCgroup(cgroup: string, limitBytes: number | undefined): Promise<void>[] {
    const { helper } = this.connection;
    this.#cgroups.push(cgroup);
    return [
      helper.makeCgroup(cgroup),
      ...(limitBytes ? [helper.writeCgroupFile(cgroup, "memory.max", limitBytes)] : []),
    ];
  }
}
