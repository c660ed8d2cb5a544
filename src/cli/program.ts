import { Command, Option } from "@commander-js/extra-typings";
import { PRESSURES } from "../model/workload.ts";
import { visible } from "../report/text.ts";
import { VERSION } from "../version.ts";
import { bytesValue, collect, gatesValue, trialsValue } from "./option-values.ts";

const JSON_HELP = "print one JSON document on standard output";
const CLUSTER_HELP = "a shipped cluster or a cluster file (default: kind where a fit Docker engine answers, else vm)";

type WorkloadCommand = Command<
  [],
  { formula?: string[]; manifests?: string[]; node?: string; usage?: string[]; nodeMemory?: number }
>;

function withWorkloadOptions(command: Command): WorkloadCommand {
  return command
    .option(
      "--formula <formula>",
      "a name, all, kubelet, or NAME=EXPRESSION; repeatable (default: legacy and proposed)",
      collect,
    )
    .option("--node-memory <quantity>", "override the workload's node size", bytesValue)
    .option(
      "--manifests <file>",
      "Kubernetes manifests in place of a workload; - reads standard input; repeatable",
      collect,
    )
    .option("--node <name>", "the node to take from a dump of a whole cluster")
    .option("--usage <usage>", "POD/CONTAINER=SIZE, or a file from kubectl top pod --containers; repeatable", collect);
}

/** Runs the command that the arguments choose, loading only its code, and returns its exit code. */
export async function runCommand(words: string[]): Promise<number> {
  let exitCode = 0;
  const program = new Command("oomlab")
    .description(
      "Forces a real kernel OOM on a real Kubernetes node and records who dies under each oom_score_adj formula.",
    )
    .version(VERSION)
    .configureOutput({ outputError: (text, write) => write(text.split("\n").map(visible).join("\n")) })
    .exitOverride();

  withWorkloadOptions(program.command("run", { isDefault: true }))
    .description("run real trials (the default command)")
    .argument("[workloads...]", "shipped names or files (default: orchestrator-executor)")
    .option("--all", "run every shipped workload")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .addOption(
      new Option("--pressure <pressure>", "whether the kernel (sudden) or the kubelet (slow) acts first").choices(
        PRESSURES,
      ),
    )
    .option("--kubernetes-bin <directory>", "on vm, run the kubelet and kube-apiserver in this folder")
    .option("--feature-gates <gates>", "on vm, for both: Gate=true,Other=false", gatesValue)
    .option("--trials <count>", "valid trials for each workload and formula", trialsValue, 1)
    .option("--dry-run", "print the plan and start nothing")
    .option("--out <directory>", "the run folder (default: a new one under runs/)")
    .option("--json", JSON_HELP)
    .action(async (workloads, options) => {
      exitCode = await (await import("./commands/run.ts")).run(workloads, options);
    });

  withWorkloadOptions(program.command("predict"))
    .description("scores, kill order and eviction order from the model, with no node")
    .argument("[workload]", "a shipped name or a file (default: orchestrator-executor)")
    .option("--json", JSON_HELP)
    .action(async (workload, options) => (await import("./commands/predict.ts")).predict(workload, options));

  program
    .command("report")
    .description("judge a stored run again, with no node")
    .argument("<run>", "a run folder")
    .option("--json", JSON_HELP)
    .action(async (directory, options) => {
      exitCode = await (await import("./commands/report.ts")).report(directory, options);
    });

  program
    .command("setup")
    .description("install and build what a cluster needs")
    .option("--cluster <cluster>", CLUSTER_HELP)
    .action(async (options) => (await import("./commands/setup.ts")).setup(options));

  program
    .command("doctor")
    .description("say what this machine can run, and how to mend the rest")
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
