import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GiB, TiB } from "../../src/model/quantity.ts";
import { oomlab, processesUnder, startOomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";

function expectNothingLeftIn(TMPDIR) {
  expect(processesUnder(TMPDIR)).toEqual([]);
  expect(readdirSync(TMPDIR)).toEqual([]);
}

test("on a 1Ti node, legacy kills the orchestrator and proposed a worker, and the control holds under both", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const args = ["orchestrator-executor", "single-executor", "--cluster", "vm", "--out", out, "--json"];
  const { code, stdout, stderr } = await oomlab(args, { env: { TMPDIR } });
  expect(code, stderr).toBe(1);

  const { results } = JSON.parse(stdout);
  expect(results.map(({ workload, formula, verdict, kills }) => [workload, formula, verdict, kills])).toEqual([
    ["orchestrator-executor", "legacy", "violated", { "job/orchestrator": 1 }],
    ["orchestrator-executor", "proposed", "held", { "job/executor": 1 }],
    ["single-executor", "legacy", "held", { "job/executor": 1 }],
    ["single-executor", "proposed", "held", { "job/executor": 1 }],
  ]);
  expect(results.flatMap(({ disagreements }) => disagreements)).toEqual([]);
  const trials = results.map((result) => result.trials.at(-1));
  expect(trials.map(({ node, totalBytes }) => [node.capacityBytes, totalBytes])).toEqual(Array(4).fill([TiB, TiB]));
  expect(new Set(trials.map(({ node }) => node.bootId)).size).toBe(1);

  const report = readFileSync(join(out, trials[1].kernelLog), "utf8");
  expect(report).toMatch(/constraint=CONSTRAINT_NONE.*global_oom/);
  expect(report).toMatch(/ 147 orchestr/);
  expect(report.match(/ 540 executor/g)).toHaveLength(12);
  expect(JSON.parse(readFileSync(join(out, "results.json"), "utf8")).results).toEqual(results);
  expectNothingLeftIn(TMPDIR);
});

test("Ctrl-C keeps the finished trials and leaves nothing else", async () => {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const args = ["--cluster", "vm", "--formula", "proposed", "--node-memory", "16Gi", "--trials", "5", "--out", out];
  const run = startOomlab(args, { env: { TMPDIR } });
  await run.saw(/start +Trial 2\/5/);
  expect(processesUnder(TMPDIR).map(({ name }) => name)).toEqual(
    expect.arrayContaining(["etcd", "kube-apiserver", "qemu-system-x86"]),
  );
  run.child.kill("SIGINT");
  expect((await run.ended).code).toBe(130);
  expectNothingLeftIn(TMPDIR);

  const { code, stdout } = await oomlab(["report", out, "--json"]);
  expect(code).toBe(3);
  expect(JSON.parse(stdout).results[0].trials).toMatchObject([{ valid: true, node: { capacityBytes: 16 * GiB } }]);
});

test("a node that cannot start exits 4 with the end of its log", async () => {
  const TMPDIR = temporaryFolder();
  const cluster = temporaryFile("broken.yaml", "type: vm\nkubelet: { evictionHard: { memory.availabel: 1Mi } }\n");
  const { code, stdout, stderr } = await oomlab(["--cluster", cluster, "--node-memory", "4Gi"], { env: { TMPDIR } });
  expect([code, stdout]).toEqual([4, ""]);
  expect(stderr).toMatch(/the node did not start[\s\S]*memory\.availabel[\s\S]*kubelet ended/);
  expectNothingLeftIn(TMPDIR);
});
