import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { waitFor } from "../../src/host/wait.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { KIND_LABEL } from "../../src/provider/kind/ownership.ts";
import { RequestChannel } from "../../src/trial/request-channel.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { oomlab, startOomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { kernelReport } from "../support/kernel-report.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";
import { useEngine } from "./engine.ts";

const engine = useEngine();
const deadline = (seconds) => ({ seconds, signal: new AbortController().signal });
const isFull = Boolean(process.env.OOMLAB_TEST_FULL);
const fullTest = isFull ? test : () => {};

/** The kernel counts process ids in `ns_last_pid`. Docker turns on IPv6 forwarding when it creates the network of kind. */
const CHANGED_BY_OTHERS = /^(kernel\/ns_last_pid|net\/ipv6\/conf\/\w+\/forwarding)$/;

async function startRun(cluster, args) {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const { OOMLAB_KEEP_RUNS: kept } = process.env;
  if (kept) onTestFinished(() => existsSync(out) && cpSync(out, join(kept, basename(out)), { recursive: true }));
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

/** A run also has containers that are not nodes, such as the one that records the engine's sysctls. */
async function nodesOf(run) {
  return (await engine.containersOf(run.child.pid)).filter((name) => /-(control-plane|worker)$/.test(name)).sort();
}

const nodeOf = async (run) => (await nodesOf(run)).at(-1);

/** Notes the engine's state. The result checks that a run left it so, and that others did not suffer meanwhile. */
async function watchEngine() {
  const [inspector, bystander, finishTransfer] = [
    engine.startInspector(),
    await engine.startBystander(),
    engine.startTransfer(),
  ];
  const [tcpMem, pressures] = [await inspector.tcpMem(), await inspector.tcpPressures()];
  const sysctls = await inspector.sysctls();
  const changedSysctls = async () =>
    Object.fromEntries(
      Object.entries(await inspector.sysctls()).filter(
        ([name, value]) => value !== sysctls[name] && !CHANGED_BY_OTHERS.test(name),
      ),
    );
  /** `written` has the sysctls that the test itself wrote. */
  const expectUnharmed = async (written = {}) => {
    expect(await changedSysctls()).toEqual(written);
    if (!written["net/ipv4/tcp_mem"]) expect(await inspector.tcpPressures()).toBe(pressures);
    expect(new Set((await finishTransfer()).map((length) => length > 60_000))).toEqual(new Set([true]));
    const events = parseKernelLog(await bystander.readKernelLog());
    expect(events.filter(({ constraint }) => constraint !== "memcg")).toEqual([]);
    return events;
  };
  return { inspector, tcpMem, changedSysctls, expectUnharmed };
}

/** Returns the node's cgroup and its limit between trials, once a trial has raised that. */
async function waitForReservation(run, inspector, trial) {
  await run.saw(/start +Start the helper/);
  const cgroup = await inspector.cgroupOf(await nodeOf(run));
  const limitBytes = await inspector.figureOf(cgroup, "max");
  expect(limitBytes).toBeLessThan(3 * GiB);
  await run.saw(trial);
  await waitFor("a reservation", deadline(600), async () => (await inspector.figureOf(cgroup, "max")) > limitBytes);
  return { cgroup, limitBytes };
}

async function runOutOfMemoryElsewhere() {
  const limits = ["--memory=32m", "--memory-swap=32m", "--network=none"];
  const id = await engine.docker(
    "run",
    "--detach",
    ...limits,
    engine.stressImage(),
    "hold",
    "unrelated:99000000:99000000",
  );
  // A signal that comes before the program is ready is lost, and none can be sent once it has died.
  await waitFor("the unrelated OOM", deadline(120), () =>
    engine.docker("kill", "--signal=USR2", id).then(
      () => false,
      () => true,
    ),
  );
  await engine.docker("rm", id);
}

async function setPodsLimit(run, limit) {
  const node = await nodeOf(run);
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
    stdout: expect.stringMatching(/kind: ready.*nodes: true size.*kernel.panic_on_oops/s),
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

describe("a reservation", () => {
  /** `stress reserve` for a container that stands for a node. */
  async function reserveFor(bytes, { request = `reserve ${bytes} /`, memory = "64m" } = {}) {
    const image = engine.stressImage();
    const id = await engine.docker("run", "--detach", "--network=none", `--memory=${memory}`, image);
    onTestFinished(() => engine.docker("rm", "--force", id));
    await engine.docker("exec", "--detach", id, "/stress", "hold", "held:0:0");
    const pid = await engine.docker("inspect", "--format={{.State.Pid}}", id);
    const name = `oomlab-test-${pid}`;
    const options = ["--rm", "--interactive", "--privileged", "--network=host", "--cgroupns=host", "--pid=host"];
    const child = spawn("docker", ["run", "--name", name, ...options, image, "reserve", pid, id], {
      env: engine.env(),
    });
    onTestFinished(() => void child.stdin.end());
    const channel = new RequestChannel({ input: child.stdin, output: child.stdout, signal: deadline(0).signal });
    await channel.ask(request);
    return { id, name, child, channel };
  }

  test("adds to tcp_mem beside another, and is undone even if its reserver is killed", async () => {
    const { inspector, tcpMem, expectUnharmed } = await watchEngine();
    const isBypassed = await inspector.helper.readFile("/proc/sys/net/core/bypass_prot_mem").then(
      () => true,
      () => false,
    );
    const raisedBy = (bytes) => tcpMem.map((pages) => pages + (isBypassed ? 0 : bytes / 4096));
    const [first, second, third] = await Promise.all([TiB, 2 * TiB, GiB].map((bytes) => reserveFor(bytes)));
    expect(await inspector.tcpMem()).toEqual(raisedBy(3 * TiB + GiB));
    expect(await inspector.figureOf(await inspector.cgroupOf(first.id), "max")).toBe(TiB + 64 * MiB);

    await first.channel.ask("release");
    expect(await inspector.tcpMem()).toEqual(raisedBy(2 * TiB + GiB));
    expect(await inspector.pidsOf("held")).toHaveLength(2);

    const secondCgroup = await inspector.cgroupOf(second.id);
    await engine.docker("rm", "--force", second.name);
    await expect
      .poll(async () => [await inspector.figureOf(secondCgroup, "max"), await inspector.tcpMem()], { timeout: 30_000 })
      .toEqual([64 * MiB, raisedBy(GiB)]);

    third.child.stdin.end();
    await once(third.child, "close");
    await expectUnharmed();
  });

  test("of a leaking container moves the node's limit, and is ended before anybody restores tcp_mem", async () => {
    const { inspector, tcpMem, expectUnharmed } = await watchEngine();
    const { id, name } = await reserveFor(TiB, { request: `follow ${TiB}`, memory: "512m" });
    const cgroup = await inspector.cgroupOf(id);
    const startLeak = async () => {
      await engine.docker("exec", "--detach", id, "/stress", "hold", `leaking:1:${TiB}:0:${200 * MiB}:${TiB}:0`);
      const pid = await waitFor("the leak", deadline(60), async () => (await inspector.pidsOf("leaking"))[0]);
      await inspector.helper.burst(pid);
      await expect.poll(() => inspector.reservedBytesOf(cgroup), { timeout: 60_000 }).toBeGreaterThan(GiB);
      return pid;
    };
    await inspector.kill(await startLeak());
    await expect.poll(() => inspector.figureOf(cgroup, "max"), { timeout: 10_000 }).toBeLessThan(528 * MiB);
    expect(await inspector.tcpMem()).not.toEqual(tcpMem);

    // With the reserver and its guard both killed, the next program that restores tcp_mem must end the leak.
    await startLeak();
    await inspector.kill((await inspector.pidsOf("oomlab-guard"))[0]);
    await engine.docker("rm", "--force", name);
    await oomlab(["clean"], { env: engine.env() });
    expect([await inspector.pidsOf("leaking"), await inspector.tcpMem()]).toEqual([[], tcpMem]);
    await expectUnharmed();
  });

  test("is released when another program writes tcp_mem, and that program's value stays", async () => {
    const { inspector, tcpMem, expectUnharmed } = await watchEngine();
    const { child, channel } = await reserveFor(TiB);
    const theirs = tcpMem.map((pages) => pages + 7).join("\t");
    await inspector.writeSysctl("net/ipv4/tcp_mem", theirs);
    onTestFinished(() => inspector.writeSysctl("net/ipv4/tcp_mem", tcpMem.join(" ")));
    await expect.poll(() => channel.ask("check"), { timeout: 30_000 }).toEqual([expect.stringContaining("tcp_mem")]);
    child.stdin.end();
    await once(child, "close");
    await expectUnharmed({ "net/ipv4/tcp_mem": theirs });
  });

  test("is released when another program resets the node's limit, as a daemon-reload does", async () => {
    const { inspector, tcpMem, expectUnharmed } = await watchEngine();
    const { id, channel } = await reserveFor(TiB);
    const cgroup = await inspector.cgroupOf(id);
    expect(await channel.ask("check")).toEqual([]);
    // A lower limit would have the kernel kill this stand-in for a node.
    await inspector.helper.writeCgroupFile(cgroup, "memory.max", 2 * TiB);
    await expect.poll(() => inspector.tcpMem(), { timeout: 30_000 }).toEqual(tcpMem);
    expect(await channel.ask("check")).toEqual([expect.stringContaining("reset the node's memory limit")]);
    await expectUnharmed();
  });
});

test("clean restores only the sysctls that have the kubelet's value, and none beside another kubelet", async () => {
  const { inspector, changedSysctls, expectUnharmed } = await watchEngine();
  const [panic, overcommit] = await Promise.all(
    ["kernel/panic", "vm/overcommit_memory"].map((name) => inspector.helper.readFile(`/proc/sys/${name}`)),
  );
  const options = ["--rm", "--privileged", "--pid=host", "--network=none"];
  await engine.docker("run", ...options, engine.stressImage(), "record");
  await inspector.writeSysctl("kernel/panic", 10);
  await inspector.writeSysctl("vm/overcommit_memory", overcommit === "2" ? 0 : 2);
  const theirs = { "vm/overcommit_memory": overcommit === "2" ? "0" : "2" };
  const clean = () => oomlab(["clean"], { env: engine.env() });

  const kubelet = await engine.docker("run", "--detach", "--network=none", engine.stressImage(), "hold", "kubelet:0:0");
  expect((await clean()).stderr).toContain("Did not restore kernel.panic,");
  expect(await changedSysctls()).toEqual({ ...theirs, "kernel/panic": "10" });

  await engine.docker("rm", "--force", kubelet);
  expect((await clean()).stdout).toBe("Restored kernel.panic\n");
  expect(await inspector.helper.readFile("/proc/sys/kernel/panic")).toBe(panic);
  await expectUnharmed(theirs);
  await inspector.writeSysctl("vm/overcommit_memory", overcommit);
});

test("one cluster runs each node at its true size, outlives a killed holder, and leaves the engine as it was", async () => {
  const { inspector, tcpMem, changedSysctls, expectUnharmed } = await watchEngine();
  const pods = [pod("store", [container("app", "600Gi")]), pod("leak", [container("app", "1Gi")])];
  const large = workloadFile({
    name: "large",
    node: { memory: "4Ti" },
    pods,
    usage: { "store/app": "20Gi", "leak/app": { memory: "1Gi", burstTo: "2Gi", burstRate: "150Mi" } },
  });
  const workloads = ["orchestrator-executor", ...(isFull ? ["big-leak", "four-pods", "own-limit"] : [])];
  const run = await startRun("kind", [large, ...workloads]);

  const { cgroup, limitBytes } = await waitForReservation(run, inspector, /start +Trial/);
  await waitFor("its holder", deadline(60), async () => (await inspector.pidsOf("oomlab-holder")).length > 0);
  // It has no handler for this signal, and dies of it.
  await inspector.helper.burst((await inspector.pidsOf("oomlab-holder"))[0]);
  await run.saw(/invalid: [\s\S]*start +Trial/);

  // The burst of this workload keeps a reservation in place for seconds, so the write falls in mid-trial.
  await waitFor("another holder", deadline(300), async () => (await inspector.pidsOf("oomlab-holder")).length > 0);
  const theirPages = tcpMem.map((pages) => pages + 7);
  const theirs = theirPages.join("\t");
  await inspector.writeSysctl("net/ipv4/tcp_mem", theirs);
  onTestFinished(() => inspector.writeSysctl("net/ipv4/tcp_mem", tcpMem.join(" ")));
  await run.saw(/invalid: .*another program wrote net.ipv4.tcp_mem/);

  await run.saw(/start +Make it a 1Ti node/);
  expect([await inspector.figureOf(cgroup, "max"), await inspector.tcpMem()]).toEqual([limitBytes, theirPages]);
  expect(await changedSysctls()).toMatchObject({ "kernel/panic": "10", "vm/overcommit_memory": "1" });
  await runOutOfMemoryElsewhere();

  const { code, stdout, stderr } = await run.ended;
  expect(code, stderr).toBe(1);
  expect(stderr.match(/start +Create the kind cluster/g)).toHaveLength(1);
  const { results } = JSON.parse(stdout);
  expect(
    results.map(({ workload, formula, factor, verdict, kills }) => [workload, formula, factor, verdict, kills]),
    stderr,
  ).toEqual(
    [
      ["large", "legacy", "held", "leak/app"],
      ["large", "proposed", "held", "leak/app"],
      ["orchestrator-executor", "legacy", "violated", "job/orchestrator"],
      ["orchestrator-executor", "proposed", "held", "job/executor"],
      ["big-leak", "legacy", "held", "leaky/app"],
      ["big-leak", "proposed", "violated", "modest/app"],
      ["four-pods", "legacy", "held", "B/app"],
      ["four-pods", "proposed", "held", "A/app"],
      ["four-pods", "any", "held", "A"],
      ["own-limit", "legacy", "held", "guaranteed/app"],
      ["own-limit", "proposed", "held", "guaranteed/app"],
    ]
      .filter(([workload]) => ["large", ...workloads].includes(workload))
      .map(([workload, formula, verdict, victim]) => [workload, formula, 1, verdict, { [victim]: 1 }]),
  );
  expect(results.flatMap(({ disagreements }) => disagreements)).toEqual([]);
  for (const { nodeMemoryBytes, trials } of results) {
    for (const trial of trials.filter(({ valid, mechanism }) => valid && mechanism === "pods")) {
      const report = readFileSync(join(run.out, trial.kernelLog), "utf8");
      expect(trial.node.capacityBytes).toBe(nodeMemoryBytes);
      expect(report).toContain(`limit ${nodeMemoryBytes / 1024}kB`);
      expect(report).toMatch(/constraint=CONSTRAINT_MEMCG.*oom_memcg=[^,]*\/kubelet-kubepods\.slice,/);
      expect(report).toContain("swap: usage 0kB, limit 0kB");
      expect(report).toMatch(/-1000 kube-apiserver/);
      expect(report).not.toMatch(/unrelated|provisioner|dns-shaped/);
    }
  }
  const events = await expectUnharmed({ "net/ipv4/tcp_mem": theirs });
  expect(events.filter(({ victim }) => victim.name === "unrelated")).toHaveLength(1);
  await run.expectNothingLeft();
});

/** Limits the cgroup that holds the engine's containers, too widely to get in anybody's way. */
async function limitAncestor({ helper, cgroupOf }) {
  const id = await engine.docker("run", "--detach", "--network=none", engine.stressImage());
  const path = `/sys/fs/cgroup${dirname(await cgroupOf(id))}/memory.max`;
  await engine.docker("rm", "--force", id);
  const before = await helper.readFile(path);
  await helper.writeFile(path, TiB);
  onTestFinished(() => helper.writeFile(path, before));
}

fullTest(
  "under a limited ancestor it scales and says why, and the filler refuses without the pods' limit",
  async () => {
    const { inspector, expectUnharmed } = await watchEngine();
    await limitAncestor(inspector);
    const run = await startRun("kind", ["orchestrator-executor"]);
    await run.saw(/start +Trial 1\/1/);
    await setPodsLimit(run, "infinity");
    await run.saw(/invalid: the filler refused to run/);
    await setPodsLimit(run, 2 * GiB);
    const { code, stdout, stderr } = await run.ended;
    expect(code, stderr).toBe(1);
    expect(stderr).toContain("scaled to 2Gi, because a cgroup above the engine's containers has a memory limit");
    expect(
      JSON.parse(stdout).results.map(({ method, verdict, kills }) => [method, verdict, kills]),
      stderr,
    ).toEqual([
      ["stand-in", "violated", { "job/orchestrator": 1 }],
      ["stand-in", "held", { "job/executor": 1 }],
    ]);
    expect(await expectUnharmed()).toHaveLength(2);
    await run.expectNothingLeft();
  },
);

fullTest("on a worker, the kubelet's own values count, and Ctrl-C in mid-trial leaves nothing", async () => {
  const { inspector, expectUnharmed } = await watchEngine();
  const run = await startRun("kind-worker", ["big-leak", "--formula", "kubelet", "--trials", "5"]);
  await run.saw(/start +Trial 2\/5/);
  await waitFor("a reservation", deadline(300), async () => (await inspector.pidsOf("oomlab-holder")).length > 0);
  run.child.kill("SIGINT");

  const { code, stdout } = await run.ended;
  expect(code).toBe(130);
  expect(JSON.parse(stdout).results[0].trials[0]).toMatchObject({
    valid: true,
    victim: { container: "leaky/app" },
    scoresMatch: expect.arrayContaining(["legacy"]),
  });
  await expectUnharmed();
  await run.expectNothingLeft();
});

fullTest("a logged kill is reproduced with its eight highest processes, in more pods than start at once", async () => {
  const rows = Array.from({ length: 14 }, (_, index) => [`app-${index}`, 4000, 990 - 10 * index]);
  const log = temporaryFile("dmesg.txt", kernelReport({ totalGib: 56, limitCgroup: "/kubepods", rows }));
  const run = await startRun("kind", ["reproduce", log]);
  const { code, stdout, stderr } = await run.ended;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).results[0].trials.at(-1).kills).toMatchObject([
    { totalBytes: 56 * GiB, processes: { length: 8 } },
  ]);
  await run.expectNothingLeft();
});

