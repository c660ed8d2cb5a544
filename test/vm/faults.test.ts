import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { waitFor } from "../../src/host/wait.ts";
import { oomlab, processesUnder, startOomlab, temporaryFolder } from "../support/cli.ts";
import { container, pod, workloadFile } from "../support/workloads.ts";

function startSmallRun(trials) {
  const [TMPDIR, out] = [temporaryFolder(), temporaryFolder()];
  const path = workloadFile({
    node: { memory: "2Gi" },
    pods: [pod("job", [container("calm", "100Mi"), container("greedy", "20Mi")])],
    usage: { "job/calm": "50Mi", "job/greedy": "200Mi" },
  });
  const args = [path, "--cluster", "vm", "--formula", "legacy", "--trials", String(trials), "--out", out, "--json"];
  const run = startOomlab(args, { env: { TMPDIR } });
  const signalProcess = (name, signal) =>
    process.kill(processesUnder(TMPDIR).find((one) => one.name === name).pid, signal);
  return { ...run, TMPDIR, out, signalProcess };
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
});

test("after a SIGKILL nothing runs on, and --resume finishes the run and clears what was left", async () => {
  const run = startSmallRun(2);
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
