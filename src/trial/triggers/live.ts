// A live trial. It starts the growth, skips the long waits, brings restarted containers back to their size, and records what happens.

import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "../../host/wait.ts";
import { readStoredFormula } from "../../kubernetes/formulas/index.ts";
import { isCritical, podNameOf } from "../../kubernetes/pod.ts";
import {
  firstThresholdBytes,
  KUBELET_PERIOD_SECONDS,
  RANKING_AGE_SECONDS,
  type Rate,
  secondsToGrow,
  softWaitSeconds,
} from "../../model/race.ts";
import type { LiveTrigger } from "../../plan/plan.ts";
import { adjFollowingUsage } from "../../plan/triggers/live.ts";
import { MachineError } from "../../util/errors.ts";
import { groupBy } from "../../util/group-by.ts";
import { lowest, sum } from "../../util/numbers.ts";
import { formatBytes, GiB, MiB } from "../../util/quantity.ts";
import type { NodeProcess } from "../helper.ts";
import { KubeletPods } from "../kubernetes/kubelet-pods.ts";
import { LiveRecorder } from "../kubernetes/live-recorder.ts";
import { loadSeconds } from "../load.ts";
import { hasKubernetes } from "../node-connection.ts";
import { applyAdjs, protectOutsiders } from "../oom-score-adj.ts";
import { reserverOf } from "../reservations.ts";
import { forbidSwap } from "../shared-node.ts";
import type { TrialContext } from "../trial-context.ts";
import type { RunningProcess } from "../trial-pods.ts";

const POLL_MS = 300;
/** Where only the kernel can act, the moment does not matter. */
const KERNEL_LEAD_SECONDS = 3;
const SHORTEST_SKIP_SECONDS = 10;
/** After a death, for its memory to be freed and for its container to restart. */
const SETTLE_SECONDS = 3;
const QUIET_SECONDS_BEFORE_SKIP = 6;
/** A kubelet restarts a container at once the first time, and later with a back-off. */
const FIRST_RESTART_SECONDS = 20;
const BASE_SECONDS = 120;
const SECONDS_PER_DEATH = 60;
const LONGEST_SECONDS = 1800;
/** Sockets and page tables cost real memory, so a long skip stops short by this share, and a second skip does the rest. */
const LONG_SKIP_BYTES = 64 * GiB;
const LONG_SKIP_MARGIN = 1 / 10_000;
const SMALLEST_SHORTFALL_BYTES = 16 * MiB;

interface Grower extends Rate {
  process: RunningProcess;
}

export async function raceUntilSettled(trial: TrialContext): Promise<void> {
  const { plan, connection, pods } = trial;
  if (plan.trigger.kind !== "live" || !(pods instanceof KubeletPods) || !hasKubernetes(connection))
    throw new MachineError("live pressure needs its own plan, and a kubelet");
  await forbidSwap(trial);
  await protectOutsiders(trial);
  await new LiveTrial(trial, plan.trigger, new LiveRecorder(trial, connection, pods)).run();
}

class LiveTrial {
  readonly #trial: TrialContext;
  readonly #trigger: LiveTrigger;
  readonly #recorder: LiveRecorder;
  /** The processes that still grow. One that has died grows no more after its restart. */
  #growers: Grower[];
  /** By container, the processes of its present run. A container that is down has no entry. */
  readonly #running: Map<string, RunningProcess[]>;

