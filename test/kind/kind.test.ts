import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { waitFor } from "../../src/host/wait.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { KIND_LABEL } from "../../src/provider/kind/ownership.ts";
import { GiB } from "../../src/util/quantity.ts";
import { oomlab, startOomlab, temporaryFolder } from "../support/cli.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";
import { useEngine } from "./engine.ts";

const engine = useEngine();
const deadline = (seconds) => ({ seconds, signal: new AbortController().signal });
const fullTest = process.env.OOMLAB_TEST_FULL ? test : () => {};

async function startRun(cluster, args) {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const volumes = await engine.volumes();
  const env = { ...engine.env(), TMPDIR };
  const run = startOomlab([...args, "--cluster", engine.clusterFile(cluster), "--out", out, "--json"], { env });
  // A step takes minutes on the rig, so its progress is shown.
  run.child.stderr.pipe(process.stderr);
  const expectNothingLeft = async () => {
    expect(await engine.containersOf(run.child.pid)).toEqual([]);
    expect(await engine.volumes()).toEqual(volumes);
    expect(readdirSync(TMPDIR)).toEqual([]);
  };
  return { ...run, env, out, expectNothingLeft };
}

async function runOutOfMemoryElsewhere() {
  const limits = ["--memory=32m", "--memory-swap=32m", "--network=none"];
  const id = await engine.docker("run", "--detach", ...limits, engine.stressImage(), "hold", "unrelated:99000000:0");
  // A signal that comes before the program is ready is lost, and none can be sent once it has died.
  await waitFor("the unrelated OOM", deadline(120), () =>
    engine.docker("kill", "--signal=USR1", id).then(
      () => false,
      () => true,
    ),
  );
  await engine.docker("rm", id);
}

async function setPodsLimit(run, limit) {
  const [node] = await engine.containersOf(run.child.pid);
  await engine.docker(
    "exec",
    node,
    "systemctl",
    "set-property",
    "--runtime",
    "kubelet-kubepods.slice",
    `MemoryMax=${limit}`,
  );
}

test("setup builds the stress image, after which doctor finds the cluster ready", async () => {
  const options = ["--cluster", engine.clusterFile("kind")];
  const { code, stderr } = await oomlab(["setup", ...options], { env: engine.env() });
  expect(code, stderr).toBe(0);
  expect(await oomlab(["doctor", ...options], { env: engine.env() })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("kind: ready"),
  });
});

test("an engine with too little memory is refused before anything is created", async () => {
  const { code, stderr } = await oomlab(["--cluster", engine.clusterFile("kind", { memory: "8Ti" })], {
    env: engine.env(),
  });
  expect(code).toBe(4);
  expect(stderr).toMatch(/this cluster needs 8\.001Ti\. To fix that, give the engine more/);
  expect(stderr).not.toMatch(/^start/m);
});

test("a workload with no honest factor is skipped, with the reason", async () => {
  const pods = [pod("p", [container("large", "1Gi"), container("small", "1Gi")])];
  const path = workloadFile({ pods, usage: { "p/large": "1500Mi", "p/small": "1498Mi" } });
  const { code, stdout } = await (await startRun("kind", [path])).ended;
  expect(code).toBe(3);
  expect(JSON.parse(stdout).results[0]).toMatchObject({
    verdict: "skipped",
    reason: expect.stringContaining("no one factor"),
    trials: [],
  });
});

