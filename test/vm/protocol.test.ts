import { once } from "node:events";
import { get } from "node:https";
import { createServer } from "node:net";
import { describe, expect, test, vi } from "vitest";
import { openCluster } from "../../src/cluster/choose-cluster.ts";
import { findFreePort } from "../../src/host/ports.ts";
import { proposed } from "../../src/model/formulas/proposed.ts";
import { GiB, MiB } from "../../src/model/quantity.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";
import { container, planOf, pod } from "../support/workloads.ts";

const node = { memory: "2Gi" };
const pair = {
  node,
  pods: [pod("job", [container("calm", "100Mi", "100Mi"), container("greedy", "20Mi", "1Gi")])],
  usage: { "job/calm": "50Mi", "job/greedy": { memory: "120Mi", processes: 2 } },
};

vi.mock("../../src/host/ports.ts", { spy: true });

const live = useLiveNode(async (cleanup) => {
  // The first port that the node is offered has just been taken.
  const squatter = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  await once(squatter, "listening");
  cleanup.defer(() => squatter.close());
  vi.mocked(findFreePort).mockResolvedValueOnce(squatter.address().port);
  const roomForAll = { node: { memoryBytes: 2 * GiB, groupKill: true }, footprintBytes: 2 * GiB };
  return (await openCluster("vm")).start([roomForAll], quietContext);
});

function expectInconclusive(result, reason) {
  expect(result).toMatchObject({ verdict: "inconclusive", reason: expect.stringMatching(reason), kills: {} });
  expect(result.trials.map(({ valid }) => valid)).toEqual([false, false, false]);
}

test("a node whose port was taken starts on others", () => {
  expect(findFreePort).toHaveBeenCalledTimes(4);
});

test("the smallest node has its exact size, and an undisturbed trial counts", async () => {
  expect(live.session.facts.capacityBytes).toBe(2 * GiB);
  expect(await live.judge(await planOf(pair, proposed))).toMatchObject({ verdict: "held", kills: { "job/greedy": 1 } });
});

describe("a trial does not count", () => {
  test("when a process is at the wrong score, even if the expected victim dies", async () => {
    const result = await live.judge(await planOf(pair, proposed), (helper) => ({
      async squeeze(order) {
        const worker = (await helper.listProcesses()).find(({ name }) => name.startsWith("greedy"));
        await helper.setScore(worker.pid, 999);
        return helper.squeeze(order);
      },
    }));
    expectInconclusive(result, /had score 999, not the planned \d+/);
    expect(result.trials[0].victim.container).toBe("job/greedy");
  });

  test("when the scores do not read back", async () => {
    const result = await live.judge(await planOf(pair, proposed), () => ({ setScore: async () => {} }));
    expectInconclusive(result, /was left at score \d+/);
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
  const result = await live.judge(await planOf({ node, pods, usage: { "guaranteed/a": "64Mi", "whole/a": "64Mi" } }));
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

test("the API server and the kubelet refuse a request without the run's credentials", async () => {
  const { api, node } = live.session;
  const { server, caData } = node.kubeConfig.getCurrentCluster();
  const kubeletPort = (await api.readNode(node.name)).status.daemonEndpoints.kubeletEndpoint.Port;
  const statusOf = (url) =>
    new Promise((resolve, reject) => {
      get(url, { ca: Buffer.from(caData, "base64") }, (response) => resolve(response.resume().statusCode)).on(
        "error",
        reject,
      );
    });
  expect(await statusOf(`${server}/version`)).toBe(401);
  expect(await statusOf(`https://127.0.0.1:${kubeletPort}/pods`)).toBe(401);
});
