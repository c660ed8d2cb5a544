import { expect, test } from "vitest";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";

test("the kubelet evicts a slow leak, and a restarted bystander has the formula's value before the cause is killed", async () => {
  const node = { memory: "64Gi", kubelet: { kubeReserved: { memory: "4Gi" } } };
  const slow = workloadFile({
    name: "slow",
    node,
    pods: [pod("web", [container("app", "700Mi")]), pod("jvm", [container("app", "1Gi")])],
    usage: { "web/app": "600Mi", "jvm/app": { memory: "500Mi", leakRate: "2Mi" } },
  });
  // The kubelet never evicts a critical pod, so only the kernel can end this leak.
  const critical = { priorityClassName: "system-cluster-critical" };
  const unevictable = workloadFile({
    name: "unevictable",
    node,
    pods: [
      pod("web", [container("app", "700Mi")], critical),
      pod("batch", [container("app", "8Gi", "63Gi")], critical),
    ],
    usage: { "web/app": "600Mi", "batch/app": { memory: "1Gi", processes: 4, leakRate: "20Mi" } },
  });
  const options = ["--cluster", "vm", "--formula", "proposed", "--jobs", "1", "--out", temporaryFolder(), "--json"];
  const { code, stdout, stderr } = await oomlab([slow, unevictable, ...options]);
  expect(code, stderr).toBe(1);
  const [evicted, killed] = JSON.parse(stdout).results;
  const eventsOf = ({ trials }, ...names) => trials.at(-1).timeline.filter(({ event }) => names.includes(event));

  expect(evicted).toMatchObject({ verdict: "held", kills: { jvm: 1 }, disagreements: [] });
  expect(evicted.trials.at(-1)).toMatchObject({ killer: "kubelet", nodeStayedReady: true, kills: [] });
  expect(eventsOf(evicted, "threshold", "eviction")).toMatchObject([
    { event: "threshold" },
    { event: "eviction", container: "jvm/app", seconds: expect.toSatisfy((seconds) => seconds < 60) },
  ]);

  expect(killed).toMatchObject({ verdict: "violated", disagreements: [] });
  const events = eventsOf(killed, "kill", "restart").filter(({ container: id }) => id);
  const { oomScoreAdj } = killed.plan.containers.find(({ id }) => id === "web/app");
  expect(oomScoreAdj).not.toBe(990);
  expect(events.slice(0, 2)).toMatchObject([
    { event: "kill", container: "web/app", oomScoreAdj },
    { event: "restart", container: "web/app", oomScoreAdj },
  ]);
  expect(events.slice(2)).toContainEqual(expect.objectContaining({ event: "kill", container: "batch/app" }));
});
