import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { lockRunFolder } from "../../src/record/run-lock.ts";
import { runCells } from "../../src/run/run.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { RECORDED_RUN } from "../support/recorded.ts";

const locksIn = (directory) => readdirSync(directory).filter((name) => name.endsWith(".lock"));
const refusalNaming = (pid) => ({ code: 2, stderr: expect.stringContaining(`another oomlab run (process ${pid})`) });

test("--resume refuses a folder that another process has locked, until that process is killed", async () => {
  const directory = temporaryFolder();
  cpSync(RECORDED_RUN, directory, { recursive: true });
  const script = `const { lockRunFolder } = await import("./dist/record/run-lock.js");
    await lockRunFolder(process.argv[1]);
    console.log("locked");
    process.stdin.resume();`;
  const holder = spawn(process.execPath, ["--input-type=module", "-e", script, directory], { cwd: packagePath() });
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, "data");
  expect(await oomlab(["--resume", directory])).toMatchObject(refusalNaming(holder.pid));
  expect(locksIn(directory)).toHaveLength(1);

  holder.kill("SIGKILL");
  await once(holder, "close");
  // The recorded run has all its trials, and one of its cells is violated.
  expect((await oomlab(["--resume", directory])).code).toBe(1);
  expect(locksIn(directory)).toEqual([]);
});

test("a first run locks its folder, and still removes the folder if it fails before any trial", async () => {
  const out = join(temporaryFolder(), "run");
  let resumed: unknown;
  const provider = {
    mostNodes: 1,
    fingerprint: "",
    availableBytes: async () => 0,
    async [Symbol.asyncDispose]() {
      resumed = await oomlab(["--resume", out]);
      throw new Error("the provider failed");
    },
  };
  const request = { provider, runPlan: { cells: [], expressions: [] }, trials: 1, out };
  await expect(runCells(request, { signal: new AbortController().signal })).rejects.toThrow("the provider failed");
  expect([resumed, existsSync(out)]).toMatchObject([refusalNaming(process.pid), false]);
});

test("a lock is ignored once another process has its process id", async () => {
  const directory = temporaryFolder();
  writeFileSync(join(directory, `process-${process.ppid}-1.lock`), "");
  await (await lockRunFolder(directory)).disposeAsync();
  expect(locksIn(directory)).toEqual([]);
});
