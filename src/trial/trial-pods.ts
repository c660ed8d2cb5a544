import { waitFor } from "../host/wait.ts";
import type { ProcessGroup } from "../model/kill.ts";
import type { Plan } from "../plan/plan.ts";
import type { Assignment, ContainerStatus } from "../record/evidence.ts";
import { groupBy } from "../util/group-by.ts";
import type { Step } from "../util/progress.ts";
import type { NodeProcess } from "./helper.ts";
import type { NodeConnection } from "./node-connection.ts";
import type { ProcessNamer } from "./process-names.ts";

export interface PlannedProcess {
  name: string;
  group: ProcessGroup;
}

export type RunningProcess = PlannedProcess & NodeProcess;

const END_SECONDS = 120;

/** The fresh pods of one trial. A kubelet starts them, or the helper does. */
export abstract class TrialPods<Connection extends NodeConnection = NodeConnection> {
  readonly processes: PlannedProcess[];
  protected readonly plan: Plan;
  protected readonly connection: Connection;
  /** The arguments of `stress hold`, by container, or by the id of processes outside any pod. */
  protected readonly specs: ReadonlyMap<string, string[]>;

  constructor(plan: Plan, connection: Connection, namer: ProcessNamer) {
    this.plan = plan;
    this.connection = connection;
    this.processes = plan.groups.flatMap((group) =>
      Array.from({ length: group.count }, () => ({ name: namer.next(group.id), group })),
    );
    const byContainer = groupBy(this.processes, ({ group }) => group.container);
    this.specs = new Map([...byContainer].map(([container, own]) => [container, own.map(specOf)]));
  }

  /** Returns once every process is there, small and waiting. The kernel breaks ties by age, so they start in a random order. */
  abstract start(random: () => number, step: Step): Promise<RunningProcess[]>;

  /** What a kubelet gave each container. */
  abstract readAssignments(untouched: readonly RunningProcess[]): Promise<Assignment[]>;

  /** As a kubelet reports them. */
  abstract readStatuses(): Promise<ContainerStatus[]>;

  /** Returns once the processes' memory is free. */
  abstract remove(): Promise<void>;

  async listRunning(): Promise<RunningProcess[]> {
    const byName = new Map((await this.connection.helper.listProcesses()).map((process) => [process.name, process]));
    return this.processes.flatMap((one) => {
      const process = byName.get(one.name);
      return process ? [{ ...one, ...process }] : [];
    });
  }

  protected async endProcesses(): Promise<void> {
    const { helper, signal } = this.connection;
    await waitFor("the workload's processes to end", { seconds: END_SECONDS, signal }, async () => {
      await helper.endWorkload();
      return (await this.listRunning()).length === 0;
    });
  }
}

function specOf({ name, group }: PlannedProcess): string {
  return [name, group.steadyBytes, group.bytes, group.aliasedBytes ?? 0, group.burstBytesPerSecond ?? 0].join(":");
}
