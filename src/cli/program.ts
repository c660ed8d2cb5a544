import { Command, Option } from "@commander-js/extra-typings";
import { commandName, packagePath } from "../host/paths.ts";
import { VERSION } from "../host/version.ts";
import { visible } from "../util/text.ts";
import { defineAudit } from "./definitions/audit.ts";
import { defineHunt } from "./definitions/hunt.ts";
import { defineLeak } from "./definitions/leak.ts";
import { defineSweep } from "./definitions/sweep.ts";
import {
  bytesValue,
  collect,
  countValue,
  gatesValue,
  once,
  seedValue,
  shardValue,
  sizesValue,
} from "./option-values.ts";
import {
  BASELINE_HELP,
  CLUSTER_HELP,
  DUMP_KUBERNETES_HELP,
  JOBS_HELP,
  JSON_HELP,
  KERNEL_HELP,
  KUBERNETES_HELP,
  LOG_HELP,
  NODE_MEMORY_HELP,
  OUT_HELP,
  PRESSURE_OPTION,
  PROCESSES_HELP,
  type SetExitCode,
  UPDATE_HELP,
  USAGE_HELP,
  WORKLOAD_HELP,
  withPodOptions,
} from "./shared-options.ts";

/** Runs the command that the arguments choose, loading only its code, and returns its exit code. */
export async function runCommand(words: string[]): Promise<number> {
  let exitCode = 0;
  const setExitCode: SetExitCode = (code) => {
    exitCode = code;
  };
  const program = new Command(commandName())
    .description("Shows what dies when a Kubernetes node runs out of memory, why, and what to change.")
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(visible).join("\n")) })
    .addHelpText("after", `\nGuides: ${packagePath("docs/guides")}\nExit codes: ${packagePath("docs/exit-codes.md")}`)
    .exitOverride();

  withPodOptions(program.command("run", { isDefault: true }), "legacy and proposed")
    .description(
      "fill a test node until the kernel kills or the kubelet evicts, and record who dies (the default command)",
    )
    .argument("[workloads...]", "names from the list command, or workload files (default: orchestrator-executor)")
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .option("--all", "run every shipped workload")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .addOption(PRESSURE_OPTION)
    .option("--jobs <count>", JOBS_HELP, once(countValue))
    .option("--kernel <version>", KERNEL_HELP, collect)
    .option("--kubernetes <version>", KUBERNETES_HELP, collect)
    .option("--kubernetes-bin <directory>", "on vm, run the kubelet and kube-apiserver in this folder")
    .option(
      "--feature-gates <gates>",
      "on vm, feature gates for the kubelet and kube-apiserver: Gate=true,Other=false",
      gatesValue,
    )
    .option("--trials <count>", "how many valid trials to run for each workload and formula (default: 1)", countValue)
    .option("--node-memory <quantity>", `${NODE_MEMORY_HELP}; repeatable`, sizesValue)
    .option("--seed <number>", "the seed for the order in which pods and containers start (default: random)", seedValue)
    .option("--shard <I/N>", "split the work into N even parts, and run part I", shardValue)
    .option("--resume [run]", "finish the interrupted run in this folder (default: the --out folder)")
    .option("--baseline <file>", BASELINE_HELP)
    .option("--update-baseline", UPDATE_HELP)
    .addOption(new Option("--dry-run", "print the plan and start nothing").conflicts("updateBaseline"))
    .option("--out <directory>", OUT_HELP)
    .action(async (workloads, options) => {
      exitCode = await (await import("./commands/run.ts")).run(workloads, options);
    });

  withPodOptions(program.command("predict"), "legacy and proposed")
    .description(
      "compute each oom_score_adj, the kernel's kill order and the kubelet's eviction order, without starting a node",
    )
    .argument("[workload]", WORKLOAD_HELP)
    .option("--node-memory <quantity>", `${NODE_MEMORY_HELP}; repeatable`, sizesValue)
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .addOption(PRESSURE_OPTION)
    .option("--kubernetes <version>", KUBERNETES_HELP, collect)
    .option("--full", "list every container, not only the top of the kill order")
    .action(async (workload, options) => (await import("./commands/predict.ts")).predict(workload, options));

  withPodOptions(program.command("explain"), "all")
    .description("say why a process was OOM-killed or a pod was evicted, and what to change")
    .argument(
      "<log>",
      "a kernel log, a kubelet log, or the output of kubectl describe or kubectl get; - reads standard input",
    )
    .option("--usage <usage>", `from before the kill, ${USAGE_HELP}`, collect)
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--kubernetes <version>", DUMP_KUBERNETES_HELP, once(String))
    .option("--event <number>", "explain only this kill of the log, counted from 1", once(countValue))
    .action(async (log, options) => (await import("./commands/explain.ts")).explain(log, options));

  withPodOptions(program.command("reproduce"), "only the logged oom_score_adj values")
    .description("repeat an OOM kill from its kernel log on a test node")
    .argument("<log>", LOG_HELP)
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--event <number>", "repeat this kill of the log, counted from 1 (default: the first)", once(countValue))
    .addOption(
      new Option("--write <file>", "write the workload file, and run nothing").conflicts([
        "formula",
        "cluster",
        "trials",
        "jobs",
        "out",
      ]),
    )
    .option(
      "--cluster <cluster>",
      "where trials run: vm, kernel, kind, kind-worker or a cluster file (default: vm if it can run here)",
    )
    .option(
      "--trials <count>",
      "how many valid trials to run for the logged kill, and for each --formula",
      countValue,
      1,
    )
    .option("--jobs <count>", JOBS_HELP, once(countValue))
    .option("--out <directory>", OUT_HELP)
    .action(async (log, options) => {
      exitCode = await (await import("./commands/reproduce.ts")).reproduce(log, options);
    });

  program
    .command("report")
    .description("judge stored runs again, merge them and write their reports, without starting a node")
    .argument("<runs...>", "run folders")
    .option(
      "--out <directory>",
      "the folder for the reports (default: the run's own folder, or for several runs a new one under runs/)",
    )
    .option("--baseline <file>", BASELINE_HELP)
    .option("--update-baseline", UPDATE_HELP)
    .option("--json", JSON_HELP)
    .action(async (directories, options) => {
      exitCode = await (await import("./commands/report.ts")).report(directories, options);
    });

  defineAudit(program, setExitCode);
  defineHunt(program, setExitCode);
  defineSweep(program, setExitCode);
  defineLeak(program, setExitCode);

  program
    .command("collect")
    .description(
      `print a script that lists a node's processes, for --usage: ${commandName()} collect | ssh NODE sh > NODE.txt`,
    )
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/collect.ts")).collect(options));

  program
    .command("setup")
    .description("install and build what a test node needs")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .option("--kernel <version>", KERNEL_HELP, collect)
    .option("--kubernetes <version>", KUBERNETES_HELP, collect)
    .action(async (options) => (await import("./commands/setup.ts")).setup(options));

  program
    .command("doctor")
    .description("check which test clusters this machine can run, and say how to fix the others")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .option("--json", JSON_HELP)
    .action(async (options) => {
      exitCode = await (await import("./commands/doctor.ts")).doctor(options);
    });

  program
    .command("list")
    .description("list the shipped workloads, formulas, clusters and presets")
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/list.ts")).list(options));

  program
    .command("clean")
    .description(
      "remove the files and kind nodes that killed runs left behind, and restore the Docker engine's sysctls",
    )
    .option("--cache", "also remove the cache, which setup builds again")
    .action(async (options) => (await import("./commands/clean.ts")).clean(options));

  await program.parseAsync(words, { from: "user" });
  return exitCode;
}
