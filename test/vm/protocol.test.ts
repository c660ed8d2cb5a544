import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { waitFor } from "../../src/host/wait.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { proposed } from "../../src/kubernetes/formulas/proposed.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { hostProcessPodManifest } from "../../src/trial/pod-manifests.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";
import { load, nodeObject } from "../support/predict.ts";
import { container, planOf, planUnder, pod, VM_CAPABILITIES } from "../support/workloads.ts";

const node = { memory: "2Gi" };
const pair = {
  node,
  pods: [pod("job", [container("calm", "100Mi", "100Mi"), container("greedy", "20Mi", "1Gi")])],
  usage: { "job/calm": "50Mi", "job/greedy": { memory: "120Mi", processes: 2 } },
};

const live = useLiveNode(async () => {
  const roomForAll = { node: { nodeMemoryBytes: 2 * GiB, groupKill: true }, footprintBytes: 2 * GiB };
  return (await openProvider("vm")).start([roomForAll], quietContext);
});

function expectInconclusive(result, reason) {
  expect(result).toMatchObject({ verdict: "inconclusive", reason: expect.stringMatching(reason), kills: {} });
  expect(result.trials.map(({ valid }) => valid)).toEqual([false, false, false]);
}

test("the smallest node has its exact size, and an undisturbed trial counts", async () => {
  expect(live.connection.facts.capacityBytes).toBe(2 * GiB);
  expect(await live.judge(await planOf(pair, proposed))).toMatchObject({ verdict: "held", kills: { "job/greedy": 1 } });
});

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
    const result = await live.judge(await planOf(pair, proposed), () => ({ setAdj: async () => {} }));
    expectInconclusive(result, /was left at oom_score_adj \d+/);
  });

  test("when no OOM comes before the deadline", async () => {
    const result = await live.judge(await planOf(pair, proposed), (helper) => ({
      squeeze: (order) => helper.squeeze({ ...order, seconds: 0.01 }),
    }));
    expectInconclusive(result, /no OOM before the deadline/);
  });

  test("when a container dies at its own limit", async () => {
    const plan = await planOf(pair, proposed);
    plan.pods[0].containers[1].resources.limits.memory = 64 * MiB;
    const result = await live.judge(plan);
    expectInconclusive(result, /unplanned kill at a container's own limit of 64Mi/);
    expect(result.trials[0].victim.container).toBe("job/greedy");
  });
});

test("the real kubelet gives the classes and scores of legacy to every kind of pod", async () => {
  const full = { limits: { memory: "64Mi", cpu: 8 } };
  const pods = [
    pod("sidecars", [container("main", "300Mi"), container("small", "100Mi")], {
      initContainers: [container("init", "10Mi"), container("proxy", "10Mi", undefined, { restartPolicy: "Always" })],
      priority: 1000,
    }),
    pod("shared", [container("a", "100Mi"), { name: "b" }], { resources: { requests: { memory: "500Mi" } } }),
    pod("guaranteed", [{ name: "a", resources: full }]),
    pod("whole", [{ name: "a" }], { resources: full }),
    pod("critical", [{ name: "a" }], { priorityClassName: "system-node-critical" }),
    pod("bare", [{ name: "a" }]),
  ];
  const small = ["sidecars/main", "sidecars/small", "sidecars/proxy", "shared/a", "shared/b", "critical/a", "bare/a"];
  const usage = { ...Object.fromEntries(small.map((id) => [id, "8Mi"])), "guaranteed/a": "64Mi", "whole/a": "64Mi" };
  const result = await live.judge(await planOf({ node, pods, usage }));
  expect(result).toMatchObject({ verdict: "held", disagreements: [], kills: { "bare/a": 1 } });
  expect(result.plan.containers.map(({ oomScoreAdj }) => oomScoreAdj)).toEqual([
    952, 854, 952, 854, 903, -997, -997, -997, 1000,
  ]);
});

test("processes outside any pod, fixed scores and a paced burst give the planned deaths", async () => {
  const usage = {
    "job/main": {
      processes: { boss: "100Mi", worker: { memory: "10Mi", burstTo: "40Mi", count: 2, score: 1000 } },
      burstRate: "20Mi",
    },
  };
  const fields = {
    node,
    pods: [pod("job", [container("main", "1Gi")])],
    usage,
    outside: { leak: { memory: "60Mi", count: 2, score: 200 } },
  };
  const result = await live.judge(
    await planOf({ ...fields, expect: { order: ["job/main/worker", "host:leak", "host:leak"] } }),
  );
  expect(result).toMatchObject({ verdict: "held", disagreements: [] });
  expect(result.trials[0].kills.map(({ victim, alsoKilled }) => [victim.oomScoreAdj, alsoKilled.length])).toEqual([
    [1000, 2],
    [200, 0],
    [200, 0],
  ]);
});

