// A leak on a node that can hang. The host watches the node's lease and the kubelet's health, since the guest may stop answering.

import { setTimeout as sleep } from "node:timers/promises";
import { DeadlineError, waitFor } from "../../host/wait.ts";
import { firstThresholdBytes, RANKING_AGE_SECONDS, softWaitSeconds } from "../../model/race.ts";
import { PROGRAM_BYTES, watermarksOf } from "../../plan/paged-leak.ts";
import { LEASE_SECONDS, type LiveEvidence, type RecordedEvent } from "../../record/evidence.ts";
import { MachineError } from "../../util/errors.ts";
import { roundDown } from "../../util/numbers.ts";
import { formatBytes, KiB, MiB } from "../../util/quantity.ts";
import { type Helper, SYSTEM_CGROUP } from "../helper.ts";
import { KubeletPods } from "../kubernetes/kubelet-pods.ts";
import { openKubelet } from "../kubernetes/kubelet-statistics.ts";
import { fillSeconds } from "../load.ts";
import { hasKubernetes, type KubernetesConnection } from "../node-connection.ts";
import type { TrialContext } from "../trial-context.ts";
import type { RunningProcess } from "../trial-pods.ts";

const LOOK_MS = 1000;
/** A file in a tmpfs is the rest of the system. Like the daemons' own memory, the kernel cannot reclaim it. */
const SYSTEM_FILE = "/run/system-memory";
/** The kubelet measures the pods in this time, so a fast leak starts only after it. */
const LEAD_SECONDS = RANKING_AGE_SECONDS;
/** After the leak could have taken all memory, for a stall to end or to outlast the lease. */
const STALL_SECONDS = 200;
const LONGEST_SECONDS = 1800;
/** The kubelet renews its lease every 10 s, and posts an eviction's Event within that time. */
const SETTLE_SECONDS = 10;

const rounded = (seconds: number): number => Math.round(seconds * 10) / 10;

export async function leakOnPagedNode(trial: TrialContext): Promise<void> {
  const { plan, connection, pods, processes, evidence, step, random } = trial;
  const { trigger, node } = plan;
  const leak = processes.find(({ group }) => trigger.kind === "paged-leak" && group.id === trigger.leak);
  if (!leak || !node.paging || !(pods instanceof KubeletPods) || !hasKubernetes(connection) || !connection.node.paging)
    throw new MachineError("a node that can hang needs its own plan, and a vm cluster");
  const { helper, podsCgroup, signal } = connection;
  const rate = leak.group.burstBytesPerSecond ?? 0;

  // A process takes its next order only once it has read its program.
  await waitFor("the pods to read their programs", { seconds: fillSeconds(0), signal }, async () =>
    (await pods.listRunning()).every(
      ({ residentBytes, group }) => residentBytes >= PROGRAM_BYTES + group.steadyBytes - plan.toleranceBytes,
    ),
  );
  step.update("using memory outside pods");
  await helper.writeFile("/proc/sys/vm/drop_caches", 3);
  await helper.fillFile(SYSTEM_FILE, Math.max(0, node.paging.systemBytes - (await readSystemBytes(connection))));
  const systemBytes = await readSystemBytes(connection);

  step.update("skipping ahead");
  const { minFreeBytes, scaleFactor } = watermarksOf(node.paging, plan.domain.totalBytes);
  const [room, figure] = [await helper.readRoom(podsCgroup), await helper.readMemoryFigures()];
  const highWatermarkBytes = minFreeBytes + Math.max(minFreeBytes / 2, (plan.domain.totalBytes * scaleFactor) / 5000);
  const thresholdBytes = node.thresholds ? firstThresholdBytes(node.thresholds) : 0;
  // The skip ends before the kernel starts to reclaim, and before either of the kubelet's signals can reach a threshold.
  const calmBytes = Math.min(
    figure("MemFree") - Math.max(highWatermarkBytes, thresholdBytes),
    room.roomBytes - thresholdBytes,
  );
  const leadSeconds = LEAD_SECONDS * (1 + random() / 2);
  const skippedBytes = roundDown(Math.max(0, calmBytes - rate * leadSeconds), 2 * MiB);
  await helper.grow(leak.pid, skippedBytes);
  await waitFor("the growth to be skipped", { seconds: fillSeconds(skippedBytes), signal }, async () => {
    const { usedBytes } = await helper.readRoom(podsCgroup);
    return usedBytes - room.usedBytes >= skippedBytes - 8 * MiB;
  });
  await sleep(1000 * Math.max(0, leadSeconds - calmBytes / rate), undefined, { signal });

  connection.node.paging.throttleDisk();
  const { monotonicSeconds, wallSeconds } = await helper.readRoom(podsCgroup);
  const skip = { seconds: 0, event: "skip", bytes: skippedBytes, skippedSeconds: skippedBytes / rate } as const;
  evidence.live = {
    kernelClockSeconds: monotonicSeconds,
    samples: [],
    events: [...(skippedBytes > 0 ? [skip] : []), { seconds: 0, event: "growth" }],
    longestStallSeconds: 0,
    hasSettled: false,
    systemBytes,
  };
  const watcher = new NodeWatcher(trial, connection, pods, leak, evidence.live, wallSeconds);
  await helper.burst(leak.pid);
  const leftBytes = Math.min(room.roomBytes, nodeRoomOf(figure, minFreeBytes)) - skippedBytes;
  const graceSeconds = node.thresholds ? softWaitSeconds(node.thresholds) : 0;
  await watcher.watch(Math.min(LONGEST_SECONDS, leftBytes / rate + STALL_SECONDS + graceSeconds), minFreeBytes);
}

