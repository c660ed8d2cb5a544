import { expect, test } from "vitest";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";
import { GiB, TiB } from "../../src/util/quantity.ts";
import { quietContext, useLiveNode } from "../support/live-node.ts";
import { container, planOf, pod } from "../support/workloads.ts";

const node = { nodeMemoryBytes: 4 * TiB, podsLimitBytes: 4000 * GiB, groupKill: true };
const live = useLiveNode(async () =>
  (await openProvider("vm")).start([{ node, footprintBytes: 3 * GiB, pods: [] }], quietContext),
);

test("a pods' limit of 4000Gi runs out unscaled, and the reservation is given back", async () => {
  const { helper, podsCgroup } = live.connection;
  const tcpMem = await helper.readFile("/proc/sys/net/ipv4/tcp_mem");
  // At 999 against 998, one unit of oom_score_adj outweighs 3Gi only if the total is the real one.
  const pods = [pod("small", [container("app", "1Gi")]), pod("large", [container("app", "10Gi")])];
  const fields = {
    node: { memory: "4Ti", podsLimit: "4000Gi" },
    pods,
    usage: { "small/app": "2Gi", "large/app": "5Gi" },
  };
  expect(await live.judge(await planOf(fields))).toMatchObject({
    verdict: "held",
    factor: 1,
    trials: [{ mechanism: "pods", victim: { container: "small/app" }, kills: [{ totalBytes: 4000 * GiB }] }],
  });
  expect(await helper.readFile("/proc/sys/net/ipv4/tcp_mem")).toBe(tcpMem);
  expect(Number(await helper.readFile(`/sys/fs/cgroup${podsCgroup}/memory.current`))).toBeLessThan(GiB);
});

test("a container runs into its own limit of 100Gi", async () => {
  const processes = { boss: "10Gi", worker: { memory: "1Gi", burstTo: "80Gi", count: 2 } };
  const pods = [pod("a", [container("c", "1Gi", "100Gi")])];
  const fields = { node: { memory: "4Ti" }, domain: "container", pods, usage: { "a/c": { processes } } };
  expect(await live.judge(await planOf({ ...fields, expect: { victim: ["a/c/worker"] } }, legacy))).toMatchObject({
    verdict: "held",
    trials: [{ mechanism: "container", kills: [{ totalBytes: 100 * GiB }] }],
  });
});
