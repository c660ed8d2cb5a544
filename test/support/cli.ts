import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inject, onTestFinished } from "vitest";
import { packagePath } from "../../src/host/paths.ts";

/** Its name has a space and a comma, which shells and QEMU both give a meaning. */
export function temporaryFolder() {
  const directory = mkdtempSync(join(tmpdir(), "oomlab test,"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

export function temporaryFile(name, content) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, content);
  return path;
}

export function startOomlab(
  args,
  { env = {}, input = "", launcher = [], entryPoint = inject("entryPoint") ?? "scripts/chaos.js" } = {},
) {
  const [program, ...words] = [...launcher, process.execPath, packagePath(entryPoint), ...args];
  const child = spawn(program, words, {
    cwd: temporaryFolder(),
    env: { ...process.env, TSX_DISABLE_CACHE: "1", npm_lifecycle_event: "chaos", ...env },
  });
  onTestFinished(() => void child.kill("SIGTERM"));
  child.stdin.end(input);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  const saw = (pattern) =>
    new Promise((resolve, reject) => {
      const look = () => pattern.test(output.stderr) && resolve(undefined);
      child.stderr.on("data", look);
      look();
      ended.then(() => reject(new Error(`oomlab ended without printing ${pattern}:\n${output.stderr}`)));
    });
  return { child, ended, saw };
}

export function oomlab(args, options = {}) {
  return startOomlab(args, options).ended;
}

/** A node's host processes all run in its scratch folder. */
export function processesUnder(directory) {
  return readdirSync("/proc")
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => {
      try {
        if (!readlinkSync(`/proc/${pid}/cwd`).startsWith(directory)) return [];
        return [{ pid: Number(pid), name: readFileSync(`/proc/${pid}/comm`, "utf8").trim() }];
      } catch {
        return [];
      }
    });
}
