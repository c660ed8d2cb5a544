// Gives the same files to every command, since a user who gets two answers can trust neither.

import { expect, test } from "vitest";
import { readCluster } from "../../src/analysis/hunt/full-nodes/cluster-nodes.ts";
import { audit, explain, predict, sweep } from "../../src/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { verdictOfDeaths } from "../../src/plan/prediction/verdict.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { temporaryFile } from "../support/cli.ts";
import { dumpedPod, listOf, renderedDb } from "../support/cluster-state.ts";
import { kernelReport } from "../support/kernel-report.ts";
import { topFile } from "../support/predict.ts";
import { container, planUnder } from "../support/workloads.ts";

const formulas = ["legacy"];
const silently = () => {};
const refusal = (error) => ({ refused: error.message });
const fileOf = (items) => temporaryFile("objects.json", JSON.stringify(listOf(items)));

function node(memory, { cpu = "2", allocatable = undefined } = {}) {
  const status = { capacity: { memory, cpu }, ...(allocatable && { allocatable: { memory: allocatable } }) };
  return { kind: "Node", metadata: { name: "n1" }, status };
}

/** The one protected pod. */
const db = (request, limit, spec = {}) =>
  dumpedPod("db-0", { spec: { priority: 1000, containers: [container("app", request, limit)], ...spec } });

const leak = ({ containers = [container("app", "100Mi")], status = {} } = {}) =>
  dumpedPod("leak", { metadata: { ownerReferences: [] }, spec: { containers }, status });

/** The verdict of `predict`, of the plan that `run` makes, and of `sweep` at the workload's own node size. */
async function judge(workload) {
  const [predicted] = predict(workload, { formulas }).predictions;
  const plan = await Promise.resolve()
    .then(() => planUnder(workload, [legacy])[0])
    .catch(refusal);
  const run = plan.refused
    ? "refused"
    : plan.flips.length > 0
      ? "inconclusive"
      : verdictOfDeaths(workload, plan).verdict;
  const vary = [`node.memory=${workload.nodeMemoryBytes}..${workload.nodeMemoryBytes + 1}`];
  const { maps } = await sweep(workload, { vary, formulas });
  return { predicted, plan, verdicts: [predicted.verdict, run, maps[0].verdicts[0][0]] };
}

async function askEveryCommand(objects, usage, rendered = []) {
  const manifests = [objects, rendered].filter(({ length }) => length > 0).map(fileOf);
  const [workload] = await loadWorkloads([], { manifests, usage }, silently);
  const audited = await audit({ manifests, usage, formulas });
  const hunted = await readCluster(manifests, { usage }, silently).then(({ nodes }) => nodes[0], refusal);
  const { status } = audited.protected.find(({ container }) => container === "shop/db-0/app");
  return { ...(await judge(workload)), manifests, workload, audited, status, hunted };
}

/** The oom_score_adj of db-0/app in `predict`, `run`, `audit` and `hunt`. */
function adjsOfDb({ predicted, plan, audited, hunted }) {
  const adjIn = (containers) => containers.find(({ id }) => id === "db-0/app").oomScoreAdj;
  const [{ killOrder, oomScoreAdjs }] = audited.nodes[0].predictions;
  const inAudit = oomScoreAdjs[killOrder.indexOf("shop/db-0/app")];
  return [adjIn(predicted.containers), adjIn(plan.containers), inAudit, adjIn(hunted.containersUnder(legacy))];
}

const all = (verdict) => [verdict, verdict, verdict];

test("several missing figures are varied together", async () => {
  const objects = [node("1Ti"), db("1Gi", "1Gi"), leak()];
  // 64 workers have 992Mi each. That is above the 922Mi assumed for db-0, and below its limit.
  const top = () => topFile({ "leak/app": "62Gi" });
  const { verdicts, predicted, status, hunted } = await askEveryCommand(objects, [top()]);
  expect([...verdicts, status]).toEqual([...all("inconclusive"), "not-judged"]);
  expect(predicted.reason).toMatch(/\bif .*\d.*\bheld\D+\d.*\bviolated\D+\d/);
  expect(predicted.reason).toContain("Measure db-0/app");
  expect(predicted.reason).toContain("Count the processes of leak/app");
  expect(hunted.refused).toContain("sizes are missing");

  for (const stated of ["leak/app=processes=1", "db-0/app=922Mi,processes=1"])
    expect((await askEveryCommand(objects, [top(), stated])).verdicts).toEqual(all("held"));
});

test("memory runs out on the node or at the pods' limit, unless a measurement rules one out", async () => {
  const objects = [node("32Gi", { allocatable: "24Gi" }), db("8Gi", "8Gi"), leak()];
  const usage = ["db-0/app=7500Mi,processes=1", "leak/app=1200Mi,processes=4"];
  const withSystem = (gibibytes) => {
    const series = (id, bytes) => `container_memory_working_set_bytes{id="${id}",node="n1"} ${bytes}\n`;
    const rss = `container_memory_rss{namespace="shop",pod="leak",container="app",node="n1"} ${1200 * MiB}\n`;
    const text = series("/", (9 + gibibytes) * GiB) + series("/kubepods", 9 * GiB) + rss;
    return askEveryCommand(objects, [temporaryFile("cadvisor.prom", text), ...usage]);
  };

  const open = await askEveryCommand(objects, usage);
  expect([...open.verdicts, open.status]).toEqual([...all("inconclusive"), "not-judged"]);
  const [small, large] = [await withSystem(1), await withSystem(9)];
  expect([...small.verdicts, small.status]).toEqual([...all("violated"), "at-risk"]);
  expect([...large.verdicts, large.status]).toEqual([...all("held"), "passed"]);
  expect([small.hunted.totalBytes, large.hunted.totalBytes]).toEqual([24 * GiB + 100 * MiB, 32 * GiB]);
});