type MemoryFigures = Awaited<ReturnType<Helper["readMemoryFigures"]>>;

/** What a leak can still take, if the kernel drops every page of every program. */
function nodeRoomOf(figure: MemoryFigures, minFreeBytes: number): number {
  return figure("MemFree") + figure("Active(file)") + figure("Inactive(file)") - minFreeBytes;
}

/** With the caches dropped, this is the kernel, the daemons and the pages of their programs. */
async function readSystemBytes({ helper, podsCgroup }: KubernetesConnection): Promise<number> {
  const [figure, { usedBytes }] = [await helper.readMemoryFigures(), await helper.readRoom(podsCgroup)];
  return figure("MemTotal") - figure("Hugetlb") - figure("MemFree") - usedBytes;
}

/** Its clock is the host's, and starts with the leak. */
class NodeWatcher {
  readonly #trial: TrialContext;
  readonly #connection: KubernetesConnection;
  readonly #pods: KubeletPods;
  readonly #leak: RunningProcess;
  readonly #record: LiveEvidence;
  readonly #startWallSeconds: number;
  readonly #startedAt = performance.now();
  readonly #done = new AbortController();
  /** When the kubelet last said that it is healthy, and when the leak was first seen dead. */
  #healthySeconds = 0;
  #deadSeconds = Infinity;

  constructor(
    trial: TrialContext,
    connection: KubernetesConnection,
    pods: KubeletPods,
    leak: RunningProcess,
    record: LiveEvidence,
    startWallSeconds: number,
  ) {
    this.#trial = trial;
    this.#connection = connection;
    this.#pods = pods;
    this.#leak = leak;
    this.#record = record;
    this.#startWallSeconds = startWallSeconds;
  }

  get #seconds(): number {
    return (performance.now() - this.#startedAt) / 1000;
  }

