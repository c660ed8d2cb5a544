import { messageOf } from "../errors.ts";
import { DeadlineError, waitFor } from "../host/wait.ts";
import { eventsOfTrial, ownPartOfLog } from "../kernel-log/trial-events.ts";
import type { Evidence } from "../model/evidence.ts";
import { KUBELET_FORMULA, type Plan, type Trigger } from "../model/plan.ts";
import { seededRandom } from "../model/random.ts";
import type { Step } from "../progress.ts";
import { endedContainers } from "../verdict/casualties.ts";
import { Deployment } from "./deployment.ts";
import { pressUntilEvicted } from "./evict.ts";
import { load } from "./load.ts";
import { burstIntoLimits } from "./overrun.ts";
import type { ProcessNamer } from "./process-names.ts";
import { applyScores } from "./scores.ts";
import type { Session } from "./session.ts";
import { requireRoomOnSharedKernel } from "./shared-node.ts";
import { squeezeUntilDeaths } from "./squeeze.ts";
import type { Underway } from "./underway.ts";

/** Makes a plan again from the scores that a kubelet gave, which are by container id. */
export type Replan = (plan: Plan, scores: ReadonlyMap<string, number>) => Plan;

export interface TrialSetting {
  session: Session;
  namer: ProcessNamer;
  replan: Replan;
  startSeed: number;
}

const STATUS_SECONDS = 15;

const TRIGGERS: Record<Trigger["kind"], (trial: Underway) => Promise<void>> = {
  squeeze: squeezeUntilDeaths,
  limit: burstIntoLimits,
  eviction: pressUntilEvicted,
};

/** One run of the protocol. It records what happens and judges none of it. */
export class Trial {
  readonly #plan: Plan;
  readonly #setting: TrialSetting;
  readonly #step: Step;
  readonly #deployment: Deployment;
  readonly #evidence: Evidence;

  constructor(plan: Plan, setting: TrialSetting, step: Step) {
    this.#plan = plan;
    this.#setting = setting;
    this.#step = step;
    this.#deployment = new Deployment(plan, setting.session, setting.namer);
    this.#evidence = {
      startedAt: new Date().toISOString(),
      seconds: 0,
      startSeed: setting.startSeed,
      node: setting.session.facts,
      processes: this.#deployment.members.map(({ name, group }) => ({ name, group: group.id })),
      assignments: [],
      squeezes: [],
      statuses: [],
      failure: null,
      kernelLog: "",
    };
  }

  /** Never throws: a step that fails is evidence too. */
  async run(): Promise<Evidence> {
    const started = performance.now();
    for (const phase of [() => this.#provoke(), () => this.#record()]) {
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

  removePods(): Promise<void> {
    return this.#deployment.remove();
  }

  async #provoke(): Promise<void> {
    const { session, replan, startSeed } = this.#setting;
    const [evidence, deployment, step] = [this.#evidence, this.#deployment, this.#step];
    await session.helper.readKernelLog();

    step.update("deploying pods");
    const members = await deployment.start(seededRandom(startSeed));
    evidence.assignments = await deployment.readAssignments(members);
    if (this.#plan.formula === KUBELET_FORMULA) {
      evidence.plan = replan(
        this.#plan,
        new Map(evidence.assignments.map(({ container, oomScoreAdj }) => [container, oomScoreAdj])),
      );
    }
    const trial = { plan: evidence.plan ?? this.#plan, session, deployment, members, evidence, step };

    step.update("setting scores");
    await applyScores(trial);

    await requireRoomOnSharedKernel(session, trial.plan);
    await load(trial, members, "grow");
    await TRIGGERS[trial.plan.trigger.kind](trial);
  }

  async #record(): Promise<void> {
    const { helper, signal } = this.#setting.session;
    const evidence = this.#evidence;
    this.#step.update("recording");
    evidence.kernelLog += await helper.readKernelLog();
    const ended = endedContainers(this.#plan, evidence, eventsOfTrial(evidence));
    // Pod status only corroborates, so a kubelet that is slow to notice spoils nothing.
    await waitFor("the pod status to show the kill", { seconds: STATUS_SECONDS, signal }, async () => {
      evidence.statuses = await this.#deployment.readStatuses();
      return evidence.statuses.every(({ container, state }) => !ended.has(container) || state === "terminated");
    }).catch((error: unknown) => {
      if (!(error instanceof DeadlineError)) throw error;
    });
    evidence.kernelLog += await helper.readKernelLog();
  }
}