test("the counting error is the test node's in a prediction, and follows the Node's CPUs in an audit", async () => {
  const usage = ["db-0/app=900Mi,processes=1", "leak/app=3720Mi,processes=4"];
  const on = (cpu) => askEveryCommand([node("1Ti", { cpu }), db("1Gi", "1Gi"), leak()], usage);
  const [few, many] = [await on("2"), await on("96")];
  expect([...few.verdicts, few.status]).toEqual([...all("held"), "passed"]);
  expect([...many.verdicts, many.status]).toEqual([...all("held"), "not-judged"]);
  expect(many.audited.unjudged).toMatchObject([{ cause: "tie" }]);
});

test("pod-level requests count everywhere, and so does a kill of one process", async () => {
  const pod = db(undefined, undefined, { resources: { requests: { memory: "8Gi" }, limits: { memory: "10Gi" } } });
  const usage = ["db-0/app=6Gi,processes=1", "leak/app=1200Mi,processes=4"];
  const answers = await askEveryCommand([node("32Gi"), pod, leak()], usage);
  expect(adjsOfDb(answers)).toEqual([750, 750, 750, 750]);
  expect(answers.verdicts).toEqual(all("held"));

  // With no group kill, the second victim is another worker of the same container.
  const inOrder = { ...answers.workload, expect: { order: ["leak/app", "db-0/app"] } };
  expect((await judge(inOrder)).verdicts).toEqual(all("held"));
  expect((await judge({ ...inOrder, groupKill: false })).verdicts).toEqual(all("inconclusive"));
});

test("a container that waits to restart after an OOM kill can be a runaway, and is not in the kill order", async () => {
  const killed = {
    state: { waiting: { reason: "CrashLoopBackOff" } },
    lastState: { terminated: { reason: "OOMKilled" } },
  };
  const status = { containerStatuses: [{ name: "app", ...killed }] };
  const usage = ["db-0/app=900Mi,processes=1"];
  const { predicted, plan, audited, hunted } = await askEveryCommand(
    [node("1Ti"), db("1Gi", "1Gi"), leak({ status })],
    usage,
  );
  expect([predicted.killOrder, plan.containers.map(({ id }) => id)]).toEqual([["db-0/app"], ["db-0/app"]]);
  expect(audited.nodes[0].predictions[0]).toMatchObject({ killOrder: ["shop/db-0/app"], runaways: ["shop/leak/app"] });
  expect(hunted.refused).toBeUndefined();
  expect(hunted.runaways.map(({ ids }) => ids)).toContainEqual(["leak/app"]);
});

test("a rendered template is laid over the dump", async () => {
  const objects = [node("32Gi"), db("1Gi", "8Gi"), leak()];
  const usage = ["db-0/app=900Mi,processes=1", "leak/app=1200Mi,processes=4"];
  const rendered = [renderedDb({ priority: 1000, containers: [container("app", "8Gi", "8Gi")] })];
  expect(adjsOfDb(await askEveryCommand(objects, usage))).toEqual([969, 969, 969, 969]);
  const answers = await askEveryCommand(objects, usage, rendered);
  expect(adjsOfDb(answers)).toEqual([750, 750, 750, 750]);
  expect([...answers.verdicts, answers.status]).toEqual([...all("held"), "passed"]);

  const rows = [
    ["leak", 1200, 997],
    ["db", 900, 750],
  ];
  const log = temporaryFile("dmesg.txt", kernelReport({ rows, totalGib: 32 }));
  expect(JSON.stringify(await explain(log, { manifests: answers.manifests }))).toContain("db-0/app");
});

test("working sets that add up to more than the node are never a pass, and the output says why", async () => {
  const usage = [topFile({ "db-0/app": "900Mi", "leak/app": "40Gi" }), "db-0/app=processes=1", "leak/app=processes=1"];
  const { verdicts, status, predicted, plan, audited, hunted } = await askEveryCommand(
    [node("32Gi"), db("1Gi", "1Gi"), leak()],
    usage,
  );
  expect([...verdicts, status]).toEqual(["inconclusive", "refused", "impossible", "not-judged"]);
  for (const text of [predicted.reason, plan.refused, audited.unjudged[0].reason, hunted.refused])
    expect(text).toContain("working sets add up to");
});

test("--usage ID=SIZE with no count means what each command documents", async () => {
  const objects = [node("1Ti"), db("1Gi", "1Gi"), leak()];
  const { verdicts, audited, hunted } = await askEveryCommand(objects, ["db-0/app=900Mi", "leak/app=1200Mi"]);
  expect(verdicts).toEqual(all("held"));
  expect(hunted.refused).toContain("process counts are missing");
  expect(audited.nodes[0].containers.map(({ processes }) => processes)).toEqual([null, null]);
});
