import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { temporaryFile } from "../support/cli.ts";
import { container, pod, workloadFile, workloadOf } from "../support/workloads.ts";

const pods = [pod("A", [container("app", "100Mi", "200Mi")]), pod("B", [container("app")])];
const critical = pod("dns", [container("app")], { priorityClassName: "system-cluster-critical" });

test("a file fills every part of a workload", async () => {
  const expectation = { survives: ["A/app/main"], order: ["host:cron job", "A/app/w", "A/app/w"], evicted: ["B"] };
  const workload = await workloadOf({
    node: { memory: "8Gi", groupKill: false },
    pressure: "slow",
    pods,
    usage: {
      "A/app": {
        processes: { main: "10Mi", w: { memory: "5Mi", burstTo: "9Mi", count: 3, score: 0 } },
        burstRate: "1Mi",
      },
      "B/app": { memory: "20Mi", burstTo: "40Mi", processes: 2 },
    },
    outside: { "cron job": { memory: "1Gi", score: -999 } },
    formulas: { A: "legacy" },
    expect: expectation,
  });
  expect(workload).toMatchObject({ domain: "node", groupKill: false, pressure: "slow", expect: expectation });
  expect(Object.fromEntries(workload.usage)).toEqual({
    "A/app": {
      processes: [
        { name: "main", count: 1, bytes: 10 * MiB, burstBytes: 10 * MiB },
        { name: "w", count: 3, bytes: 5 * MiB, burstBytes: 9 * MiB, oomScoreAdj: 0 },
      ],
      burstBytesPerSecond: MiB,
    },
    "B/app": { processes: [{ count: 2, bytes: 10 * MiB, burstBytes: 20 * MiB }] },
  });
  expect(workload.outside).toEqual([{ name: "cron job", count: 1, bytes: GiB, burstBytes: GiB, oomScoreAdj: -999 }]);
  expect(workload.pinnedFormulas).toEqual(new Map([["A", legacy]]));
});

test("processes keep their order and spelling, whatever their names look like", async () => {
  const usage = "usage: { B/app: { processes: { main: 2Mi, 10: 2Mi, 007: 2Mi, 1.10: 2Mi, __proto__: 2Mi, 2: 2Mi } } }";
  const workload = await loadWorkload(temporaryFile("w.yaml", stringify({ node: { memory: "1Gi" }, pods }) + usage));
  expect(
    workload.usage
      .get("B/app")
      .processes.map(({ name }) => name)
      .join(" "),
  ).toBe("main 10 007 1.10 __proto__ 2");
});

test("a pods' limit sets the domain, and a container's own limit may be passed only in its domain", async () => {
  const limited = await workloadOf({ node: { memory: "8Gi", podsLimit: "1Gi" }, pods });
  expect(limited).toMatchObject({ domain: "pods", podsLimitBytes: GiB, groupKill: true });
  const own = await workloadOf({ domain: "container", pods, usage: { "A/app": { memory: "50Mi", burstTo: "1Gi" } } });
  expect(own.domain).toBe("container");
});

test("manifests are found beside the file, and join its pods", async () => {
  const file = workloadFile({ pods, manifests: ["more.yaml"] });
  writeFileSync(join(dirname(file), "more.yaml"), stringify({ kind: "Pod", ...critical }));
  expect((await loadWorkload(file)).pods.map(({ name }) => name)).toEqual(["A", "B", "dns"]);
});