test("a squeeze makes one kill, however little the victim frees", async () => {
  const pods = ["a", "b", "c"].map((name, index) => pod(name, [container("app", `${100 * (index + 1)}Mi`)]));
  const usage = { "a/app": "1Mi", "b/app": "1Mi", "c/app": "1Mi" };
  const { verdict, trials } = await live.judge(
    await planOf({ node, pods, usage, expect: { survives: ["b/app"] } }),
    undefined,
    3,
  );
  expect([verdict, trials.map(({ statuses }) => statuses.map(({ state }) => state).join())]).toEqual([
    "held",
    Array(3).fill("terminated,running,running"),
  ]);
});

test("only the containers that run in a dump take part, at the scores of the dump's kubelet", async () => {
  const [running, waiting] = [{ running: {} }, { waiting: {} }];
  const sidecar = container("proxy", "10Mi", undefined, { restartPolicy: "Always" });
  const objects = [
    nodeObject("2Gi", { nodeInfo: { kubeletVersion: "v1.31.4" } }),
    {
      ...pod("web", [container("app", "500Mi"), container("crashing", "200Mi")], { initContainers: [sidecar] }),
      status: { phase: "Running", containerStatuses: [{ name: "crashing", state: waiting }] },
    },
    {
      ...pod("starting", [container("app", "300Mi")], { initContainers: [container("setup", "300Mi")] }),
      status: { phase: "Pending", initContainerStatuses: [{ name: "setup", state: running }] },
    },
  ];
  const workload = await load(objects, { usage: ["web/proxy=20Mi", "web/app=100Mi", "starting/setup=50Mi"] });
  const result = await live.judge(planUnder(workload, [legacy], VM_CAPABILITIES)[0]);
  expect(result).toMatchObject({ verdict: "held", disagreements: [] });
  expect(result.trials[0].kills[0].processes.map(({ container, oomScoreAdj }) => [container, oomScoreAdj])).toEqual([
    ["web/proxy", 996],
    ["starting/setup", 854],
    ["web/app", 756],
  ]);
});

/** The kernel prints ten reports in five seconds, and of later kills only a line. */
async function exhaustReportLimit() {
  const { api, helper, node, signal } = live.connection;
  const specs = Array.from({ length: 16 }, (_, index) => `decoy-${index}:0:0`);
  // It leaves the filler little to do.
  const paddingBytes = Number(/MemFree: +(\d+)/.exec(await helper.readFile("/proc/meminfo"))[1]) * 1024 - 250 * MiB;
  await api.createPod(hostProcessPodManifest(node, "decoys", [["hold", `padding:${paddingBytes}:0`, ...specs]]));
  const listDecoys = async () => (await helper.listProcesses()).filter(({ name }) => name.startsWith("decoy-"));
  await waitFor("the decoys", { seconds: 120, signal }, async () => (await listDecoys()).length === specs.length);
  const decoys = await listDecoys();
  for (const { pid } of decoys) await helper.moveOutOfPod(pid);
  const findPadding = async () => (await helper.listProcesses()).find(({ name }) => name === "padding");
  const { pid: paddingPid } = await waitFor("the padding", { seconds: 120, signal }, findPadding);
  await helper.setAdj(paddingPid, -1000);
  await helper.order(paddingPid, "grow");
  await waitFor(
    "its size",
    { seconds: 120, signal },
    async () => (await findPadding()).residentBytes > paddingBytes - MiB,
  );
  // Lets the limit's last interval end.
  await sleep(6000);

  await Promise.all(decoys.map(({ pid }) => helper.setAdj(pid, 1000)));
  for (const _ of decoys.slice(2)) await helper.writeFile("/proc/sysrq-trigger", "f");
  await Promise.all(decoys.map(({ pid }) => helper.setAdj(pid, -1000)));
  await helper.readKernelLog();
}

test("a report that the kernel's rate limit cut does not count, and the trial is repeated", async () => {
  const pods = [pod("job", [container("calm", "900Mi"), container("greedy", "800Mi")])];
  const plan = await planOf({ node, pods, usage: pair.usage, expect: { victim: ["job/greedy"] } });
  const disturbances = [exhaustReportLimit];
  const result = await live.judge(plan, (helper) => ({
    async squeeze(order) {
      await disturbances.pop()?.();
      return helper.squeeze(order);
    },
  }));
  expect(result).toMatchObject({ verdict: "held", kills: { "job/greedy": 1 } });
  expect(result.trials[0]).toMatchObject({ valid: false, reason: expect.stringContaining("rate limit") });
});
