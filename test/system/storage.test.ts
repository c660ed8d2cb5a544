import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { oomlab, processesUnder, startOomlab, temporaryFolder } from "../support/cli.ts";
import { smallWorkloadFile, startSmallRun } from "../support/small-run.ts";

const NO_SPACE = /^error: [\s\S]*no space left on device/im;

/** A file system of 1Mi. It is mounted in namespaces of its own, which needs no root. `launcher` enters them. */
async function smallDisk() {
  const mountPoint = temporaryFolder();
  const script = 'mount -t tmpfs -o size=1m small "$0" && echo mounted && cat';
  const holder = spawn("unshare", ["--map-root-user", "--mount", "sh", "-c", script, mountPoint]);
  onTestFinished(() => void holder.stdin.end());
  const [answer] = await Promise.race([once(holder.stdout, "data"), once(holder.stderr, "data")]);
  expect(String(answer)).toBe("mounted\n");
  const launcher = ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--preserve-credentials"];
  return { disk: `/proc/${holder.pid}/root${mountPoint}`, mountPoint, launcher };
}

test("a disk that fills in mid-run gives a clear error and loses no trial, and --resume finishes the run", async () => {
  const { disk } = await smallDisk();
  const run = startSmallRun(2, { out: join(disk, "run"), cluster: "kernel" });
  await run.saw(/start +Trial 2\/2/);
  expect(() => writeFileSync(join(disk, "padding"), Buffer.alloc(2 ** 20))).toThrow("ENOSPC");

  const stopped = await run.ended;
  expect([stopped.code, stopped.stderr]).toEqual([4, expect.stringMatching(NO_SPACE)]);
  expect(JSON.parse(stopped.stdout).results).toMatchObject([{ verdict: "inconclusive", trials: [{ valid: true }] }]);
  expect([processesUnder(run.TMPDIR), readdirSync(run.TMPDIR)]).toEqual([[], []]);

  rmSync(join(disk, "padding"));
  const { code, stdout, stderr } = await oomlab(["--resume", run.out, "--json"]);
  expect(code, stderr).toBe(0);
  expect(stderr.match(/start +Trial .*/g)).toEqual([expect.stringContaining("Trial 2/2")]);
  expect(JSON.parse(stdout).results).toMatchObject([{ verdict: "held", kills: { "job/greedy": 2 } }]);
});

test.each(["TMPDIR", "XDG_CACHE_HOME"])(
  "too little room in %s gives a clear error, and leaves nothing",
  async (name) => {
    const { disk, mountPoint, launcher } = await smallDisk();
    const args = [smallWorkloadFile(), "--cluster", "vm", "--out", temporaryFolder()];
    const ending = await oomlab(args, { launcher, env: { [name]: mountPoint } });
    expect(ending).toEqual({ code: 4, stdout: "", stderr: expect.stringMatching(NO_SPACE) });
    expect(readdirSync(disk, { recursive: true }).filter((path) => path !== "oomlab")).toEqual([]);
  },
);

test("a run and a setup at once both fill a cache in which a killed setup had begun", async () => {
  const env = { XDG_CACHE_HOME: temporaryFolder() };
  const killed = startOomlab(["setup", "--cluster", "kernel"], { env });
  await killed.saw(/start +Fetch Linux/);
  killed.child.kill("SIGKILL");
  await killed.ended;

  // They build by the same code, and only one of them needs a guest.
  const [run, setup] = await Promise.all([
    startSmallRun(1, { env, cluster: "kernel" }).ended,
    oomlab(["setup", "--cluster", "kernel"], { env }),
  ]);
  for (const { code, stderr } of [run, setup])
    expect([code, stderr]).toEqual([0, expect.stringContaining("Fetch Linux")]);
  expect(JSON.parse(run.stdout).results).toMatchObject([{ verdict: "held" }]);
  const parts = readdirSync(join(env.XDG_CACHE_HOME, "oomlab")).map((name) => name.replace(/-[0-9a-f]{12}$/, ""));
  expect(parts).toEqual(["c-programs", "linux-6.12"]);
});
