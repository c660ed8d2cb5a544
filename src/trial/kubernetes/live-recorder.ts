// Watches a node under live pressure, and writes what it sees into the evidence. All times are on the node's monotonic clock.

import { podNameOf } from "../../kubernetes/pod.ts";
import { firstThresholdBytes } from "../../model/race.ts";
import { LEASE_SECONDS, type LiveEvidence, type RecordedEvent } from "../../record/evidence.ts";
import { eventsOfTrial } from "../../record/trial-events.ts";
import { MachineError } from "../../util/errors.ts";
import type { NodeProcess, Room } from "../helper.ts";
import type { KubernetesConnection } from "../node-connection.ts";
import type { TrialContext } from "../trial-context.ts";
import type { KubeletPods } from "./kubelet-pods.ts";

/** Listing processes and asking the API server both cost an emulated node much of its CPU. */
const SLOW_LOOK_SECONDS = 2;
/** How long the kubelet may take to post an eviction's Event. */
const NOTICE_SECONDS = 30;
const CLOCK_TOLERANCE_SECONDS = 1;

const rounded = (seconds: number): number => Math.round(seconds * 1000) / 1000;

export class LiveRecorder {
  readonly #trial: TrialContext;
  readonly #connection: KubernetesConnection;
  readonly #pods: KubeletPods;
  readonly #record: LiveEvidence = {
    kernelClockSeconds: 0,
    samples: [],
    events: [],
    longestStallSeconds: 0,
    hasSettled: false,
  };
  #origin: Room | undefined;
  #latest: Room | undefined;
  #slowLookSeconds = -Infinity;
  #activeSeconds = 0;
  #wasBelowThreshold = false;
  #killCount = 0;
  readonly #killedGroups = new Set<string>();
  /** By container: when it ended, while it is down, and how many of its ends no kill explains. */
  readonly #endedAt = new Map<string, number>();
  readonly #unexplained = new Map<string, number>();
  /** By pod: when the kubelet decided to evict it, and whether the pod has stopped. */
  readonly #evictions = new Map<string, { seconds: number; message: string; hasStopped: boolean }>();
  readonly #conditions = new Map<string, string>();
  #lease = { renewTime: 0, seenSeconds: 0, hasLapsed: false };

  constructor(trial: TrialContext, connection: KubernetesConnection, pods: KubeletPods) {
    this.#trial = trial;
    this.#connection = connection;
    this.#pods = pods;
    trial.evidence.live = this.#record;
  }

  /** Since the growth started, at the latest look. */
  get seconds(): number {
    return (this.#latest?.monotonicSeconds ?? 0) - (this.#origin?.monotonicSeconds ?? 0);
  }

  get roomBytes(): number {
    return this.#latest?.roomBytes ?? Infinity;
  }

  get quietSeconds(): number {
    return this.seconds - this.#activeSeconds;
  }

  /** An eviction is under way, or a container has ended with no kill and no eviction to explain it yet. */
  get hasUnexplainedDeath(): boolean {
    return [...this.#evictions.values()].some(({ hasStopped }) => !hasStopped) || this.#listUnexplained().length > 0;
  }

  wasEvicted(pod: string): boolean {
    return this.#evictions.has(pod);
  }

  hasRestarted(id: string): boolean {
    return this.#record.events.some(({ event, container }) => event === "restart" && container === id);
  }

  wasKilled(group: string): boolean {
    return this.#killedGroups.has(group);
  }

  async start(): Promise<void> {
    await this.#readNode();
    this.#origin = await this.#connection.helper.readRoom(this.#connection.podsCgroup);
    this.#record.kernelClockSeconds = this.#origin.monotonicSeconds;
    this.#addSample(this.#origin);
    this.#note({ event: "growth" });
  }

  finish(): void {
    this.#record.hasSettled = true;
  }

  /** Returns the node's processes if it listed them. It does so at each look once the node is short of memory. */
  async look(needsProcesses: boolean): Promise<NodeProcess[] | undefined> {
    const { helper, podsCgroup, reserver } = this.#connection;
    const askedAt = performance.now();
    const room = await helper.readRoom(podsCgroup);
    // The request goes through the kubelet and the runtime, so it waits whenever they do.
    this.#record.longestStallSeconds = Math.max(
      this.#record.longestStallSeconds,
      rounded((performance.now() - askedAt) / 1000),
    );
    const earlierSeconds = this.seconds;
    this.#addSample(room);
    const { thresholds } = this.#trial.plan.node;
    const isShort = room.roomBytes < (thresholds ? firstThresholdBytes(thresholds) : 0);
    this.#wasBelowThreshold ||= isShort;
    const isSlowLook = this.seconds - this.#slowLookSeconds >= SLOW_LOOK_SECONDS;
    const hasKill = await this.hasNewKill(earlierSeconds);
    if (isShort || hasKill) this.#activeSeconds = this.seconds;
    const listed =
      needsProcesses || isShort || hasKill || isSlowLook || this.quietSeconds < 1
        ? await helper.listProcesses()
        : undefined;
    if (this.#wasBelowThreshold && (isSlowLook || this.hasUnexplainedDeath)) await this.#readEvictions();
    if (isSlowLook) {
      this.#slowLookSeconds = this.seconds;
      const [loss] = await Promise.all([reserver?.findLoss(), this.#readNode()]);
      if (loss) throw new MachineError(loss);
    }
    const [lost] = this.#listUnexplained().filter(
      (container) => this.seconds - (this.#endedAt.get(container) ?? 0) > NOTICE_SECONDS,
    );
    if (lost)
      throw new MachineError(`${lost} ended, though the kernel did not kill it and the kubelet did not evict it`);
    return listed;
  }

  /** Reads the kernel's log. `earlierSeconds` is when it was last read. */
  async hasNewKill(earlierSeconds?: number): Promise<boolean> {
    const { evidence, plan } = this.#trial;
    const text = await this.#connection.helper.readKernelLog();
    evidence.kernelLog += text;
    const kills = text ? eventsOfTrial(evidence).slice(this.#killCount) : [];
    const [first] = kills;
    if (!first) return false;
    // The kernel's log has a clock of its own, which drifts on a machine that has been up for long.
    const seconds = Number(first.timestamp) - this.#record.kernelClockSeconds;
    const isOff =
      earlierSeconds !== undefined &&
      Math.abs(seconds - (earlierSeconds + this.seconds) / 2) >
        this.seconds - earlierSeconds + CLOCK_TOLERANCE_SECONDS + this.#record.longestStallSeconds;
    if (isOff && this.#killCount === 0) this.#record.kernelClockSeconds += seconds - this.seconds;
    this.#killCount += kills.length;
    for (const { victim } of kills) {
      const group = plan.groups.find(({ id }) =>
        evidence.processes.some((one) => one.name === victim.name && one.group === id),
      );
      if (!group) continue;
      this.#killedGroups.add(group.id);
      this.#unexplained.set(group.container, (this.#unexplained.get(group.container) ?? 0) - 1);
    }
    return true;
  }

  noteSkip(bytes: number, skippedSeconds: number): void {
    const last = this.#record.events.at(-1);
    const earlier =
      last?.event === "skip" && last.seconds === rounded(this.seconds) ? this.#record.events.pop() : undefined;
    this.#note({
      event: "skip",
      bytes: bytes + (earlier?.bytes ?? 0),
      skippedSeconds: rounded(skippedSeconds + (earlier?.skippedSeconds ?? 0)),
    });
  }

  noteEnd(container: string): void {
    this.#endedAt.set(container, this.seconds);
    this.#unexplained.set(container, (this.#unexplained.get(container) ?? 0) + 1);
    this.#activeSeconds = this.seconds;
    this.#noteStoppedPods();
  }

  noteRestart(container: string, oomScoreAdj: number | undefined): void {
    this.#endedAt.delete(container);
    this.#note({ event: "restart", container, oomScoreAdj });
  }

  #listUnexplained(): string[] {
    return [...this.#unexplained].flatMap(([container, count]) =>
      count > 0 && !this.wasEvicted(podNameOf(container)) ? container : [],
    );
  }

  #note(event: Omit<RecordedEvent, "seconds">, seconds = this.seconds): void {
    this.#record.events.push({ seconds: rounded(seconds), ...event });
    if (event.event === "restart" || event.event === "skip") this.#activeSeconds = this.seconds;
  }

  #addSample(room: Room): void {
    this.#latest = room;
    this.#record.samples.push({
      seconds: rounded(this.seconds),
      roomBytes: room.roomBytes,
      reservedBytes: room.reservedBytes,
    });
  }

  async #readEvictions(): Promise<void> {
    for (const { pod, message, wallSeconds } of await this.#pods.readEvictionNotices()) {
      if (this.#evictions.has(pod)) continue;
      const seconds = wallSeconds - (this.#origin?.wallSeconds ?? 0);
      this.#evictions.set(pod, { seconds, message, hasStopped: false });
      this.#note({ event: "eviction-starts", pod }, seconds);
    }
    this.#noteStoppedPods();
  }

  /** An eviction takes effect when the pod's last container has ended. */
  #noteStoppedPods(): void {
    for (const [pod, eviction] of this.#evictions) {
      const ends = this.#trial.plan.containers.flatMap(({ id }) =>
        podNameOf(id) === pod ? (this.#endedAt.get(id) ?? Infinity) : [],
      );
      const seconds = Math.max(eviction.seconds, ...ends);
      if (eviction.hasStopped || seconds === Infinity) continue;
      eviction.hasStopped = true;
      this.#note({ event: "eviction", pod, message: eviction.message }, seconds);
      this.#trial.evidence.evictions.push({ pod, message: eviction.message });
    }
  }

  /** A kind node has no network plugin, so it is never Ready. Only a change counts. */
  async #readNode(): Promise<void> {
    const { api, node } = this.#connection;
    const [{ status }, renewTime] = await Promise.all([api.readNode(node.name), api.readLeaseRenewal(node.name)]);
    for (const { type, status: value } of status?.conditions ?? []) {
      const earlier = this.#conditions.get(type) ?? value;
      this.#conditions.set(type, value);
      if (type === "MemoryPressure" && earlier !== value)
        this.#note({ event: value === "True" ? "memory-pressure" : "memory-pressure-ends" });
      if (type === "Ready" && earlier === "True" && value !== "True") this.#note({ event: "not-ready" });
    }
    if (renewTime !== this.#lease.renewTime) this.#lease = { renewTime, seenSeconds: this.seconds, hasLapsed: false };
    else if (!this.#lease.hasLapsed && this.seconds - this.#lease.seenSeconds > LEASE_SECONDS) {
      this.#lease.hasLapsed = true;
      this.#note({ event: "not-ready" });
    }
  }
}
