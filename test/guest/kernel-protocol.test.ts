import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";
import { node, pair } from "../support/two-containers.ts";
import { container, KERNEL_CAPABILITIES, planOf as planOn, pod } from "../support/workloads.ts";

const live = useLiveNode(async () => {
  const roomForAll = { node: { nodeMemoryBytes: 2 * GiB, groupKill: true }, footprintBytes: GiB / 2, pods: [] };
  return (await openProvider("kernel")).start([roomForAll], quietContext);
});
/** Processes are real where they fit, as a cluster file can ask. */
const planOf = (fields, formula = legacy) =>
  planOn(fields, formula, { ...KERNEL_CAPABILITIES, realMemoryBytes: 256 * MiB });

function expectInconclusive(result, reason) {
  expect(result).toMatchObject({ verdict: "inconclusive", reason: expect.stringMatching(reason), kills: {} });
  expect(result.trials.map(({ valid }) => valid)).toEqual([false, false, false]);
}

describe("a trial does not count", () => {
  test("when a process is at the wrong score, even if the expected victim dies", async () => {
    const result = await live.judge(await planOf(pair, proposed), (helper) => ({
      async squeeze(order) {
        const worker = (await helper.listProcesses()).find(({ name }) => name.startsWith("greedy"));
        await helper.setAdj(worker.pid, 999);
        return helper.squeeze(order);
      },
    }));
    expectInconclusive(result, /had oom_score_adj 999, not the planned \d+/);
    expect(result.trials[0].victim.container).toBe("job/greedy");
  });

  test("when the scores do not read back", async () => {
    const usage = { ...pair.usage, "job/calm": { processes: { own: { memory: "50Mi", score: 5 } } } };
    const result = await live.judge(await planOf({ ...pair, usage }, proposed), () => ({ setAdj: async () => {} }));
    expectInconclusive(result, /was left at oom_score_adj \d+/);
  });

  test("when no OOM comes before the deadline", async () => {
    const result = await live.judge(await planOf(pair, proposed), (helper) => ({
      squeeze: (order) => helper.squeeze({ ...order, seconds: 0.001 }),
    }));
    expectInconclusive(result, /no OOM before the deadline/);
  });

  test("when the kernel gives no huge pages for the block of aliased processes", async () => {
    const setting = "/sys/kernel/mm/transparent_hugepage/shmem_enabled";
    await live.connection.helper.resizeBlock(0);
    await live.connection.helper.writeFile(setting, "deny");
    onTestFinished(() => live.connection.helper.writeFile(setting, "within_size"));
    expectInconclusive(await live.judge(await planOn(pair, proposed, KERNEL_CAPABILITIES)), /gave no huge pages/);
  });

  test("when another program writes tcp_mem during a reservation, and that program's value stays", async () => {
    const { helper, reserver, helperCgroup } = live.connection;
    const setting = "/proc/sys/net/ipv4/tcp_mem";
    const [low, ...others] = (await helper.readFile(setting)).split("\t").map(Number);
    const result = await live.judge(await planOf(pair, proposed), () => ({
      async squeeze(order) {
        // After the kill, so that only the lost reservation can spoil the trial.
        const end = await helper.squeeze(order);
        await reserver.reserve(helperCgroup, 64 * MiB);
        await helper.writeFile(setting, low + 1);
        return end;
      },
    }));
    expectInconclusive(result, /another program wrote net.ipv4.tcp_mem/);
    expect((await helper.readFile(setting)).split("\t").map(Number)).toEqual([
      low + 1,
      ...others.map((pages) => pages + (3 * 64 * MiB) / 4096),
    ]);
  });

  test("when a container dies at its own limit", async () => {
    const plan = await planOf(pair, proposed);
    plan.pods[0].containers[1].resources.limits.memory = 64 * MiB;
    const result = await live.judge(plan);
    expectInconclusive(result, /unplanned kill at a container's own limit of 64Mi/);
    expect(result.trials[0].victim.container).toBe("job/greedy");
  });
});

test("a full node has every process in the kernel's table, and leaves no cgroup behind", async () => {
  const pods = Array.from({ length: 110 }, (_, index) => pod(`p${index}`, [container("app", `${5 + (index % 9)}Mi`)]));
  const usage = Object.fromEntries(pods.map((_, index) => [`p${index}/app`, { memory: "9Mi", processes: 3 }]));
  const { verdict, method, trials } = await live.judge(
    await planOf({ node, pods, usage: { ...usage, "p50/app": "90Mi" } }),
  );
  expect([verdict, method, trials[0].victim.container, trials[0].kills[0].processes.length]).toEqual([
    "held",
    "aliased",
    "p50/app",
    328,
  ]);
  expect(await live.connection.helper.readCgroupFile("/kubepods/burstable", "cgroup.stat")).toMatch(
    /^nr_descendants 0/,
  );
});

test("processes outside any pod die as planned", async () => {
  const outside = { leak: { memory: "60Mi", count: 2, score: 1000 } };
  const result = await live.judge(
    await planOf({
      ...pair,
      usage: { "job/calm": "2Mi", "job/greedy": "2Mi" },
      outside,
      expect: { order: ["host:leak", "host:leak"] },
    }),
  );
  expect(result).toMatchObject({ verdict: "held", disagreements: [] });
});

test("trials that follow each other at once keep within the kernel's rate limit", async () => {
  const plan = await planOn({ ...pair, expect: { survives: ["job/calm"] } }, proposed, KERNEL_CAPABILITIES);
  const { verdict, trials } = await live.judge(plan, undefined, 25);
  expect([verdict, trials.length]).toEqual(["held", 25]);
});

/** The kernel prints ten reports in five seconds, and of later kills only a line. */
async function exhaustReportLimit() {
  const { helper } = live.connection;
  const specs = Array.from({ length: 16 }, (_, index) => `decoy-${index}:0:0`);
  await helper.launch("/system", 1000, "host", specs);
  // Lets the limit's last interval end.
  await sleep(6000);
  const decoys = (await helper.listProcesses()).filter(({ name }) => name.startsWith("decoy-"));
  for (const _ of decoys.slice(2)) await helper.writeFile("/proc/sysrq-trigger", "f").then(() => sleep(50));
  await Promise.all(decoys.map(({ pid }) => helper.setAdj(pid, -1000)));
  await helper.readKernelLog();
}

test("a report that the kernel's rate limit cut does not count, and the trial is repeated", async () => {
  const pods = [pod("job", [container("calm", "900Mi"), container("greedy", "800Mi")])];
  const plan = await planOf({ node, pods, usage: pair.usage, expect: { victim: ["job/greedy"] } });
  const disturbances = [exhaustReportLimit];
  const result = await live.judge(plan, (helper) => ({
    async squeeze(order) {
      await (disturbances.pop()?.() ?? sleep(5000));
      return helper.squeeze(order);
    },
  }));
  expect(result).toMatchObject({ verdict: "held", kills: { "job/greedy": 1 } });
  expect(result.trials[0]).toMatchObject({ valid: false, reason: expect.stringContaining("rate limit") });
});
