import { type Command, Option } from "@commander-js/extra-typings";
import { bytesValue, collect, countValue, digitsValue, once, sizesValue } from "../option-values.ts";
import { JOBS_HELP, JSON_HELP, OUT_HELP, type SetExitCode } from "../shared-options.ts";

export function defineLeak(program: Command, setExitCode: SetExitCode): void {
  program
    .command("leak")
    .description("see whether a node survives a memory leak, and find settings with which it does")
    .option(
      "--preset <preset>",
      "a platform's default kubelet settings, such as eks; the list command names them all",
      once(String),
    )
    .option(
      "--max-pods <count>",
      "the node's maxPods, from which some presets compute the reserved memory",
      once(countValue),
    )
    .option(
      "--kubelet-config <file>",
      "a KubeletConfiguration, or a kubelet's /configz; it overrides a preset",
      once(String),
    )
    .option(
      "--reserved <quantity>",
      "the memory of kubeReserved and systemReserved together; it overrides presets and files",
      once(bytesValue),
    )
    .option("--node-memory <quantity>", "the node's capacity (default: the Node's)", once(bytesValue))
    .option("--manifests <file>", "a dump with the Node and its pods; repeatable", collect)
    .option("--node <name>", "use only this node of the cluster", once(String))
    .option("--usage <file>", "the node's process table, /stats/summary or cAdvisor's metrics; repeatable", collect)
    .option(
      "--system-memory <quantity>",
      "all memory used outside pods, including the kubelet's and the kernel's (default: what --usage measured)",
      once(bytesValue),
    )
    .option("--rate <quantity>", "how much the leak grows each second; repeatable (default: 20Mi)", sizesValue)
    .option(
      "--disk-iops <count>",
      "the IOPS limit of the disk that holds the node's programs (default: 3000)",
      once(digitsValue),
    )
    .option("--fix", "work out settings that protect the node, and prove them with a second trial")
    .addOption(
      new Option(
        "--predict",
        "compute whether the node or the pods' limit runs out first, without starting a node",
      ).conflicts(["trials", "out"]),
    )
    .option("--trials <count>", "how many valid trials to run for each rate (default: 1)", once(countValue))
    .option("--cluster <cluster>", "a cluster file of type vm (default: vm)", once(String))
    .option("--jobs <count>", JOBS_HELP, once(countValue))
    .option("--out <directory>", OUT_HELP)
    .option("--json", JSON_HELP)
    .action(async (options) => setExitCode(await (await import("../commands/leak.ts")).leak(options)));
}
