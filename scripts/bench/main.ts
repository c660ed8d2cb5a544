// Times a bare guest and oomlab on the default workload by turns, so that a drift in the machine touches both alike.

import { parseArgs } from "node:util";
import { interruptibleContext } from "../../src/cli/interruption.ts";
import { highest, sum } from "../../src/util/numbers.ts";
import { GiB, parseBytes } from "../../src/util/quantity.ts";
import { showFigure, showValidity } from "./figures.ts";
import { timeBareGuest } from "./floor.ts";
import { type Phase, type TimedRun, timeOomlab } from "./time-oomlab.ts";

interface Round extends TimedRun {
  floorSeconds: number;
}

const { values } = parseArgs({
  options: {
    "node-memory": { type: "string", default: "1Ti" },
    trials: { type: "string", default: "5" },
    rounds: { type: "string", default: "5" },
  },
});
const nodeBytes = parseBytes(values["node-memory"]);
const context = interruptibleContext();

const rounds: Round[] = [];
while (rounds.length < Number(values.rounds)) {
  console.error(`Round ${rounds.length + 1}/${values.rounds}`);
  const floorSeconds = await timeBareGuest(nodeBytes, context);
  rounds.push({ floorSeconds, ...(await timeOomlab(nodeBytes, Number(values.trials), context.signal)) });
}

const secondsOf = (phases: Phase[]): number => sum(phases.map(({ seconds }) => seconds));
const toFirstVerdict = ({ start, trials }: Round): Phase[] => [...start, ...trials.slice(0, 1)];
const show = (label: string, unit: string, measure: (round: Round) => number): void =>
  showFigure(label, unit, rounds.map(measure));
function showAgainstFloor(label: string, measure: (round: Round) => number): void {
  show(label, "s", measure);
  show("", "x floor", (round) => measure(round) / round.floorSeconds);
}

show("Bare guest, start to first kill", "s", ({ floorSeconds }) => floorSeconds);
for (const [index, { name }] of rounds.slice(0, 1).flatMap(toFirstVerdict).entries())
  show(`  ${name}`, "s", (round) => secondsOf(toFirstVerdict(round).slice(index, index + 1)));
showAgainstFloor("Start to first verdict", (round) => secondsOf(toFirstVerdict(round)));
showAgainstFloor("Each further trial", ({ trials }) => secondsOf(trials.slice(1)) / (trials.length - 1));
show("Peak host memory", "GiB", ({ trials }) => highest(trials.map(({ peakBytes }) => peakBytes)) / GiB);
showValidity(rounds.flatMap(({ trials }) => trials));
