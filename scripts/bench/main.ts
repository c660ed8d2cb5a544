// Times a bare guest and then oomlab on the default workload. A large --trials makes it the soak test.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { interruptibleContext } from "../../src/cli/interruption.ts";
import { Cleanup } from "../../src/host/cleanup.ts";
import { packagePath } from "../../src/host/paths.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { highest, sum } from "../../src/model/numbers.ts";
import { formatBytes, KiB, parseBytes } from "../../src/model/quantity.ts";
import type { RunResult } from "../../src/verdict/result.ts";
import { timeBareGuest } from "./floor.ts";

interface Phase {
  name: string;
  endedAt: number;
  seconds: number;
  peakBytes: number;
}

const { values } = parseArgs({
  options: { "node-memory": { type: "string", default: "1Ti" }, trials: { type: "string", default: "5" } },
});

function residentBytesOfTree(pid: number | string): number {
  try {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    const ownKib = Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    return ownKib * KiB + sum(children.map(residentBytesOfTree));
  } catch {
    return 0;
  }
}

async function timeOomlab(out: string): Promise<{ phases: Phase[]; result: RunResult }> {
  const words = [
    "--cluster=vm",
    "--formula=legacy",
    `--node-memory=${values["node-memory"]}`,
    `--trials=${values.trials}`,
    `--out=${out}`,
    "--json",
  ];
  const started = performance.now();
  const child = spawn(process.execPath, [packagePath("scripts/chaos.js"), ...words]);
  const phases: Phase[] = [];
  let peakBytes = 0;
  const sampler = setInterval(() => {
    peakBytes = Math.max(peakBytes, residentBytesOfTree(child.pid ?? 0));
  }, 250);
  createInterface({ input: child.stderr }).on("line", (line) => {
    const name = /^done +([^:(]+)/.exec(line)?.[1]?.trim();
    if (!name && !line.startsWith("start")) console.error(line);
    const endedAt = (performance.now() - started) / 1000;
    if (name) phases.push({ name, endedAt, seconds: endedAt - (phases.at(-1)?.endedAt ?? 0), peakBytes });
  });
  const [output] = await Promise.all([text(child.stdout), once(child, "close")]);
  clearInterval(sampler);
  return { phases, result: JSON.parse(output) };
}

const floor = await timeBareGuest(parseBytes(values["node-memory"]), interruptibleContext());
await using cleanup = new Cleanup();
const { phases, result } = await timeOomlab(await makeScratch(tmpdir(), cleanup));

const show = (label: string, seconds: number, more = ""): void =>
  console.log(
    `${label.padEnd(56)}${seconds.toFixed(1).padStart(6)} s ${(seconds / floor).toFixed(2).padStart(6)} x floor  ${more}`.trimEnd(),
  );
const firstTrial = phases.findIndex(({ name }) => name.startsWith("Trial"));
const further = phases.slice(firstTrial + 1);
show("Bare guest, start to first kill", floor);
for (const { name, seconds } of phases.slice(0, firstTrial + 1)) show(`  ${name}`, seconds);
show("Start to first verdict", phases[firstTrial]?.endedAt ?? Number.NaN);
const middle = Math.ceil(further.length / 2);
for (const [label, half] of [
  ["first", further.slice(0, middle)],
  ["second", further.slice(middle)],
] as const) {
  const peak = `peak memory so far ${formatBytes(highest(half.map(({ peakBytes }) => peakBytes)))}`;
  if (half.length > 0)
    show(`Each further trial, ${label} half`, sum(half.map(({ seconds }) => seconds)) / half.length, peak);
}
const trials = result.results.flatMap((cell) => cell.trials);
console.log(
  `${trials.filter(({ valid }) => valid).length} of ${trials.length} trials valid, ${trials.filter(({ modelAgrees }) => modelAgrees === false).length} against the model`,
);
