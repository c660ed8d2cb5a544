import { type Command, Option } from "@commander-js/extra-typings";
import { PRESSURES } from "../workload/workload.ts";
import { collect, once } from "./option-values.ts";

export const JSON_HELP = "print one JSON document on standard output";
export const CLUSTER_HELP =
  "where trials run: vm, kernel, kind, kind-worker or a cluster file (default: kind if a suitable Docker engine is running, else vm)";

export const PRESSURE_OPTION = new Option(
  "--pressure <pressure>",
  "how memory runs out: at once, so the kernel kills (sudden); slowly, so the kubelet evicts (slow); or at each container's own rate, so either may come first (live)",
).choices(PRESSURES);
export const USAGE_HELP =
  "the containers' memory usage, as POD/CONTAINER=SIZE[,processes=N][,leakRate=RATE] or as a file or folder. A file may hold a process table, kubectl top pod --containers, PodMetrics, /stats/summary, or Prometheus text or JSON; repeatable";
export const PROCESSES_HELP = "assume this many equal processes in each container that has no process count";
export const OUT_HELP = "the folder for the run's logs and reports (default: a new one under runs/)";
export const NODE_MEMORY_HELP = "the node's memory capacity, such as 64Gi, in place of the one in the input";
export const BASELINE_HELP = "a file of known verdicts; only a verdict that differs from it fails the run";
export const UPDATE_HELP = "write this run's verdicts into the --baseline file";
export const JOBS_HELP = "the most test nodes to run at once (default: as many as the cores and memory allow)";
export const KERNEL_HELP =
  "the Linux version of a vm or kernel cluster: 6.1, 6.12, latest, or the path of your build; repeatable (default: 6.12)";
export const KUBERNETES_HELP =
  "the Kubernetes version: 1.29 or later, and on vm at most 1.34; repeatable (default: the version nearest to that of a Node in the manifests, else 1.34)";
export const DUMP_KUBERNETES_HELP =
  "with --manifests, the kubelet version to assume: 1.29 or later (default: each Node's own version)";
export const CONFIRM_CLUSTER_HELP =
  "with --confirm, where trials run: kernel, vm, kind, kind-worker or a cluster file (default: kernel if it can run here, else kind)";
export const LOG_HELP = "a kernel log, such as the output of dmesg; - reads standard input";
export const WORKLOAD_HELP = "a name from the list command, or a workload file (default: orchestrator-executor)";

type PodCommand = Command<[], { formula?: string[]; manifests?: string[]; node?: string; json?: true }>;

export function withPodOptions(command: Command, formulaDefault: string): PodCommand {
  return command
    .option(
      "--formula <formula>",
      `the oom_score_adj formula: a name from the list command, all, or NAME=EXPRESSION; repeatable (default: ${formulaDefault})`,
      collect,
    )
    .option(
      "--manifests <file>",
      "a file or folder of Kubernetes objects, such as the output of kubectl get pods,nodes -A -o json; - reads standard input; repeatable",
      collect,
    )
    .option("--node <name>", "use only this node of the cluster", once(String))
    .option("--json", JSON_HELP);
}

/** How a command's action hands over its exit code. */
export type SetExitCode = (code: number) => void;
