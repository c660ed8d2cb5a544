import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { Cleanup } from "../../src/host/cleanup.ts";
import { packagePath } from "../../src/host/paths.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { sum } from "../../src/util/numbers.ts";
import { KiB } from "../../src/util/quantity.ts";
import type { RunResult, TrialResult } from "../../src/verdict/result.ts";

export interface Phase {
  name: string;
  seconds: number;
  /** Of oomlab and all its processes together. */
  peakBytes: number;
}

export interface TimedTrial extends Phase {
  result: TrialResult;
  /** What the filler took, and all huge pages of 2 MiB. A leak in the guest would shrink it. */
  freeGuestBytes: number;
}

export interface TimedRun {
  start: Phase[];
  trials: TimedTrial[];
}

const SAMPLE_INTERVAL_MS = 250;

/** Runs the command under `legacy` on one node, and times each step by its progress line. */
export async function timeOomlab(ownWords: readonly string[], signal: AbortSignal): Promise<TimedRun> {
  await using cleanup = new Cleanup();
  const out = await makeScratch(tmpdir(), cleanup);
  const words = [...ownWords, "--formula=legacy", "--jobs=1"];
  let phaseStartedAt = performance.now();
  const child = spawn(process.execPath, [packagePath("scripts/chaos.js"), ...words, `--out=${out}`, "--json"], {
    signal,
  });
  const phases: Phase[] = [];
  let peakBytes = 0;
  const sampler = setInterval(() => {
    peakBytes = Math.max(peakBytes, residentBytesOfTree(child.pid ?? 0));
  }, SAMPLE_INTERVAL_MS);
  cleanup.defer(() => clearInterval(sampler));
  createInterface({ input: child.stderr }).on("line", (line) => {
    const name = /^done +([^:(]+)/.exec(line)?.[1]?.trim();
    if (name) {
      phases.push({
        name,
        seconds: (performance.now() - phaseStartedAt) / 1000,
        peakBytes: Math.max(peakBytes, residentBytesOfTree(child.pid ?? 0)),
      });
      [phaseStartedAt, peakBytes] = [performance.now(), 0];
    } else if (!/^(start|Cluster:|Skipped)/.test(line)) console.error(line);
  });
  const [output] = await Promise.all([text(child.stdout), once(child, "close")]);

  const results = (JSON.parse(output) as RunResult).results.flatMap((cell) => cell.trials);
  const isTrial = ({ name }: Phase): boolean => name.startsWith("Trial");
  const trialPhases = phases.filter(isTrial);
  const trials = results.map((result, index) => {
    const phase = trialPhases[index];
    if (!phase) throw new Error("the node was lost, so this run cannot be timed");
    return { ...phase, result, freeGuestBytes: freeBytesIn(join(out, result.kernelLog)) };
  });
  return { start: phases.slice(0, phases.findIndex(isTrial)), trials };
}

function freeBytesIn(kernelLogPath: string): number {
  const log = readFileSync(kernelLogPath, "utf8");
  const fillerBytes = parseKernelLog(log)[0]?.tasks.findLast(({ name }) => name === "oomlab-filler")?.residentBytes;
  return Number(fillerBytes) + Number(/hugepages_total=(\d+).*size=2048kB/.exec(log)?.[1]) * 2048 * KiB;
}

function residentBytesOfTree(pid: number | string): number {
  try {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    const ownKib = Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    return ownKib * KiB + sum(children.map(residentBytesOfTree));
  } catch {
    return 0;
  }
}
