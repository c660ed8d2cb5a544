import { expect, test } from "vitest";
import { Diagnostics } from "../../src/input/diagnostics.ts";
import { readClusterState } from "../../src/manifests/cluster-state.ts";
import { podsOn } from "../../src/manifests/node-pods.ts";
import { temporaryFile } from "../support/cli.ts";
import { container } from "../support/workloads.ts";

const livePod = (name, nodeName, request) => ({
  kind: "Pod",
  metadata: { name, labels: { tier: "critical" }, ownerReferences: [{ kind: "StatefulSet", name: "db" }] },
  spec: { nodeName, containers: [container("app", request)] },
  status: { phase: "Running" },
});
const template = { metadata: { labels: { app: "web" } }, spec: { containers: [container("app", "1Gi")] } };
const ITEMS = [
  livePod("db-0", "a", "1Gi"),
  livePod("db-1", "b", "1GB"),
  livePod("db-2", "b", "1Gi"),
  { kind: "Deployment", metadata: { name: "web", labels: { chart: "shop" } }, spec: { template } },
];

test("one reading serves every node, with owners and the pods' own labels, and a mistake spoils only its node", async () => {
  const paths = [temporaryFile("dump.json", JSON.stringify({ kind: "List", items: ITEMS }))];
  const state = await readClusterState({ paths }, new Diagnostics(() => {}));
  const [onA, onB] = [new Diagnostics(() => {}), new Diagnostics(() => {})];
  expect(podsOn(state, { node: "a" }, onA).pods.map(({ source: { owners, labels } }) => ({ owners, labels }))).toEqual([
    { owners: [{ kind: "StatefulSet", name: "db" }], labels: { tier: "critical" } },
    { owners: [], labels: { app: "web" } },
  ]);
  podsOn(state, { node: "b" }, onB);
  expect([onA.mistakes, onB.mistakes]).toEqual([[], [expect.stringContaining('"1GB" is not a Kubernetes quantity')]]);
});
