import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { judgeFolders } from "../../src/run/judge-folders.ts";
import { runMissingTrials } from "../../src/run/run-loop.ts";
import { Scheduler } from "../../src/run/scheduler.ts";
import { NodeLostError } from "../../src/run/trial-node.ts";
import { MachineError } from "../../src/util/errors.ts";
import { silentProgress } from "../../src/util/progress.ts";
import { sourceOf } from "../support/node-source.ts";
import { recordedTrial } from "../support/recorded.ts";
import { newRunFolder } from "../support/run-folder.ts";

const recorded = { legacy: await recordedTrial("legacy"), proposed: await recordedTrial("proposed") };
const plans = [recorded.legacy.plan, recorded.proposed.plan];
const describeTrial = ({ plan, number, seed }) => `${plan.formula} ${number} ${seed}`;

describe("the scheduler", () => {
  const run = { cells: plans, seed: 100, wantedTrials: 2 };
  const drain = (scheduler) => Array.from({ length: 9 }, () => scheduler.next(plans)).filter(Boolean);

  test("gives nodes that ask at once distinct numbers and seeds, and no more trials than are wanted", () => {
    expect(drain(new Scheduler(run)).map(describeTrial)).toEqual([
      "legacy 1 100",
      "proposed 1 101",
      "legacy 2 102",
      "proposed 2 103",
    ]);
  });

  test("goes on after the stored trials, and repeats an invalid one under a new number", () => {
    const scheduler = new Scheduler(run, [
      [
        plans[0],
        [
          { number: 1, valid: true },
          { number: 4, valid: true },
        ],
      ],
    ]);
    const [first] = drain(scheduler);
    scheduler.finish(first, false);
    expect(drain(scheduler).map(describeTrial)).toEqual(["proposed 3 105"]);
  });
});

describe("the run loop", () => {
  const SILENT = { kernelLog: "", squeezes: ["deadline"] };

  /** Each trial replays recorded evidence, changed by the next of `events`: fields to replace, or "lost". */
  async function runWith(events, { cells = plans, wantedTrials = 2, folder = undefined } = {}) {
    const own = folder ?? (await newRunFolder(cells, wantedTrials));
    const log = [];
    const startNode = async () => {
      log.push("start");
      return {
        async runTrial(trial) {
          const event = events.shift();
          log.push(`${trial.plan.formula} ${trial.number}`);
          const evidence = { ...recorded[trial.plan.formula].evidence, ...(event === "lost" ? SILENT : event) };
          return {
            evidence,
            removePods: () => (event === "lost" ? Promise.reject(new MachineError("gone")) : Promise.resolve()),
          };
        },
        explain: async ({ message }) => new NodeLostError(message),
        [Symbol.asyncDispose]: async () => void log.push("remove"),
      };
    };
    const context = { progress: silentProgress, signal: new AbortController().signal };
    const error = await runMissingTrials(own, sourceOf(startNode), context).catch(({ message }) => message);
    const { results } = (await judgeFolders([own], own.directory)).result;
    return { folder: own, log: log.join(", "), error, verdicts: results.map(({ verdict }) => verdict) };
  }

  test("alternates the plans of one node, and starts no node for a finished folder", async () => {
    const { folder, log, verdicts } = await runWith([]);
    expect([log, verdicts]).toEqual([
      "start, legacy 1, proposed 1, legacy 2, proposed 2, remove",
      ["violated", "held"],
    ]);
    expect((await runWith([], { folder })).log).toBe("");
  });

  test("gives each node configuration a node of its own", async () => {
    const cells = [plans[0], { ...plans[1], node: { ...plans[1].node, featureGates: { Gate: true } } }];
    expect((await runWith([], { cells, wantedTrials: 1 })).log).toBe(
      "start, legacy 1, remove, start, proposed 1, remove",
    );
  });

  test("replaces a lost node, and keeps the trial that it cut short", async () => {
    expect(await runWith([{}, "lost"], { wantedTrials: 1 })).toMatchObject({
      log: "start, legacy 1, proposed 1, remove, start, proposed 2, remove",
      verdicts: ["violated", "held"],
    });
  });

  test("gives up after three lost nodes with no valid trial between them, and goes on later", async () => {
    const { folder, log, error } = await runWith(["lost", "lost", "lost"]);
    expect([log.match(/start/g).length, error]).toEqual([3, "gone"]);
    expect((await runWith([], { folder })).verdicts).toEqual(["violated", "held"]);
  });

  test("stops repeating a plan whose trials stay invalid", async () => {
    expect(await runWith([SILENT, SILENT, SILENT], { cells: [plans[1]] })).toMatchObject({
      log: "start, proposed 1, proposed 2, proposed 3, remove",
      verdicts: ["inconclusive"],
    });
  });
});

describe("several nodes at once", () => {
  const onOtherNode = (plan, index) => ({
    ...plan,
    workload: `w${index}`,
    node: { ...plan.node, swapBytes: index + 1 },
  });

  async function runWithin(limits, cells, wantedTrials, failingStart = 0) {
    const folder = await newRunFolder(cells, wantedTrials);
    const counts = { starts: 0, running: 0, most: 0 };
    const start = async (_, { signal }) => {
      if (++counts.starts === failingStart) throw new MachineError("no boot");
      counts.most = Math.max(counts.most, ++counts.running);
      return {
        async runTrial({ plan, seed }) {
          await sleep(5);
          const evidence = { ...recorded[plan.formula].evidence, startSeed: seed };
          return { evidence, removePods: async () => signal.throwIfAborted() };
        },
        [Symbol.asyncDispose]: async () => void counts.running--,
      };
    };
    const context = { progress: silentProgress, signal: new AbortController().signal };
    const error = await runMissingTrials(folder, sourceOf(start, limits), context).catch(({ message }) => message);
    const seeds = await Promise.all(
      folder.header.cells.map(async (cell) =>
        (await folder.readTrials(cell)).map(({ evidence }) => evidence.startSeed),
      ),
    );
    return { ...counts, error, seeds };
  }

  test("keep within the cores and the memory, and run the same trials as one", async () => {
    const cells = [...plans, ...plans].map(onOtherNode);
    const [one, byCores, byMemory] = await Promise.all(
      [
        { nodes: 1, bytes: 9 },
        { nodes: 3, bytes: 9 },
        { nodes: 3, bytes: 2 },
      ].map((limits) => runWithin(limits, cells, 3)),
    );
    expect([one.most, byCores.most, byMemory.most]).toEqual([1, 3, 2]);
    expect(one.seeds.flat()).toHaveLength(12);
    expect([byCores.seeds, byMemory.seeds]).toEqual([one.seeds, one.seeds]);
  });

  test("share the trials of one plan, but no node starts for nothing", async () => {
    expect(await runWithin({ nodes: 2, bytes: 9 }, [plans[0]], 6)).toMatchObject({ starts: 2, seeds: [{ length: 6 }] });
    expect(await runWithin({ nodes: 2, bytes: 9 }, [plans[0]], 1)).toMatchObject({ starts: 1 });
  });

  test("a node is replaced after a trial that needs a new one", async () => {
    expect(await runWithin({ nodes: 1, bytes: 9, needsNewNodeAfter: () => true }, plans, 2)).toMatchObject({
      starts: 4,
      most: 1,
    });
  });

  test("all stop when one fails, with its error", async () => {
    const ending = await runWithin({ nodes: 2, bytes: 9 }, plans.map(onOtherNode), 50, 2);
    expect(ending).toMatchObject({ error: "no boot", running: 0, seeds: [{ length: 1 }, []] });
  });
});
