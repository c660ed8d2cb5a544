import { Command, Option } from "@commander-js/extra-typings";
import { commandName } from "../host/paths.ts";
import { VERSION } from "../host/version.ts";
import { visible } from "../util/text.ts";
import { defineAudit } from "./definitions/audit.ts";
import { defineHunt } from "./definitions/hunt.ts";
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
  withPodOptions,
} from "./shared-options.ts";

/** Runs the command that the arguments choose, loading only its code, and returns its exit code. */
export async function runCommand(words: string[]): Promise<number> {
  let exitCode = 0;
  const setExitCode: SetExitCode = (code) => {
    exitCode = code;
  };
  const program = new Command(commandName())
    .description(
      "Forces a real kernel OOM on a real Kubernetes node and records who dies under each oom_score_adj formula.",
    )
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(visible).join("\n")) })
    .exitOverride();

  withPodOptions(program.command("run", { isDefault: true }), "legacy and proposed")
    .description("run real trials (the default command)")
    .argument("[workloads...]", "shipped names or files (default: orchestrator-executor)")
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .option("--all", "run every shipped workload")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .addOption(PRESSURE_OPTION)
    .option("--jobs <count>", JOBS_HELP, once(countValue))
    .option("--kernel <version>", KERNEL_HELP, collect)
    .option("--kubernetes <version>", KUBERNETES_HELP, collect)
    .option("--kubernetes-bin <directory>", "on vm, run the kubelet and kube-apiserver in this folder")
    .option("--feature-gates <gates>", "on vm, for both: Gate=true,Other=false", gatesValue)
    .option("--trials <count>", "valid trials for each workload and formula (default: 1)", countValue)
    .option("--node-memory <quantity>", `${NODE_MEMORY_HELP}; repeatable`, sizesValue)
    .option("--seed <number>", "orders the starts of pods and containers (default: a new one)", seedValue)
    .option("--shard <I/N>", "run one of N even parts of the matrix", shardValue)
    .option("--resume [run]", "finish an interrupted run (default: the one in --out)")
    .option("--baseline <file>", BASELINE_HELP)
    .option("--update-baseline", UPDATE_HELP)
    .addOption(new Option("--dry-run", "print the plan and start nothing").conflicts("updateBaseline"))
    .option("--out <directory>", OUT_HELP)
    .action(async (workloads, options) => {
      exitCode = await (await import("./commands/run.ts")).run(workloads, options);
    });

  withPodOptions(program.command("predict"), "legacy and proposed")
    .description("oom_score_adj, kill order and eviction order from the model, with no node")
    .argument("[workload]", "a shipped name or a file (default: orchestrator-executor)")
    .option("--node-memory <quantity>", `${NODE_MEMORY_HELP}; repeatable`, sizesValue)
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .addOption(PRESSURE_OPTION)
    .option("--kubernetes <version>", KUBERNETES_HELP, collect)
    .option("--full", "list every container, not only the top of the kill order")
    .action(async (workload, options) => (await import("./commands/predict.ts")).predict(workload, options));

  withPodOptions(program.command("explain"), "all")
    .description("say what a kernel OOM report or Kubernetes' own evidence shows, and why that process lost")
    .argument("<log>", "a kernel log, or what kubectl describe or get printed; - reads standard input")
    .option("--usage <usage>", `from before the kill: ${USAGE_HELP}`, collect)
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--kubernetes <version>", DUMP_KUBERNETES_HELP, once(String))
    .option("--event <number>", "only this kill, counted from 1", once(countValue))
    .action(async (log, options) => (await import("./commands/explain.ts")).explain(log, options));

  withPodOptions(program.command("reproduce"), "no what-if")
    .description("make a workload from a kernel OOM report, and run it on a real node")
    .argument("<log>", LOG_HELP)
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option("--event <number>", "this kill, counted from 1 (default: the first)", once(countValue))
    .addOption(
      new Option("--write <file>", "only write the workload").conflicts([
        "formula",
        "cluster",
        "trials",
        "jobs",
        "out",
      ]),
    )
    .option("--cluster <cluster>", "a shipped cluster or a cluster file (default: vm where it can run)")
    .option("--trials <count>", "valid trials for the reproduction and each what-if", countValue, 1)
    .option("--jobs <count>", JOBS_HELP, once(countValue))
    .option("--out <directory>", OUT_HELP)
    .action(async (log, options) => {
      exitCode = await (await import("./commands/reproduce.ts")).reproduce(log, options);
    });

  program
    .command("report")
    .description("judge stored runs again, merge them and write the reports, with no node")
    .argument("<runs...>", "run folders")
    .option("--out <directory>", "for the reports (default: the one run's folder, or a new one under runs/)")
    .option("--baseline <file>", BASELINE_HELP)
    .option("--update-baseline", UPDATE_HELP)
    .option("--json", JSON_HELP)
    .action(async (directories, options) => {
      exitCode = await (await import("./commands/report.ts")).report(directories, options);
    });

  defineAudit(program, setExitCode);
  defineHunt(program, setExitCode);
  defineSweep(program, setExitCode);

  program
    .command("collect")
    .description(
      `print a script that lists a node's processes, for --usage: ${commandName()} collect | ssh NODE sh > NODE.txt`,
    )
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/collect.ts")).collect(options));

  program
    .command("setup")
    .description("install and build what a cluster needs")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .option("--kernel <version>", KERNEL_HELP, collect)
    .option("--kubernetes <version>", KUBERNETES_HELP, collect)
    .action(async (options) => (await import("./commands/setup.ts")).setup(options));

  program
    .command("doctor")
    .description("say what this machine can run, and how to fix the rest")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .option("--json", JSON_HELP)
    .action(async (options) => {
      exitCode = await (await import("./commands/doctor.ts")).doctor(options);
    });

  program
    .command("list")
    .description("list the shipped workloads, formulas and clusters")
    .option("--json", JSON_HELP)
    .action(async (options) => (await import("./commands/list.ts")).list(options));

  program
    .command("clean")
    .description("remove what killed runs left behind")
    .option("--cache", "also remove the cache, which setup builds again")
    .action(async (options) => (await import("./commands/clean.ts")).clean(options));

  await program.parseAsync(words, { from: "user" });
  return exitCode;
}
