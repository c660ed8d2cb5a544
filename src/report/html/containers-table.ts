import type { Plan } from "../../plan/plan.ts";
import { sum } from "../../util/numbers.ts";
import { formatBytes } from "../../util/quantity.ts";
import { type Blocks, quote } from "../document/document.ts";

const MOST_ROWS = 40;

/** A workload's containers, at the sizes that it states. A trial may have run them scaled down. `groups` add the process counts. */
export function containersTable(containers: Plan["containers"], isLive: boolean, groups?: Plan["groups"]): Blocks {
  const amount = (bytes: number | null): string => (bytes ? formatBytes(bytes) : "none");
  const countProcesses = (id: string): number =>
    sum(groups?.flatMap((one) => (one.container === id ? one.count : [])) ?? []);
  const figures = ["Request", "Limit", isLive ? "Starting usage" : "Usage", ...(groups ? ["Processes"] : [])];
  const columns = [
    { title: "As the workload states it" },
    { title: "QoS class" },
    ...figures.map((title) => ({ title, alignRight: true })),
  ];
  const rows = containers.slice(0, MOST_ROWS).map((one) => ({
    cells: [
      quote(one.id),
      one.qos,
      amount(one.requestBytes),
      amount(one.limitBytes),
      [formatBytes(one.usageBytes), one.usageAssumed && " (assumed)"],
      ...(groups ? [[countProcesses(one.id), one.processesAssumed && " (assumed)"]] : []),
    ],
  }));
  const rest = containers.length - rows.length;
  return [{ table: { columns, rows } }, rest > 0 && { paragraph: `… and ${rest} more.`, tone: "muted" }];
}
