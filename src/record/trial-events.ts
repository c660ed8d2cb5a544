import type { OomEvent } from "../kernel/log/oom-event.ts";
import { parseKernelLog } from "../kernel/log/parse-log.ts";
import type { Evidence } from "./evidence.ts";

type TrialLog = Pick<Evidence, "kernelLog" | "node" | "processes">;

/** The kills on the trial's node. A node in a container shares its kernel's log with everything else on that engine. */
export function eventsOfTrial({ kernelLog, node, processes }: TrialLog): OomEvent[] {
  const { containerId } = node;
  const names = new Set(processes.map(({ name }) => name));
  return parseKernelLog(kernelLog).filter(
    ({ victim, victimCgroup }) =>
      containerId === undefined || (victimCgroup ? victimCgroup.includes(containerId) : names.has(victim.name)),
  );
}

/** People publish run folders, so a shared log is cut down to the node's own reports. */
export function ownPartOfLog(trial: TrialLog): string {
  if (trial.node.containerId === undefined) return trial.kernelLog;
  const lines = trial.kernelLog.split("\n");
  return eventsOfTrial(trial)
    .flatMap(({ firstLine, lastLine, alsoKilled }) => {
      // If the rate limit dropped the report of another container's kill, that kill looks like part of this trial's
      // group kill.
      const strangers = alsoKilled.filter(({ name }) => !trial.processes.some((process) => process.name === name));
      const report = lines.slice(firstLine - 1, lastLine);
      const end = report.findIndex((line) => strangers.some((kill) => line.endsWith(kill.line)));
      return end < 0 ? report : report.slice(0, end);
    })
    .map((line) => `${line}\n`)
    .join("");
}