async function waitForNodes(run, count) {
  await run.saw(/start +Create the kind cluster/);
  await waitFor("the nodes' containers", deadline(300), async () => (await nodesOf(run)).length === count);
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
  const node = await nodeOf(run);
  const { stdout, stderr } = await clean();
  expect(stdout, stderr).toContain(`Removed ${node}\n`);
  await run.expectNothingLeft();
  expect(await engine.docker("inspect", "--format={{.State.Running}}", other)).toBe("true");
}

test("clean spares a live run; after a SIGKILL it removes that run's node and spares another kind cluster's", async () => {
  const run = await startRun("kind", []);
  await waitForNodes(run, 1);
  await expectCleanAfterKill(run);
});

fullTest("after a SIGKILL in mid-trial, the stress processes end and the limits fall by themselves", async () => {
  const { inspector, tcpMem, expectUnharmed } = await watchEngine();
  const run = await startRun("kind", ["--trials", "4"]);
  const { cgroup, limitBytes } = await waitForReservation(run, inspector, /start +Trial 4\/4/);
  run.child.kill("SIGKILL");
  const state = async () => [
    await inspector.pidsOf("executor-"),
    await inspector.figureOf(cgroup, "max"),
    await inspector.tcpMem(),
  ];
  await expect.poll(state, { timeout: 60_000 }).toEqual([[], limitBytes, tcpMem]);
  expect(await inspector.pidsOf("kube-apiserver")).toHaveLength(1);
  await expectCleanAfterKill(run);
  await expectUnharmed();

  const { results } = JSON.parse((await oomlab(["report", run.out, "--json"])).stdout);
  expect(results.map(({ kills, disagreements }) => [kills, disagreements])).toEqual([
    [{ "job/orchestrator": 3 }, []],
    [{ "job/executor": 3 }, []],
  ]);
  for (const { kernelLog } of results.flatMap(({ trials }) => trials))
    expect(readFileSync(join(run.out, kernelLog), "utf8")).toContain("limit 1073741824kB");
});

