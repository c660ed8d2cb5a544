import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { copyOfRecordedRun, RECORDED_RUN } from "../support/recorded.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";

describe("report", () => {
  test("judges a folder of format 1", async () => {
    const directory = copyOfRecordedRun();
    const { code, stdout } = await oomlab(["report", directory, "--json"]);
    const [legacy, proposed] = JSON.parse(stdout).results;
    expect(code).toBe(1);
    expect(legacy).toMatchObject({
      formula: "legacy",
      cluster: "vm",
      method: "true-size",
      verdict: "violated",
      kills: { "job/orchestrator": 2 },
    });
    expect(proposed).toMatchObject({ verdict: "held", disagreements: [] });
    expect(proposed.trials[0]).toMatchObject({
      valid: true,
      killer: "kernel",
      victim: { container: "job/executor", oomScoreAdj: 540 },
      predicted: ["job/executor"],
      evicted: [],
    });
    expect(readFileSync(join(RECORDED_RUN, proposed.trials[0].kernelLog), "utf8")).toContain("global_oom");
  });

  test("shows the processes, the kernel's line and the reason in plain text", async () => {
    const { stdout } = await oomlab(["report", copyOfRecordedRun()]);
    expect(stdout).toMatch(/job\/orchestrator +orchestrato-e40 +500Mi +500Mi +200Mi +999 +268,217,871 +<- victim/);
    expect(stdout).toContain("Out of memory: Killed process 315 (orchestrato-e40)");
    expect(stdout).toMatch(/oom_score_adj 999\D+larger\D+200Mi\D+128Mi/);
    expect(stdout).not.toContain("\u001b");
  });

  test.each([
    [(text) => text.replace('"formatVersion": 1', '"formatVersion": 99'), "Upgrade oomlab"],
    [(text) => text.slice(0, 500), "damaged or cut short"],
  ])("refuses a folder that it cannot read (%#)", async (edit, message) => {
    const directory = copyOfRecordedRun();
    writeFileSync(join(directory, "run.json"), edit(readFileSync(join(directory, "run.json"), "utf8")));
    expect(await oomlab(["report", directory])).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

describe("run", () => {
  test.each([
    [["--formula", "propsed"], 'there is no formula "propsed"'],
    [["--trials", "0"], "whole number from 1"],
    [["--node-memory", "16GB"], "write 16Gi"],
    [["--node-memory", "1Gi"], "2Gi to 4Ti"],
    [["--cluster", "cloud"], "neither a file nor a shipped cluster"],
    [["--frobnicate"], "unknown option"],
    [["missing.yaml"], "neither a file nor a shipped workload"],
  ])("%j exits 2 before anything starts", async (args, message) => {
    const { code, stdout, stderr } = await oomlab(["--cluster", "vm", ...args]);
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^start/m);
  });

  test("a bad file is named with its line", async () => {
    const path = temporaryFile("cluster.yaml", "type: vm\ncpus: lots\n");
    expect(await oomlab(["--cluster", path])).toMatchObject({
      code: 2,
      stderr: `error: ${path}:2:1: cpus: must be a number\n`,
    });
  });

  test("never writes into a folder that holds something", async () => {
    const out = temporaryFolder();
    writeFileSync(join(out, "notes.txt"), "mine");
    expect(await oomlab(["--cluster", "vm", "--out", out])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("not empty"),
    });
    expect(readdirSync(out)).toEqual(["notes.txt"]);
  });

  test("refuses what this machine's memory cannot hold", async () => {
    const usage = { "p/a": { memory: "3Ti", processes: 1000 } };
    const path = workloadFile({ node: { memory: "4Ti" }, pods: [pod("p", [container("a", "1Gi")])], usage });
    const cluster = temporaryFile("all-real.yaml", "type: vm\nrealMemory: 4Ti\n");
    // With no QEMU to find, a run that is not refused still boots nothing.
    expect(await oomlab(["--cluster", cluster, path], { env: { PATH: "" } })).toMatchObject({
      code: 4,
      stderr: expect.stringContaining("of this machine's memory"),
    });
  });

  test("a dry run labels its prediction, and keeps escapes in a name as text", async () => {
    const path = workloadFile({ name: "red\u001b[31m", pods: [pod("p", [container("a", "1Gi")])] });
    const { code, stdout } = await oomlab(["--cluster", "vm", path, "--dry-run"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/predicted victim\nred\\u\{1b\}\[31m +legacy +vm +1Ti +true-size +p\/a\n/);
  });
});

test("list names what ships", async () => {
  const { workloads, formulas, clusters } = JSON.parse((await oomlab(["list", "--json"])).stdout);
  const names = [...workloads, ...formulas, ...clusters].map(({ name }) => name);
  expect(names).toEqual(
    expect.arrayContaining(["orchestrator-executor", "single-executor", "legacy", "proposed", "vm"]),
  );
});

test("a checkout's command runs the sources, and passes on the exit code", async () => {
  expect(await oomlab(["report", copyOfRecordedRun()], { entryPoint: "scripts/chaos.js" })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("VIOLATED"),
  });
});

test("doctor names the command that fills an empty cache", async () => {
  const { code, stdout } = await oomlab(["doctor", "--cluster", "vm"], { env: { XDG_CACHE_HOME: temporaryFolder() } });
  expect(code).toBe(4);
  expect(stdout).toMatch(/node-image:.*npm run setup/);
});

test("clean removes a dead run's folder, and spares a live one's and all others", async () => {
  const TMPDIR = temporaryFolder();
  const folders = [`oomlab-scratch-${2 ** 22 + 1}-abcdef`, `oomlab-scratch-${process.pid}-abcdef`, "oomlab-notes"].map(
    (name) => join(TMPDIR, name),
  );
  for (const folder of folders) mkdirSync(folder);
  expect((await oomlab(["clean"], { env: { TMPDIR, DOCKER_HOST: `unix://${TMPDIR}/absent.sock` } })).stdout).toBe(
    `Removed ${folders[0]}\n`,
  );
  expect(folders.map(existsSync)).toEqual([false, true, true]);
});
