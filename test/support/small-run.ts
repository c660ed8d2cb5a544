import { processesUnder, startOomlab, temporaryFolder } from "./cli.ts";
import { container, pod, workloadFile } from "./workloads.ts";

/** The cheapest workload with a verdict: it holds, and `job/greedy` dies. */
export function smallWorkloadFile() {
  return workloadFile({
    node: { memory: "2Gi" },
    pods: [pod("job", [container("calm", "100Mi"), container("greedy", "20Mi")])],
    usage: { "job/calm": "50Mi", "job/greedy": "200Mi" },
  });
}

export function startSmallRun(trials, { out = temporaryFolder(), env = {}, cluster = "vm" } = {}) {
  const TMPDIR = temporaryFolder();
  const options = [
    "--cluster",
    cluster,
    "--jobs",
    "1",
    "--formula",
    "legacy",
    "--trials",
    String(trials),
    "--out",
    out,
    "--json",
  ];
  const run = startOomlab([smallWorkloadFile(), ...options], { env: { ...env, TMPDIR } });
  const signalProcess = (name, signal) =>
    process.kill(processesUnder(TMPDIR).find((one) => one.name === name).pid, signal);
  return { ...run, TMPDIR, out, signalProcess };
}
