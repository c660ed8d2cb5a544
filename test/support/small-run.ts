import { processesUnder, startOomlab, temporaryFolder } from "./cli.ts";
import { container, pod, workloadFile } from "./workloads.ts";

/** The cheapest workload with a verdict: it holds, and `job/greedy` dies. */
export function smallWorkloadFile(greedy = "200Mi") {
  return workloadFile({
    node: { memory: "2Gi" },
    pods: [pod("job", [container("calm", "100Mi"), container("greedy", "20Mi")])],
    usage: { "job/calm": "50Mi", "job/greedy": greedy },
  });
}

/** Without a kubelet, a trial would otherwise end before a test could disturb it. */
const PACED = { memory: "100Mi", burstTo: "200Mi", burstRate: "30Mi" };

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
  const run = startOomlab([smallWorkloadFile(cluster === "kernel" ? PACED : undefined), ...options], {
    env: { ...env, TMPDIR },
  });
  const signalProcess = (name, signal) =>
    process.kill(processesUnder(TMPDIR).find((one) => one.name === name).pid, signal);
  return { ...run, TMPDIR, out, signalProcess };
}