test("on one node, legacy kills the orchestrator and proposed a worker, the filler refuses without the limit, and the engine's other containers notice nothing", async () => {
  const bystander = await engine.startBystander();
  const run = await startRun("kind", ["orchestrator-executor", "single-executor", "--trials", "3"]);
  await run.saw(/start +Trial 1\/3/);
  for (let count = 0; count < 3; count += 1) await runOutOfMemoryElsewhere();
  await setPodsLimit(run, "infinity");
  await run.saw(/invalid: the filler refused to run/);
  await setPodsLimit(run, 2 * GiB);
  const { code, stdout, stderr } = await run.ended;
  expect(code, stderr).toBe(1);

  const { results } = JSON.parse(stdout);
  expect(
    results.map(({ workload, formula, method, verdict, kills }) => [workload, formula, method, verdict, kills]),
    stderr,
  ).toEqual([
    ["orchestrator-executor", "legacy", "stand-in", "violated", { "job/orchestrator": 3 }],
    ["orchestrator-executor", "proposed", "stand-in", "held", { "job/executor": 3 }],
    ["single-executor", "legacy", "stand-in", "held", { "job/executor": 3 }],
    ["single-executor", "proposed", "stand-in", "held", { "job/executor": 3 }],
  ]);
  expect(results.flatMap(({ disagreements }) => disagreements)).toEqual([]);
  const trials = results.flatMap((result) => result.trials);
  const faults = trials.filter(({ valid }) => !valid).map(({ reason, victim }) => `${reason}; victim: ${victim}`);
  expect([...new Set(faults)]).toEqual([expect.stringMatching(/^the filler refused to run.*victim: null$/)]);
  for (const trial of trials.filter(({ valid }) => valid)) {
    const report = readFileSync(join(run.out, trial.kernelLog), "utf8");
    expect(trial).toMatchObject({ kills: [{ totalBytes: 2 * GiB }] });
    expect(report).toMatch(/constraint=CONSTRAINT_MEMCG.*oom_memcg=[^,]*\/kubelet-kubepods\.slice,/);
    expect(report).toContain("swap: usage 0kB, limit 0kB");
    expect(report).toMatch(/-1000 kube-apiserver/);
    expect(report).not.toMatch(/unrelated|provisioner|dns-shaped/);
  }

  const events = parseKernelLog(await bystander.readKernelLog());
  expect(events.filter(({ victim }) => victim.name === "unrelated")).toHaveLength(3);
  expect(events.map(({ constraint }) => constraint)).toEqual(Array(15).fill("memcg"));
  await run.expectNothingLeft();
});

fullTest("on a worker, trials count, and Ctrl-C in mid-run leaves nothing", async () => {
  const run = await startRun("kind-worker", ["--trials", "5"]);
  await run.saw(/start +Trial 2\/5/);
  run.child.kill("SIGINT");

  const { code, stdout } = await run.ended;
  expect(code).toBe(130);
  expect(JSON.parse(stdout).results.map(({ trials }) => [trials[0].valid, trials[0].victim.container])).toEqual([
    [true, "job/orchestrator"],
    [true, "job/executor"],
  ]);
  await run.expectNothingLeft();
});

async function waitForNodes(run, count) {
  await run.saw(/start +Create the kind cluster/);
  await waitFor(
    "the nodes' containers",
    deadline(120),
    async () => (await engine.containersOf(run.child.pid)).length === count,
  );
}

test("Ctrl-C while a cluster with a worker is created leaves nothing", async () => {
  const run = await startRun("kind-worker", []);
  await waitForNodes(run, 2);
  run.child.kill("SIGINT");
  expect((await run.ended).code).toBe(130);
  await run.expectNothingLeft();
});

async function expectCleanAfterKill(run) {
  const other = await engine.docker(
    "run",
    "--detach",
    "--network=none",
    `--label=${KIND_LABEL}=oomlab-mine`,
    "--name=oomlab-mine-control-plane",
    engine.stressImage(),
  );
  onTestFinished(() => engine.docker("rm", "--force", other));
  const clean = () => oomlab(["clean"], { env: run.env });
  if (run.child.signalCode === null) {
    expect((await clean()).stdout).toBe("Found nothing to remove.\n");
    run.child.kill("SIGKILL");
  }
  await run.ended;
  const [node] = await engine.containersOf(run.child.pid);
  expect((await clean()).stdout).toContain(`Removed ${node}\n`);
  await run.expectNothingLeft();
  expect(await engine.docker("inspect", "--format={{.State.Running}}", other)).toBe("true");
}

test("clean spares a live run; after a SIGKILL it removes that run's node and spares another kind cluster's", async () => {
  const run = await startRun("kind", []);
  await waitForNodes(run, 1);
  await expectCleanAfterKill(run);
});

fullTest("after a SIGKILL in mid-trial, the stress processes end by themselves", async () => {
  const run = await startRun("kind", ["--trials", "5"]);
  await run.saw(/start +Trial/);
  const [node] = await engine.containersOf(run.child.pid);
  const isHolding = async () =>
    (await engine.docker("exec", node, "sh", "-c", "cat /proc/[0-9]*/comm || true")).includes("executor-");
  await waitFor("the workload", deadline(120), isHolding);
  run.child.kill("SIGKILL");
  await waitFor("the workload to end", deadline(60), async () => !(await isHolding()));
  await expectCleanAfterKill(run);
});
