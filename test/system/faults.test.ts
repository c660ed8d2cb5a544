import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cacheDirectory, packagePath } from "../../src/host/paths.ts";
import { waitFor } from "../../src/host/wait.ts";
import { oomlab, processesUnder } from "../support/cli.ts";
import { startSmallRun } from "../support/small-run.ts";

/** Also in base64, as a kubeconfig has it. */
const KEY_OR_CERTIFICATE = /-----BEGIN|LS0tLS1CRUdJTi/;

function expectFitToPublish({ out, TMPDIR }) {
  const files = readdirSync(out, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.map(({ name }) => name)).toEqual(expect.arrayContaining(["evidence.json", "report.html"]));
  for (const { parentPath, name } of files) {
    const text = readFileSync(join(parentPath, name), "utf8");
    expect(text, name).not.toMatch(KEY_OR_CERTIFICATE);
    for (const path of [TMPDIR, cacheDirectory(), packagePath()]) expect(text, name).not.toContain(path);
  }
}

test("when QEMU and then the API server are killed in mid-trial, the node is replaced and the run finishes", async () => {
  const run = startSmallRun(3);
  await run.saw(/start +Trial 2\/3/);
  run.signalProcess("qemu-system-x86", "SIGKILL");
  await run.saw(/start +Trial 3\/3/);
  run.signalProcess("kube-apiserver", "SIGKILL");

  const { code, stdout, stderr } = await run.ended;
  expect(code, stderr).toBe(0);
  const { trials } = JSON.parse(stdout).results[0];
  expect(trials.map(({ valid }) => valid)).toEqual([true, false, true, false, true]);
  expect(new Set(trials.map(({ node }) => node.bootId)).size).toBe(3);
  expect([processesUnder(run.TMPDIR), readdirSync(run.TMPDIR)]).toEqual([[], []]);
  expectFitToPublish(run);
});

test("a guest that freezes is replaced, and the run finishes", async () => {
  const run = startSmallRun(1, { cluster: "kernel" });
  await run.saw(/start +Trial 1\/1/);
  run.signalProcess("qemu-system-x86", "SIGSTOP");

  const { code, stdout, stderr } = await run.ended;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout).results[0].trials.map(({ reason }) => reason)).toEqual([
    expect.stringMatching(/^waited 60 s for the helper/),
    null,
  ]);
  expect([processesUnder(run.TMPDIR), readdirSync(run.TMPDIR)]).toEqual([[], []]);
});

test("after a SIGKILL nothing runs on, and --resume finishes the run and clears what was left", async () => {
  const run = startSmallRun(2, { cluster: "kernel" });
  await run.saw(/start +Trial 2\/2/);
  run.child.kill("SIGKILL");
  await waitFor(
    "the node's processes to end",
    { seconds: 60, signal: new AbortController().signal },
    () => processesUnder(run.TMPDIR).length === 0,
  );

  const { code, stdout, stderr } = await oomlab(["--resume", run.out, "--json"], { env: { TMPDIR: run.TMPDIR } });
  expect(code, stderr).toBe(0);
  expect(stderr.match(/start +Trial .*/g)).toEqual([expect.stringContaining("Trial 2/2")]);
  expect(JSON.parse(stdout).results).toMatchObject([{ verdict: "held", kills: { "job/greedy": 2 } }]);
  expect(readdirSync(run.TMPDIR)).toEqual([]);
});
