import { DeadlineError, waitFor } from "../host/wait.ts";
import type { Plan, Trigger } from "../plan/plan.ts";
import { scoreSourceKindOf } from "../plan/score-source.ts";
import { blockBytesOf } from "../plan/sizing/aliasing.ts";
import type { Evidence } from "../record/evidence.ts";
import { endedContainers } from "../record/killed-processes.ts";
import { eventsOfTrial, ownPartOfLog } from "../record/trial-events.ts";
import { messageOf } from "../util/errors.ts";
import type { Step } from "../util/progress.ts";
import { seededRandom } from "../util/random.ts";
import { CgroupPods } from "./kernel/cgroup-pods.ts";
import { KubeletPods } from "./kubernetes/kubelet-pods.ts";
import { grow } from "./load.ts";
import type { NodeConnection } from "./node-connection.ts";
import { hasKubernetes } from "./node-connection.ts";
import { applyAdjs } from "./oom-score-adj.ts";
import type { ProcessNamer } from "./process-names.ts";
import { reserveInContainers } from "./reservations.ts";
import { requireRoomOnSharedKernel } from "./shared-node.ts";
import type { TrialContext } from "./trial-context.ts";
import type { TrialPods } from "./trial-pods.ts";
import { pressUntilEvicted } from "./triggers/eviction.ts";
import { raceUntilSettled } from "./triggers/live.ts";
import { burstIntoLimits } from "./triggers/own-limit.ts";
import { leakOnPagedNode } from "./triggers/paged-leak.ts";
import { growUntilKilled } from "./triggers/runaway.ts";
import { squeezeUntilDeaths } from "./triggers/sudden-oom.ts";

/** Makes a plan again from the oom_score_adj values that a kubelet gave, which are by container id. */
export type Replan = (plan: Plan, adjs: ReadonlyMap<string, number>) => Plan;

export interface TrialSetting {
  connection: NodeConnection;
  namer: ProcessNamer;
  replan: Replan;
  startSeed: number;
}

const STATUS_SECONDS = 15;

const TRIGGERS: Record<Trigger["kind"], (trial: TrialContext) => Promise<void>> = {
  "sudden-oom": squeezeUntilDeaths,
  "own-limit": burstIntoLimits,
  eviction: pressUntilEvicted,
  runaway: growUntilKilled,
  live: raceUntilSettled,
  "paged-leak": leakOnPagedNode,
};

/** One run of the protocol. It records what happens and judges none of it. */
export class Trial {
  readonly #plan: Plan;
  readonly #setting: TrialSetting;
  readonly #step: Step;
  readonly #pods: TrialPods;
  readonly #evidence: Evidence;

  constructor(plan: Plan, setting: TrialSetting, step: Step) {
    const { connection, namer } = setting;
    this.#plan = plan;
    this.#setting = setting;
    this.#step = step;
    this.#pods = hasKubernetes(connection)
      ? new KubeletPods(plan, connection, namer)
      : new CgroupPods(plan, connection, namer);
    this.#evidence = {
      startedAt: new Date().toISOString(),
      seconds: 0,
      startSeed: setting.startSeed,
      node: connection.facts,
      processes: this.#pods.processes.flatMap(({ name, group, growth }) =>
        [name, growth?.workerName ?? []].flat().map((one) => ({ name: one, group: group.id })),
      ),
      assignments: [],
      workingSets: [],
      evictions: [],
      squeezes: [],
      statuses: [],
      failure: null,
      kernelLog: "",
    };
  }

  /** Never throws: a step that fails is evidence too. */
  async run(): Promise<Evidence> {
    const started = performance.now();
    for (const phase of [() => this.#provoke(), () => this.#checkReservation(), () => this.#record()]) {
      await phase().catch((error: unknown) => {
        this.#evidence.failure ??= messageOf(error);
      });
    }
    return {
      ...this.#evidence,
      kernelLog: ownPartOfLog(this.#evidence),
      seconds: Math.round(performance.now() - started) / 1000,
    };
  }

  async removePods(): Promise<void> {
    await this.#setting.connection.reserver?.release();
    await this.#pods.remove();
  }

  async #provoke(): Promise<void> {
    const { connection, replan, startSeed } = this.#setting;
    const [evidence, pods, step] = [this.#evidence, this.#pods, this.#step];
    await connection.helper.readKernelLog();

    step.update("deploying pods");
    const random = seededRandom(startSeed);
    const processes = await pods.start(random, step);
    evidence.assignments = await pods.readAssignments(processes);
    if (scoreSourceKindOf(this.#plan) === "kubelet") {
      evidence.plan = replan(
        this.#plan,
        new Map(evidence.assignments.map(({ container, oomScoreAdj }) => [container, oomScoreAdj])),
      );
    }
    const trial = { plan: evidence.plan ?? this.#plan, connection, pods, processes, evidence, step, random };

    step.update("setting oom_score_adj");
    await applyAdjs(trial);

    await requireRoomOnSharedKernel(connection, trial.plan);
    await connection.helper.resizeBlock(blockBytesOf(trial.plan.groups));
    await reserveInContainers(trial);
    await grow(trial, processes);
    await TRIGGERS[trial.plan.trigger.kind](trial);
  }

  async #checkReservation(): Promise<void> {
    const loss = await this.#setting.connection.reserver?.findLoss();
    if (!loss) return;
    this.#evidence.lostReservation = loss;
    this.#evidence.failure ??= loss;
  }

  async #record(): Promise<void> {
    const { helper, signal } = this.#setting.connection;
    const evidence = this.#evidence;
    this.#step.update("recording");
    evidence.kernelLog += await helper.readKernelLog();
    const ended = endedContainers(this.#plan, evidence, eventsOfTrial(evidence));
    // Pod status only corroborates, so a kubelet that is slow to notice spoils nothing.
    await waitFor("the pod status to show the starts and the kill", { seconds: STATUS_SECONDS, signal }, async () => {
      evidence.statuses = await this.#pods.readStatuses();
      // The timeline of a live trial has already seen each end and each restart.
      return (
        evidence.live !== undefined ||
        evidence.statuses.every(({ container, state }) =>
          ended.has(container) ? state === "terminated" : state !== "waiting" || evidence.failure !== null,
        )
      );
    }).catch((error: unknown) => {
      if (!(error instanceof DeadlineError)) throw error;
    });
    evidence.kernelLog += await helper.readKernelLog();
  }
}