test.each([
  [{ pods: [] }, "give at least one pod"],
  [{ pods: [...pods, pods[0]] }, "there is already a Pod A"],
  [{ node: { memory: "1Gi", podsLimit: "2Gi" } }, "2Gi is above the node's 1Gi"],
  [{ domain: "pods" }, "needs node.podsLimit"],
  [{ domain: "node", node: { memory: "2Gi", podsLimit: "1Gi" } }, "goes only with domain: pods"],
  [{ domain: "container" }, "needs a container whose burstTo"],
  [{ domain: "container", usage: { "A/app": { memory: "199Mi", burstTo: "1Gi" } } }, "at most 90%"],
  [{ usage: { "A/app": { memory: "9Mi", burstTo: "1Gi" } } }, "domain: container allows"],
  [{ usage: { "A/app": { memory: "9Mi", burstRate: "1Mi" } } }, "nothing bursts"],
  [{ usage: { "A/app": { memory: "9Mi", processes: { a: "9Mi" } } } }, "memory: is not a field here"],
  [{ usage: { "A/app": { processes: {} } } }, "must not be empty"],
  [{ usage: { "A/app": { processes: { "a/b": "9Mi" } } } }, "and no /"],
  [{ outside: { a: { memory: "9Mi", score: -1000 } } }, "must be at least -999"],
  [{ outside: { a: "9Mi" }, node: { memory: "2Gi", podsLimit: "1Gi" } }, "only with domain: node"],
  [{ formulas: { A: "all" } }, "must be one formula"],
  [{ formulas: { A: "kubelet" } }, "must be one formula"],
  [{ formulas: { A: "newest" } }, /test.yaml:\d+:\d+: formulas.A: .*newest/],
  [{ formulas: { C: "legacy" } }, "C is not a pod"],
  [{ expect: { order: Array(11).fill("A/app") } }, "at most 10"],
  [{ expect: { order: ["A/app"], survives: ["A/app"] } }, "also expected to survive"],
  [{ expect: { evicted: ["A/app"] } }, "A/app is not a pod"],
  [{ expect: { evicted: ["A", "A"] } }, "only once"],
  [{ pods: [critical], expect: { evicted: ["dns"] } }, "never evicts"],
  [{ manifests: ["absent.yaml"] }, "absent.yaml: cannot read it"],
])("%j is refused", async (fields, message) => {
  await expect(workloadOf({ pods, ...fields })).rejects.toThrow(message);
});

test("a mistake neither hides another nor causes one", async () => {
  const error = await workloadOf({
    pressure: "hard",
    pods: [
      pod("A", [container("app", "500MB", undefined, { resource: {} }), container("log", "2Gi", "1Gi")]),
      { metadata: { name: "B" }, spec: {} },
    ],
    usage: { "A/app": { processes: { main: "1 Gi" } }, "A/lgo": "5Mi", "B/app": "5Mi" },
    expect: { survives: ["A/app/main"], victim: ["C/app"] },
  }).catch((thrown) => thrown);
  expect(error.message.split("\n").map((line) => line.split(": ")[1])).toEqual([
    "pressure",
    "pods[0].spec.containers[0].resources.requests.memory",
    "pods[0].spec.containers[0].resource",
    "pods[0].spec.containers[1].resources.requests.memory",
    "pods[1].spec.containers",
    "usage.A/app.processes.main",
    "usage.A/lgo",
    "expect.victim[0]",
  ]);
});

test("500m is half a byte, but kubectl's spelling of 1.2Gi raises no doubt", async () => {
  const said = [];
  const file = workloadFile({ pods: [pod("A", [container("app", "500m", "1288490188800m")])] });
  await loadWorkloads([file], {}, (message) => said.push(message));
  expect(said).toEqual([expect.stringMatching(/requests\.memory: warning: 500m\b.*500Mi/)]);
});

test("options win over the file, and are checked like it", async () => {
  const file = workloadFile({ node: { memory: "8Gi", podsLimit: "2Gi" }, pods, usage: { "A/app": "5Mi" } });
  const load = (options) => loadWorkloads([file], options, () => {});
  const [workload] = await load({ nodeMemory: 4 * GiB, pressure: "slow", usage: ["A/app=7Mi"] });
  expect(workload).toMatchObject({ nodeMemoryBytes: 4 * GiB, nodeMemorySource: "--node-memory", pressure: "slow" });
  expect(workload.usage.get("A/app").processes[0].bytes).toBe(7 * MiB);
  await expect(load({ nodeMemory: GiB })).rejects.toThrow("above the node's 1Gi (--node-memory)");
  await expect(load({ nodeMemory: 0 })).rejects.toThrow("too small");
  await expect(load({ usage: ["A/app=1Gi"] })).rejects.toThrow(/--usage: A\/app: 1Gi.*limit/);
  await expect(load({ usage: ["A/ap=9Mi"] })).rejects.toThrow("did you mean A/app?");
  await expect(load({ usage: ["A/app"] })).rejects.toThrow("neither a file nor");
  await expect(load({ manifests: [file] })).rejects.toThrow("is a workload, not a Kubernetes object");
});
