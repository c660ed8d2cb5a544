import type { Command } from "@commander-js/extra-typings";
import { bytesValue, collect, countValue, once } from "../option-values.ts";
import {
  CONFIRM_CLUSTER_HELP,
  JOBS_HELP,
  NODE_MEMORY_HELP,
  PROCESSES_HELP,
  type SetExitCode,
  USAGE_HELP,
  withPodOptions,
} from "../shared-options.ts";

export function defineAudit(program: Command, setExitCode: SetExitCode): void {
  withPodOptions(program.command("audit"), "legacy")
    .description(
      "find the important containers that the kernel would kill before the one that filled their node, and say what to change",
    )
    .option(
      "--context <name>",
      "the kubeconfig context to read (default: the current context, unless you give --manifests)",
      once(String),
    )
    .option("--kubeconfig <file>", "the kubeconfig file (default: the same as kubectl's)", once(String))
    .option(
      "--prometheus <url>",
      "read the peak and median usage of containers from this Prometheus server",
      once(String),
    )
    .option("--window <duration>", "how much history to read from Prometheus (default: 7d)", once(String))
    .option(
      "--prometheus-token-file <file>",
      "a file with a bearer token for Prometheus (default: the variable OOMLAB_PROMETHEUS_TOKEN)",
      once(String),
    )
    .option("--prometheus-header <header>", "an HTTP header for Prometheus, as 'NAME: VALUE'; repeatable", collect)
    .option(
      "--prometheus-selector <matchers>",
      `label matchers to add to each query, such as 'cluster="prod"'`,
      once(String),
    )
    .option(
      "--prometheus-query <query>",
      "replace a query with FIGURE=PROMQL, or skip it with FIGURE=off. FIGURE is rss, mappedFile, swap, workingSet or processes; repeatable",
      collect,
    )
    .option("--usage <usage>", USAGE_HELP, collect)
    .option("--processes <count>", PROCESSES_HELP, once(countValue))
    .option(
      "--protect <selector>",
      "a label selector for the pods that matter; repeatable (default: pods with a priority above 0, and containers whose memory limit equals their request)",
      collect,
    )
    .option("--node-memory <quantity>", NODE_MEMORY_HELP, once(bytesValue))
    .option(
      "--kubernetes <version>",
      "the kubelet version to assume: 1.29 or later (default: each Node's own version)",
      once(String),
    )
    .option(
      "--write-patches <directory>",
      "write the fixes into this new folder, as patches for kubectl and kustomize",
      once(String),
    )
    .option("--baseline <file>", "a file of known findings; only a finding that it lacks fails the audit", once(String))
    .option("--update-baseline", "write this audit's findings into the --baseline file")
    .option(
      "--confirm [count]",
      "test this many findings on a real kernel, with and without the fix (default: 3)",
      countValue,
    )
    .option("--cluster <cluster>", CONFIRM_CLUSTER_HELP)
    .option("--jobs <count>", `with --confirm, ${JOBS_HELP}`, once(countValue))
    .option(
      "--out <directory>",
      "write HTML, Markdown, JUnit and SARIF reports into this folder, and with --confirm the kernel logs too",
      once(String),
    )
    .option("--full", "list every node and finding")
    .action(async (options) => setExitCode(await (await import("../commands/audit.ts")).audit(options)));
}
