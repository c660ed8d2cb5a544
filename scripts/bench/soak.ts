// Runs many trials on one node, and shows whether time or memory grows from one part of the run to the next.

import { parseArgs } from "node:util";
import { interruptibleContext } from "../../src/cli/interruption.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { showFigure, showValidity } from "./figures.ts";
import { type TimedTrial, timeOomlab } from "./time-oomlab.ts";

const PARTS = 4;
const CONTROL_TRIALS = 15;
const MEASURES: [string, string, (trial: TimedTrial) => number][] = [
  ["Time", "s", ({ seconds }) => seconds],
  ["Host memory", "GiB", ({ peakBytes }) => peakBytes / GiB],
  ["Not in use in the guest", "MiB", ({ freeGuestBytes }) => freeGuestBytes / MiB],
];

const { values } = parseArgs({
  options: { trials: { type: "string", default: "100" }, cluster: { type: "string", default: "vm" } },
});
const { signal } = interruptibleContext();
const { trials } = await timeOomlab([`--cluster=${values.cluster}`, `--trials=${values.trials}`], signal);
// A fresh node that is as slow as the last part shows a drift of the machine, not of the node.
const control = await timeOomlab([`--cluster=${values.cluster}`, `--trials=${CONTROL_TRIALS}`], signal);

const partLength = Math.ceil(trials.length / PARTS);
for (const [label, unit, measure] of MEASURES) {
  for (let first = 0; first < trials.length; first += partLength) {
    const part = trials.slice(first, first + partLength);
    showFigure(`${label}, trials ${first + 1} to ${first + part.length}`, unit, part.map(measure));
  }
  showFigure(`${label}, a fresh node right after`, unit, control.trials.map(measure));
}
showValidity(trials);
