import { MachineError, messageOf } from "../errors.ts";
import { DeadlineError, waitFor } from "../host/wait.ts";
import { eventsOfTrial, ownPartOfLog } from "../kernel-log/trial-events.ts";
import { totalBytesOf } from "../model/contenders.ts";
import type { Evidence } from "../model/evidence.ts";
import { sum } from "../model/numbers.ts";
import type { Plan } from "../model/plan.ts";
import { formatBytes } from "../model/quantity.ts";
import type { Step } from "../progress.ts";
import { Deployment, type RunningMember } from "./deployment.ts";
import type { ProcessNamer } from "./process-names.ts";
import { applyScores } from "./scores.ts";
import type { Session } from "./session.ts";
import { requireRoomOnSharedKernel } from "./shared-node.ts";
import { fillSeconds, squeeze } from "./squeeze.ts";

const STATUS_SECONDS = 15;

/** One run of the protocol. It records what happens and judges none of it. */
export class Trial {
  readonly #plan: Plan;
  readonly #session: Session;
  readonly #step: Step;
  readonly #deployment: Deployment;
  readonly #evidence: Evidence;

  constructor(plan: Plan, session: Session, namer: ProcessNamer, step: Step) {
    this.#plan = plan;
    this.#session = session;
    this.#step = step;
    this.#deployment = new Deployment(plan, session, namer);
    this.#evidence = {
      startedAt: new Date().toISOString(),
      seconds: 0,
      node: session.facts,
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
    const { helper } = this.#session;
    await helper.readKernelLog();

    this.#step.update("deploying pods");
    const members = await this.#deployment.start();
    this.#evidence.assignments = await this.#deployment.readAssignments(members);

    this.#step.update(`applying ${this.#plan.formula}`);
    await applyScores(helper, this.#plan, members);

    await requireRoomOnSharedKernel(this.#session, this.#plan);
    await this.#load(members, "grow");
    await this.#load(members, "burst");

    this.#step.update("squeezing the node");
    this.#evidence.squeezes.push(await squeeze(this.#session, this.#plan, members));
  }

  async #load(members: readonly RunningMember[], order: "grow" | "burst"): Promise<void> {
    const { helper, signal } = this.#session;
    const totalBytes = totalBytesOf(this.#plan.groups);
    const isShort = ({ group, residentBytes }: RunningMember): boolean =>
      residentBytes < (order === "grow" ? group.steadyBytes : group.bytes) - this.#plan.toleranceBytes / 2;
    await Promise.all(members.map(({ pid }) => helper.order(pid, order)));
    await waitFor("the processes to reach their sizes", { seconds: fillSeconds(totalBytes), signal }, async () => {
      const running = this.#deployment.find(await helper.listProcesses());
      if (running.length < members.length) throw new MachineError("a process ended before the squeeze");
      const loadedBytes = sum(running.map(({ residentBytes }) => residentBytes));
      this.#step.update(`loading ${formatBytes(loadedBytes)} of ${formatBytes(totalBytes)}`);
      return !running.some(isShort);
    });
  }

  async #record(): Promise<void> {
    const { helper, signal } = this.#session;
    this.#step.update("recording");
    this.#evidence.kernelLog += await helper.readKernelLog();
    const victims = new Set(eventsOfTrial(this.#evidence).map(({ victim }) => victim.name));
    const hit = this.#deployment.members.filter(({ name }) => victims.has(name)).map(({ group }) => group.container);
    // Pod status only corroborates, so a kubelet that is slow to notice spoils nothing.
    await waitFor("the pod status to show the kill", { seconds: STATUS_SECONDS, signal }, async () => {
      this.#evidence.statuses = await this.#deployment.readStatuses();
      return this.#evidence.statuses.every(
        ({ container, state }) => !hit.includes(container) || state === "terminated",
      );
    }).catch((error: unknown) => {
      if (!(error instanceof DeadlineError)) throw error;
    });
    this.#evidence.kernelLog += await helper.readKernelLog();
  }
}
