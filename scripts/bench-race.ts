// Holds the model's chance that the kubelet comes first against real live trials on `vm`. It takes about half an hour on two cores.
// An argument names a folder in which to keep the runs.

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../src/host/cleanup.ts";
import { packagePath } from "../src/host/paths.ts";
import { makeScratch } from "../src/host/scratch.ts";
import type { RunResult } from "../src/index.ts";
import { findLast } from "../src/model/unknowns.ts";
import { highest, sum } from "../src/util/numbers.ts";
import { compile } from "./bench/time-command.ts";

/** Each case is a threshold and a rate. */
const ROUNDS = [
  {
    trials: 5,
    cases: [
      ["100Mi", "2Mi"],
      ["8Gi", "200Mi"],
    ],
  },
  { trials: 10, cases: [["100Mi", "500Mi"]] },
  {
    trials: 20,
    cases: [
      ["100Mi", "12Mi"],
      ["100Mi", "18Mi"],
      ["100Mi", "36Mi"],
    ],
  },
];
const TAIL = 0.005;

/** The chance of at most `count` successes. */
function atMost(count: number, trials: number, chance: number): number {
  const choose = (taken: number): number => (taken === 0 ? 1 : (choose(taken - 1) * (trials - taken + 1)) / taken);
  return sum(Array.from({ length: count + 1 }, (_, k) => choose(k) * chance ** k * (1 - chance) ** (trials - k)));
}

/** Clopper and Pearson's exact 99% interval, in whole percent. */
function intervalOf(count: number, trials: number): [number, number] {
  const least = findLast(0, 100, (percent) => 1 - atMost(count - 1, trials, percent / 100) < TAIL);
  return [least, findLast(0, 101, (percent) => atMost(count, trials, percent / 100) >= TAIL)];
}

await using cleanup = new Cleanup();
const folder = process.argv[2] ?? (await makeScratch(tmpdir(), cleanup));
compile();
for (const [index, { trials, cases }] of ROUNDS.entries()) {
  const files = cases.map(([threshold, leakRate]) => {
    const path = join(folder, `${leakRate}-at-${threshold}.yaml`);
    const kubelet = { kubeReserved: { memory: "16Gi" }, evictionHard: { "memory.available": threshold } };
    const pods = [{ metadata: { name: "batch" }, spec: { containers: [{ name: "app" }] } }];
    const usage = { "batch/app": { memory: "512Mi", processes: 2, leakRate } };
    writeFileSync(
      path,
      JSON.stringify({ node: { memory: "256Gi", kubelet }, pods, usage, expect: { victim: ["batch/app"] } }),
    );
    return path;
  });
  const options = [
    "--cluster=vm",
    "--formula=legacy",
    `--trials=${trials}`,
    `--out=${join(folder, `run-${index}`)}`,
    "--json",
  ];
  const { stdout } = spawnSync(process.execPath, [packagePath("dist/cli/main.js"), ...files, ...options], {
    encoding: "utf8",
    maxBuffer: Infinity,
    stdio: ["ignore", "pipe", "inherit"],
  });
  for (const { workload, plan, trials: all } of (JSON.parse(stdout) as RunResult).results) {
    const valid = all.filter((trial) => trial.valid);
    const count = valid.filter(({ killer }) => killer === "kubelet").length;
    const predicted = Math.round(
      100 * ((plan?.trigger.kind === "live" && plan.trigger.race?.kubeletFirst.estimate) || 0),
    );
    const [least, most] = intervalOf(count, valid.length);
    const waits = valid.map(
      ({ timeline }) => timeline.find(({ event }) => event === "kill" || event === "eviction")?.seconds ?? 0,
    );
    console.log(
      `${workload}: the kubelet was first in ${count} of ${valid.length} (${least}% to ${most}%), with ${all.length - valid.length} invalid. ` +
        `The model says ${predicted}%, which is ${predicted >= least && predicted <= most ? "inside" : "OUTSIDE"}. The longest wait was ${highest(waits)} s`,
    );
  }
}