fullTest(
  "live trials run at 1Ti within the node's real memory, and end at a write to tcp_mem and at a SIGKILL",
  async () => {
    const { inspector, tcpMem, expectUnharmed } = await watchEngine();
    const leakAt = (name, leakRate) =>
      workloadFile({
        name,
        node: { memory: "1Ti", kubelet: { kubeReserved: { memory: "16Gi" } } },
        pods: [pod("web", [container("app", "700Mi")]), pod("batch", [container("app", "700Mi")])],
        usage: { "web/app": "600Mi", "batch/app": { memory: "512Mi", processes: 2, leakRate } },
      });
    const run = await startRun("kind", [
      leakAt("slow", "2Mi"),
      leakAt("fast", "1Gi"),
      leakAt("cut", "5Mi"),
      "--formula",
      "legacy",
    ]);
    await run.saw(/start +Start the helper/);
    const cgroup = await inspector.cgroupOf(await nodeOf(run));
    const limitBytes = await inspector.figureOf(cgroup, "max");
    const waitForLeak = () =>
      waitFor("the leak", deadline(300), async () => (await inspector.reservedBytesOf(cgroup)) > 1000 * GiB);

    await run.saw(/start +Trial 1\/1 of slow/);
    await waitForLeak();
    await waitFor("the leak's end", deadline(300), async () => (await inspector.reservedBytesOf(cgroup)) < 2 * GiB);
    await expect.poll(() => inspector.figureOf(cgroup, "max"), { timeout: 2000 }).toBeLessThan(limitBytes + 2 * GiB);

    await run.saw(/start +Trial 1\/1 of cut/);
    await waitForLeak();
    const theirs = tcpMem.map((pages) => pages + 7);
    await inspector.writeSysctl("net/ipv4/tcp_mem", theirs.join(" "));
    onTestFinished(() => inspector.writeSysctl("net/ipv4/tcp_mem", tcpMem.join(" ")));
    await run.saw(/invalid: .*another program wrote net.ipv4.tcp_mem.*start +Trial 1\/1 of cut/s);

    await waitForLeak();
    run.child.kill("SIGKILL");
    const state = async () => [
      (await inspector.reservedBytesOf(cgroup)) < 32 * MiB,
      await inspector.figureOf(cgroup, "max"),
      await inspector.tcpMem(),
    ];
    await expect.poll(state, { timeout: 90_000 }).toEqual([true, limitBytes, theirs]);
    // The kubelet restarts the containers, which then stay small.
    await waitFor("a restart", deadline(120), async () => (await inspector.pidsOf("app-")).length === 3);
    await sleep(5000);
    expect(await state()).toEqual([true, limitBytes, theirs]);
    await expectCleanAfterKill(run);
    await expectUnharmed({ "net/ipv4/tcp_mem": theirs.join("\t") });

    const { results } = JSON.parse((await oomlab(["report", run.out, "--json"])).stdout);
    expect(results.slice(0, 2).map(({ verdict, kills, disagreements }) => [verdict, kills, disagreements])).toEqual([
      ["held", { batch: 1 }, []],
      ["violated", { "web/app": 1 }, []],
    ]);
  },
);