  constructor(trial: TrialContext, trigger: LiveTrigger, recorder: LiveRecorder) {
    this.#trial = trial;
    this.#trigger = trigger;
    this.#recorder = recorder;
    this.#running = groupBy(trial.processes, ({ group }) => group.container);
    this.#growers = trial.processes.flatMap((process) =>
      process.growth
        ? { process, bytesPerSecond: process.growth.bytesPerSecond, leftBytes: process.growth.mostBytes }
        : [],
    );
  }

  async run(): Promise<void> {
    const { plan, connection, step } = this.#trial;
    const recorder = this.#recorder;
    step.update("skipping ahead");
    const waitSeconds = -(await this.#skipAhead(0, this.#drawLead()));
    // A node that fills at once must still give the kubelet time to measure the pods, and a random phase.
    if (waitSeconds > 0) await sleep(1000 * waitSeconds, undefined, { signal: connection.signal });
    await this.#followUsage();
    await recorder.start();
    await Promise.all(this.#growers.map(({ process }) => connection.helper.burst(process.pid)));

    const graceSeconds = plan.node.thresholds ? softWaitSeconds(plan.node.thresholds) : 0;
    const deadlineSeconds =
      Math.min(LONGEST_SECONDS, BASE_SECONDS + SECONDS_PER_DEATH * plan.containers.length) + 3 * graceSeconds;
    const lead = this.#drawLead();
    for (let [lastSeconds, scoredSeconds] = [0, 0]; recorder.seconds < deadlineSeconds; ) {
      await sleep(POLL_MS, undefined, { signal: connection.signal });
      const listed = await recorder.look(this.#running.size < plan.containers.length);
      for (const grower of this.#growers)
        grower.leftBytes = Math.max(0, grower.leftBytes - grower.bytesPerSecond * (recorder.seconds - lastSeconds));
      lastSeconds = recorder.seconds;
      step.update(`${Math.round(recorder.seconds)} s, ${formatBytes(Math.max(0, recorder.roomBytes))} left`);
      if (listed) await this.#followContainers(listed);
      if (recorder.seconds - scoredSeconds >= 1 - POLL_MS / 2000) {
        scoredSeconds = recorder.seconds;
        await this.#followUsage();
      }
      const isGrowing = this.#growers.some(({ leftBytes }) => leftBytes > 0);
      if (recorder.hasUnexplainedDeath) continue;
      if (!isGrowing && recorder.quietSeconds >= SETTLE_SECONDS && recorder.roomBytes > this.#thresholdBytes())
        return recorder.finish();
      if (
        isGrowing &&
        recorder.quietSeconds >= (this.#awaitsRestart() ? FIRST_RESTART_SECONDS : QUIET_SECONDS_BEFORE_SKIP)
      )
        await this.#skipAhead(SHORTEST_SKIP_SECONDS, lead);
    }
  }

  /** Long enough for the kubelet to measure the pods, and at a random phase of its period. */
  #drawLead(): number {
    return RANKING_AGE_SECONDS + KUBELET_PERIOD_SECONDS * this.#trial.random();
  }

  #awaitsRestart(): boolean {
    const { pods, containers } = this.#trial.plan;
    const staysDown = (name: string): boolean =>
      this.#recorder.wasEvicted(name) || pods.some((pod) => pod.name === name && pod.restartPolicy === "Never");
    return containers.some(
      ({ id }) => !this.#running.has(id) && !this.#recorder.hasRestarted(id) && !staysDown(podNameOf(id)),
    );
  }

  /** 0 if the kubelet has no pod left to evict. */
  #thresholdBytes(): number {
    const { pods, node } = this.#trial.plan;
    const canEvict = pods.some((pod) => !isCritical(pod) && !this.#recorder.wasEvicted(pod.name));
    return canEvict && node.thresholds ? firstThresholdBytes(node.thresholds) : 0;
  }

  /**
   * Grows at once to shortly before the next threshold or limit, if that saves `leastSeconds`. Returns how many seconds
   * can be skipped, which is negative if a threshold is nearer than the kubelet needs.
   */
  async #skipAhead(leastSeconds: number, kubeletLeadSeconds: number): Promise<number> {
    const { connection, processes } = this.#trial;
    const { helper, podsCgroup, signal } = connection;
    const [growers, thresholdBytes] = [this.#growers, this.#thresholdBytes()];
    const lead = thresholdBytes > 0 ? kubeletLeadSeconds : KERNEL_LEAD_SECONDS;
    const skippableAt = (roomBytes: number): number => secondsToGrow(growers, roomBytes - thresholdBytes) - lead;
    if (leastSeconds > 0 && skippableAt(this.#recorder.roomBytes) < leastSeconds) return 0;

    const before = await helper.readRoom(podsCgroup);
    const cgroups = new Set(growers.flatMap(({ process }) => [process.cgroup, posix.dirname(process.cgroup)]));
    const toOwnLimits = await Promise.all(
      [...cgroups].map(async (cgroup) => {
        const own = growers.filter(({ process }) => process.cgroup.startsWith(cgroup));
        return secondsToGrow(own, (await helper.readRoom(cgroup)).roomBytes);
      }),
    );
    const toLastStop = Math.max(...growers.map(({ leftBytes, bytesPerSecond }) => leftBytes / bytesPerSecond));
    const toKernel = lowest([...toOwnLimits, toLastStop]) - KERNEL_LEAD_SECONDS;
    const allSeconds = Math.min(skippableAt(before.roomBytes), Math.max(0, toKernel));
    if (allSeconds <= leastSeconds) return allSeconds;
    const isLong = allSeconds * sum(growers.map(({ bytesPerSecond }) => bytesPerSecond)) > LONG_SKIP_BYTES;
    const seconds = isLong ? allSeconds * (1 - LONG_SKIP_MARGIN) : allSeconds;

    const jumps = growers.map((grower) => ({
      grower,
      bytes: Math.floor(Math.min(grower.leftBytes, grower.bytesPerSecond * seconds)),
    }));
    const allBytes = sum(jumps.map(({ bytes }) => bytes));
    await reserverOf(connection).expect(allBytes);
    for (const { grower, bytes } of jumps) grower.leftBytes -= bytes;
    this.#recorder.noteSkip(allBytes, seconds);
    await Promise.all(jumps.map(({ grower, bytes }) => helper.grow(grower.process.pid, bytes)));
    let hasKill = false;
    await waitFor("the growth to be skipped", { seconds: loadSeconds(processes), signal }, async () => {
      const { reservedBytes } = await helper.readRoom(podsCgroup);
      const loss = await reserverOf(connection).findLoss();
      if (loss) throw new MachineError(loss);
      // A death on the way frees memory, and the trial goes on from there.
      hasKill = await this.#recorder.hasNewKill();
      return hasKill || reservedBytes - before.reservedBytes >= allBytes - MiB * jumps.length;
    });
    return isLong && !hasKill ? Math.max(0, await this.#skipAhead(0, kubeletLeadSeconds)) : seconds;
  }

  /** Notes each container that ended or restarted. A restarted container gets the formula's value before it grows. */
  async #followContainers(listed: readonly NodeProcess[]): Promise<void> {
    const { processes, connection } = this.#trial;
    const [pids, byName] = [new Set(listed.map(({ pid }) => pid)), new Map(listed.map((one) => [one.name, one]))];
    this.#growers = this.#growers.filter(
      ({ process }) => pids.has(process.pid) && !this.#recorder.wasKilled(process.group.id),
    );
    for (const [container, planned] of groupBy(processes, ({ group }) => group.container)) {
      if (this.#running.get(container)?.some(({ pid }) => pids.has(pid))) continue;
      if (this.#running.delete(container)) this.#recorder.noteEnd(container);
      const fresh = planned.flatMap((one) => (byName.has(one.name) ? { ...one, ...byName.get(one.name) } : []));
      if (fresh.length < planned.length || this.#recorder.wasEvicted(podNameOf(container))) continue;
      this.#running.set(container, fresh);
      await applyAdjs({ ...this.#trial, processes: fresh });
      const started = (await connection.helper.listProcesses()).find(({ pid }) => pid === fresh[0]?.pid);
      this.#recorder.noteRestart(container, started?.oomScoreAdj);
      await reserverOf(connection).expect(sum(fresh.map(({ group }) => group.steadyBytes)));
      await Promise.all(fresh.map(({ pid, group }) => connection.helper.grow(pid, group.steadyBytes)));
    }
    const residentOf = new Map(listed.map(({ pid, residentBytes }) => [pid, residentBytes]));
    const shortfalls = [...this.#running.values()]
      .flat()
      .map(({ pid, group }) => Math.max(0, group.steadyBytes - (residentOf.get(pid) ?? Infinity)));
    if (sum(shortfalls) > SMALLEST_SHORTFALL_BYTES) await reserverOf(connection).expect(sum(shortfalls));
  }

  /** Applies a formula with `U` again to each container that grows, as a node agent would. */
  async #followUsage(): Promise<void> {
    if (this.#trigger.formula === undefined) return;
    const { plan, connection } = this.#trial;
    const isPinned = (id: string): boolean => id in plan.assumptions.pinnedAdjs;
    const adjAt = adjFollowingUsage(
      readStoredFormula(this.#trigger.formula),
      plan.pods,
      plan.nodeMemoryBytes,
      isPinned,
    );
    const listed = await connection.helper.listProcesses();
    for (const [cgroup, [{ process }]] of groupBy(this.#growers, (one) => one.process.cgroup)) {
      const { container } = process.group;
      const adj = adjAt(container, (await connection.helper.readRoom(cgroup)).usedBytes);
      const fixed = new Set(this.#running.get(container)?.flatMap(({ pid, group }) => (group.hasFixedAdj ? pid : [])));
      const stale = listed.filter((one) => one.cgroup === cgroup && one.oomScoreAdj !== adj && !fixed.has(one.pid));
      if (adj !== undefined) await Promise.all(stale.map(({ pid }) => connection.helper.setAdj(pid, adj)));
    }
  }
}
