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
  /** In a live trial, for a process that grows. With `workerName`, it adds workers of that name. */
  growth?: { bytesPerSecond: number; mostBytes: number; workerName?: string };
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
      Array.from({ length: group.count }, (_, index) => withGrowth(plan, { name: namer.next(group.id), group }, index)),
    );
    const byContainer = groupBy(this.processes, ({ group }) => group.container);
    this.specs = new Map([...byContainer].map(([container, own]) => [container, own.map((one) => specOf(plan, one))]));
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

/** The first process of a group adds all its workers. In a burst, each process has its share. */
function withGrowth({ trigger }: Plan, process: PlannedProcess, index: number): PlannedProcess {
  const growth = trigger.kind === "live" ? trigger.growths.find(({ group }) => group === process.group.id) : undefined;
  if (!growth || (growth.addsWorkers && index > 0)) return process;
  const sharers = growth.addsWorkers ? 1 : process.group.count;
  const share = {
    bytesPerSecond: growth.bytesPerSecond / sharers,
    mostBytes: (growth.mostBytes ?? Infinity) / sharers,
  };
  return { ...process, growth: { ...share, ...(growth.addsWorkers && { workerName: `+${process.name.slice(1)}` }) } };
}

function specOf({ trigger, domain }: Plan, { name, group, growth }: PlannedProcess): string {
  const { steadyBytes, bytes, aliasedBytes = 0, burstBytesPerSecond = 0, unchargedBytes = 0 } = group;
  if (trigger.kind !== "live") return [name, steadyBytes, bytes, aliasedBytes, burstBytesPerSecond].join(":");
  const mostBytes = steadyBytes + Math.min(growth?.mostBytes ?? 0, domain.totalBytes);
  const figures = [
    steadyBytes,
    mostBytes,
    mostBytes,
    growth?.bytesPerSecond ?? 0,
    growth?.workerName ? steadyBytes : 0,
    unchargedBytes,
  ];
  return [name, ...figures.map(Math.ceil)].join(":");
}