  /** Ends once the node is NotReady, or the leak is dead and the kubelet has renewed its lease, or at the deadline. */
  async watch(deadlineSeconds: number, minFreeBytes: number): Promise<void> {
    const { api, node } = this.#connection;
    const signal = AbortSignal.any([this.#connection.signal, this.#done.signal]);
    const askKubelet = await openKubelet(this.#connection, signal);
    const rereadAtStart = await this.#readRereadBytes();
    // A stalled guest holds up either question for as long as the stall lasts, so each has a loop of its own.
    const repeat = async (look: () => Promise<void>): Promise<void> => {
      while (!signal.aborted) await look().then(() => sleep(LOOK_MS));
    };
    let failure: unknown;
    repeat(() => this.#lookInside(minFreeBytes, rereadAtStart)).catch((error: unknown) => {
      if (!(error instanceof DeadlineError)) failure = error;
    });
    void repeat(async () => {
      const answer = await askKubelet("/healthz").catch(() => "");
      if (answer === "ok") this.#healthySeconds = this.#seconds;
    });
    try {
      for (let lease = { renewTime: 0, seconds: 0 }; this.#seconds < deadlineSeconds; ) {
        await sleep(LOOK_MS, undefined, { signal });
        if (failure) throw failure;
        const renewTime = await api.readLeaseRenewal(node.name);
        if (renewTime !== lease.renewTime) lease = { renewTime, seconds: this.#seconds };
        this.#record.longestLeaseGapSeconds = Math.max(
          this.#record.longestLeaseGapSeconds ?? 0,
          rounded(this.#seconds - lease.seconds),
        );
        await this.#readEvictions();
        const silentSeconds = Math.max(0, this.#seconds - this.#healthySeconds - LOOK_MS / 1000);
        this.#record.longestStallSeconds = Math.max(this.#record.longestStallSeconds, rounded(silentSeconds));
        this.#showProgress(silentSeconds);
        if (this.#seconds - lease.seconds > LEASE_SECONDS) return this.#note({ event: "not-ready" });
        this.#record.hasSettled =
          Math.min(lease.seconds, this.#healthySeconds) > this.#deadSeconds &&
          this.#seconds > this.#deadSeconds + SETTLE_SECONDS;
        if (this.#record.hasSettled) return;
      }
    } finally {
      this.#done.abort();
    }
  }

  #showProgress(silentSeconds: number): void {
    const { roomBytes = 0, nodeRoomBytes = 0 } = this.#record.samples.at(-1) ?? {};
    const left = `${formatBytes(Math.max(0, Math.min(roomBytes, nodeRoomBytes)))} left`;
    const silence = silentSeconds >= 3 ? `, no answer from the kubelet for ${Math.round(silentSeconds)} s` : "";
    this.#trial.step.update(`${Math.round(this.#seconds)} s, ${left}${silence}`);
  }

  async #lookInside(minFreeBytes: number, rereadAtStart: number): Promise<void> {
    const { helper, podsCgroup } = this.#connection;
    const [{ roomBytes }, figure, rereadBytes, statm, log] = await Promise.all([
      helper.readRoom(podsCgroup),
      helper.readMemoryFigures(),
      this.#readRereadBytes(),
      helper.readFile(`/proc/${this.#leak.pid}/statm`).catch((error: unknown) => {
        if (error instanceof DeadlineError) throw error;
        return "0 0 0";
      }),
      helper.readKernelLog(),
    ]);
    this.#trial.evidence.kernelLog += log;
    if (this.#done.signal.aborted) return;
    const [, residentPages = 0, filePages = 0] = statm.split(" ").map(Number);
    if (residentPages === 0) this.#deadSeconds = Math.min(this.#deadSeconds, this.#seconds);
    this.#record.samples.push({
      seconds: rounded(this.#seconds),
      roomBytes,
      reservedBytes: 0,
      nodeRoomBytes: nodeRoomOf(figure, minFreeBytes),
      leakBytes: (residentPages - filePages) * 4 * KiB,
      rereadBytes: rereadBytes - rereadAtStart,
    });
  }

  /** What the daemons have read again from the disk, after the kernel had dropped it. */
  async #readRereadBytes(): Promise<number> {
    const stat = await this.#connection.helper.readCgroupFile(SYSTEM_CGROUP, "memory.stat");
    return Number(/^workingset_refault_file (\d+)/m.exec(stat)?.[1]) * 4 * KiB;
  }

  /** An eviction counts from the kubelet's decision, since a stalled node may never show the pod's end. */
  async #readEvictions(): Promise<void> {
    const { evictions } = this.#trial.evidence;
    for (const { pod, message, wallSeconds } of (await this.#pods.readEvictionNotices()).filter((notice) =>
      evictions.every(({ pod }) => pod !== notice.pod),
    )) {
      evictions.push({ pod, message });
      this.#note({ event: "eviction", pod, message }, wallSeconds - this.#startWallSeconds);
    }
  }

  #note(event: Omit<RecordedEvent, "seconds">, seconds = this.#seconds): void {
    this.#record.events.push({ seconds: rounded(seconds), ...event });
  }
}
