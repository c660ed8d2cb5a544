import { type Command, Option } from "@commander-js/extra-typings";
import { PRESSURES } from "../workload/workload.ts";
import { collect, once } from "./option-values.ts";

export const JSON_HELP = "print one JSON document on standard output";
export const CLUSTER_HELP =
  "a shipped cluster or a cluster file (default: kind where a fit Docker engine answers, else vm)";

export const PRESSURE_OPTION = new Option(
  "--pressure <pressure>",
  "the kernel acts (sudden), the kubelet acts (slow), or containers grow at their rates and both race (live)",
).choices(PRESSURES);
export const USAGE_HELP =
  "POD/CONTAINER=SIZE[,processes=N][,leakRate=RATE], or a file or folder: a process table, kubectl top pod --containers, PodMetrics, /stats/summary, Prometheus text or JSON; repeatable";
export const PROCESSES_HELP = "equal processes in every container whose usage gives no count";
export const OUT_HELP = "the run folder (default: a new one under runs/)";
export const NODE_MEMORY_HELP = "the node's capacity, whatever the files say";
export const BASELINE_HELP = "known verdicts; only a change then fails";
export const UPDATE_HELP = "write this run's verdicts into the baseline";
export const JOBS_HELP = "the most nodes at once (default: what cores and memory allow)";
export const KERNEL_HELP = "on vm and kernel: 6.1, 6.12, latest, or the path of your build; repeatable (default: 6.12)";
export const KUBERNETES_HELP =
  "1.29 or later, and on vm at most 1.34; repeatable (default: the Node's or the nearest, else 1.34)";
export const DUMP_KUBERNETES_HELP = "with --manifests, 1.29 or later (default: each Node's)";
export const LOG_HELP = "a kernel log; - reads standard input";

type PodCommand = Command<[], { formula?: string[]; manifests?: string[]; node?: string; json?: true }>;

export function withPodOptions(command: Command, formulaDefault: string): PodCommand {
  return command
    .option("--formula <formula>", `a name, all, or NAME=EXPRESSION; repeatable (default: ${formulaDefault})`, collect)
    .option(
      "--manifests <file>",
      "Kubernetes manifests or a folder of them; - reads standard input; repeatable",
      collect,
    )
    .option("--node <name>", "the node to take from a dump of a whole cluster", once(String))
    .option("--json", JSON_HELP);
}

/** How a command's action hands over its exit code. */
export type SetExitCode = (code: number) => void;
