// Times a bare kernel and oomlab by turns, so that a drift in the machine touches both alike.

import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { interruptibleContext } from "../../src/cli/interruption.ts";
import { Cleanup } from "../../src/host/cleanup.ts";
import { packagePath } from "../../src/host/paths.ts";
import { runProgram } from "../../src/host/programs.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { highest, sum } from "../../src/util/numbers.ts";
import { GiB } from "../../src/util/quantity.ts";
import { showFigure, showValidity } from "./figures.ts";
import { writeFullNode, writeNodeOfDump } from "./full-nodes.ts";
import { type Phase, type TimedRun, timeOomlab } from "./time-oomlab.ts";

interface Round extends TimedRun {
  floorSeconds: number;
}

/** The default workload under `legacy`, on a node of 1024 GiB. */
const FLOOR_WORDS = ["1024", "orchestrator:999:204800", "worker:999:131072:12"];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    /** Has `bare-kernel/run` and `corpus/clusters/fleet`. Without them there are no ratios, and no `kernel-dump`. */
    shared: { type: "string", default: packagePath("../shared") },
  },
});
const { signal } = interruptibleContext();
await using cleanup = new Cleanup();
const directory = await makeScratch(tmpdir(), cleanup);
const [floor = "", fleet = ""] = ["bare-kernel/run", "corpus/clusters/fleet"].map((path) =>
  resolve(values.shared, path),
);

const CASES: Record<string, string[]> = {
  // Enough for the kernel's rate limit to tell.
  kernel: ["--cluster=kernel", "--trials=51"],
  ...(existsSync(join(fleet, "cluster.json")) && {
    "kernel-dump": ["--cluster=kernel", await writeNodeOfDump(directory, fleet, "batch-1"), "--node=batch-1"],
  }),
  vm: ["--cluster=vm", "--trials=5"],
  "vm-110-pods": ["--cluster=vm", await writeFullNode(directory, 110)],
};

for (const name of positionals.length > 0 ? positionals : Object.keys(CASES)) {
  const words = CASES[name];
  if (!words) throw new Error(`choose from ${Object.keys(CASES).join(", ")}`);
  const rounds: Round[] = [];
  while (rounds.length < Number(values.rounds))
    rounds.push({ floorSeconds: await timeFloor(), ...(await timeOomlab(words, signal)) });
  console.log(`\n${name}`);
  showRounds(rounds);
}

async function timeFloor(): Promise<number> {
  if (!existsSync(floor)) return Number.NaN;
  return Number(/seconds ([\d.]+)/.exec(await runProgram([floor, ...FLOOR_WORDS], { signal }))?.[1]);
}

function showRounds(rounds: readonly Round[]): void {
  const secondsOf = (phases: Phase[]): number => sum(phases.map(({ seconds }) => seconds));
  const toFirstVerdict = ({ start, trials }: Round): Phase[] => [...start, ...trials.slice(0, 1)];
  const show = (label: string, unit: string, measure: (round: Round) => number): void => {
    if (rounds.map(measure).every(Number.isFinite)) showFigure(label, unit, rounds.map(measure));
  };
  const showAgainstFloor = (label: string, measure: (round: Round) => number): void => {
    show(label, "s", measure);
    show("", "x floor", (round) => measure(round) / round.floorSeconds);
  };
  show("Bare kernel, start to first kill", "s", ({ floorSeconds }) => floorSeconds);
  for (const [index, { name }] of rounds.slice(0, 1).flatMap(toFirstVerdict).entries())
    show(`  ${name}`, "s", (round) => secondsOf(toFirstVerdict(round).slice(index, index + 1)));
  showAgainstFloor("Start to first verdict", (round) => secondsOf(toFirstVerdict(round)));
  showAgainstFloor("Each further trial", ({ trials }) => secondsOf(trials.slice(1)) / (trials.length - 1));
  show("Peak host memory", "GiB", ({ trials }) => highest(trials.map(({ peakBytes }) => peakBytes)) / GiB);
  showValidity(rounds.flatMap(({ trials }) => trials));
}
