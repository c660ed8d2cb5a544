import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadWorkload } from "../../src/index.ts";
import { chooseScoreSources } from "../../src/plan/score-source.ts";
import { RunFolder } from "../../src/record/run-folder.ts";
import { html } from "../../src/report/html/markup.ts";
import { renderHtml } from "../../src/report/html/page.ts";
import { judgeFolders } from "../../src/run/judge-folders.ts";
import { joinRunPlans, planRun } from "../../src/run/run-plan.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { copyOfRecordedRun } from "../support/recorded.ts";
import { newRunFolder } from "../support/run-folder.ts";
import { container, planOf, pod, VM_CAPABILITIES } from "../support/workloads.ts";

test.each(["results.json", "junit.xml", "report.md", "report.html"])(
  "report keeps a %s that is not its own",
  async (name) => {
    const out = temporaryFolder();
    writeFileSync(join(out, name), "mine");
    const { code, stderr } = await oomlab(["report", copyOfRecordedRun(), "--out", out]);
    expect([code, readdirSync(out), readFileSync(join(out, name), "utf8")]).toEqual([2, [name], "mine"]);
    expect(stderr).toMatch(new RegExp(`${name} .*--out`));
  },
);

test("a run folder keeps each workload's description for the page", async () => {
  const workload = await loadWorkload("orchestrator-executor");
  const { descriptions } = joinRunPlans(planRun([workload], chooseScoreSources(["legacy"]), VM_CAPABILITIES));
  const { header } = await RunFolder.open(copyOfRecordedRun());
  const folder = await RunFolder.create(temporaryFolder(), { ...header, descriptions });
  const { reportInput } = await judgeFolders([await RunFolder.open(folder.directory)], folder.directory);
  expect(renderHtml(reportInput)).toContain(html`${workload.description}`.source);
});

test("report replaces its own reports, and follows no link out of a run folder", async () => {
  const [run, out, mine] = [copyOfRecordedRun(), temporaryFolder(), temporaryFile("notes", "mine")];
  for (const _ of [1, 2]) expect((await oomlab(["report", run, "--out", out])).code).toBe(1);
  symlinkSync(mine, join(run, "report.md"));
  expect([(await oomlab(["report", run])).code, readFileSync(mine, "utf8")]).toEqual([2, "mine"]);
});

test.each([
  ["evidence that is cut short", (trial) => writeFileSync(join(trial, "evidence.json"), '{"startedAt"')],
  ["evidence that lacks a field", (trial) => writeFileSync(join(trial, "evidence.json"), "{}")],
  ["no kernel log", (trial) => rmSync(join(trial, "kernel.log"))],
])("a trial with %s is invalid, and the rest is reported", async (_, damage) => {
  const run = copyOfRecordedRun();
  damage(join(run, "trials/2-orchestrator-executor-proposed/1"));
  const [legacy, proposed] = JSON.parse((await oomlab(["report", run, "--json"])).stdout).results;
  expect([legacy.verdict, proposed.verdict]).toEqual(["violated", "inconclusive"]);
  expect(proposed.trials).toMatchObject([
    { valid: false, reason: expect.stringContaining("damaged") },
    { valid: true },
  ]);
  const markdown = readFileSync(join(run, "report.md"), "utf8");
  expect(markdown).toMatch(/records.*damaged.*invalid/);
  expect(markdown).not.toContain(run);
});

test("a stored plan is read back whole", async () => {
  const plan = await planOf({
    pods: [pod("a", [container("app", "1Gi")], { overhead: { memory: "100Mi" } }), pod("b", [container("app", "1Mi")])],
    usage: { "b/app": "300Mi" },
  });
  expect([plan.pods[0].overheadMemoryBytes, plan.flips.length]).toEqual([100 * 2 ** 20, 2]);
  const { directory } = await newRunFolder([plan]);
  expect((await RunFolder.open(directory)).header.cells).toEqual([plan]);
});

test.each([
  [["single-executor"], "which these arguments leave out"],
  [["orchestrator-executor", "single-executor"], "does not have single-executor"],
  [["--usage", "job/executor=2Gi"], "which these arguments change"],
  [["--node-memory", "4Ti"], "which these arguments leave out"],
  [["--formula", "legacy"], "formulas legacy, proposed"],
  [["--formula", "all"], "formulas legacy, proposed"],
  [["--trials", "1"], "was run with --trials 2"],
  [["--shard", "1/2"], "was run with no --shard"],
])("--resume refuses %j", async (words, message) => {
  expect(await oomlab(["--resume", copyOfRecordedRun(), ...words])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("--resume takes the run's own arguments again", async () => {
  const words = ["orchestrator-executor", "--formula", "proposed", "--formula", "legacy", "--trials", "2"];
  expect(await oomlab([...words, "--resume", copyOfRecordedRun()])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("HELD"),
  });
});
