import fc from "fast-check";
import { expect, test } from "vitest";
import { findLimits } from "../../src/model/node.ts";
import { Outlook } from "../../src/model/outlook.ts";
import { containerBadness, growthOfEach, simulate } from "../../src/model/simulate.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";

const one = (id, oomScoreAdj, usageBytes, processes = 1, roomBytes = 1000 * GiB) => ({
  id,
  oomScoreAdj,
  usageBytes,
  processBytes: usageBytes / processes,
  growsInOneProcess: processes === 1,
  roomBytes,
});
const victimsOf = (scenario, growers, others, freeBytes = GiB) =>
  simulate({ containers: [...others, ...growers], totalBytes: 100 * GiB, freeBytes }, { scenario, growers }).map(
    ({ id }) => id,
  );

test("replicas grow alike, and the others take what a replica at its limit cannot", () => {
  const replicas = [10, 100, 100].map((roomBytes) => ({ roomBytes }));
  expect([15, 70, 210].map((bytes) => growthOfEach(replicas, bytes))).toEqual([5, 30, Infinity]);
});

test("a runaway's one process takes what each kill frees, and workers stay their size", () => {
  const others = [one("a", 1000, 3 * GiB), one("b", 990, 3 * GiB), one("c", 980, 3 * GiB)];
  const victims = (runaway) => victimsOf("runaway", [runaway], others);
  expect(victims(one("r", 960, GiB))).toEqual(["a", "b", "r"]);
  expect(victims(one("r", 960, GiB, 2))).toEqual(["a", "b", "c", "r"]);
  expect(victims({ ...one("r", 960, GiB), volumeBytes: Infinity })).toEqual(["a", "b", "c", "r"]);
  expect(victims(one("r", 960, GiB, 1, GiB / 2))).toEqual([]);
});

test("a shared burst goes on until the growers that are left cannot fill the node", () => {
  const jobs = [990, 980, 970].map((adj) => one(`job-${adj}`, adj, GiB, 10, 6 * GiB));
  const db = one("db", 975, GiB / 8);
  expect([18, 14, 10, 3].map((free) => victimsOf("shared-burst", jobs, [db], free * GiB))).toEqual([
    [],
    ["job-990"],
    ["job-990", "job-980"],
    ["job-990", "job-980", "db", "job-970"],
  ]);
});

test.each([
  ["no measurement", {}, [100, 90], 90],
  ["a system within its reservation", { systemBytes: 4 }, [90], 90],
  ["a system above its reservation", { systemBytes: 15 }, [100], 85],
  ["daemons within the reservation", { tableSystemBytes: { least: 4 } }, [100, 90], 90],
  ["daemons above the reservation", { tableSystemBytes: { least: 15 } }, [100], 85],
  ["/proc/meminfo within the reservation", { tableSystemBytes: { least: 4, most: 8 } }, [90], 90],
  ["only /proc/meminfo above the reservation", { tableSystemBytes: { least: 4, most: 15 } }, [100, 90], 85],
  ["huge pages", { hugePageBytes: 40 }, [100], 50],
  ["pods above their limit", { podsUsageBytes: 95 }, [100], 90],
])("where memory runs out with %s", (_, facts, totals, podsBytes) => {
  const node = { capacityBytes: 100, swapBytes: 0, reservedBytes: 10, hugePageBytes: 0, podsUsageBytes: 0 };
  expect(findLimits({ ...node, ...facts })).toEqual({ totals, podsBytes });
});

test("the outlook gives the deaths of simulate, for each runaway and each shared burst", () => {
  const template = fc.record({
    adj: fc.integer({ min: 900, max: 1000 }),
    used: fc.integer({ min: 100, max: 4000 }),
    room: fc.constantFrom(0, 1500, 9000, 100_000),
    processes: fc.constantFrom(1, 1, 7),
    volume: fc.constantFrom(0, 0, 2000),
    replicas: fc.integer({ min: 1, max: 3 }),
    ownAdj: fc.constantFrom(undefined, undefined, undefined, 950, 0),
    otherAdj: fc.constantFrom(undefined, undefined, 990),
  });
  const seen = { runaway: 0, burst: 0, laterInBurst: 0 };
  const agrees = (templates, free, extra) => {
    const containers = templates.flatMap(({ adj, used, room, processes, volume, replicas, ownAdj, otherAdj }, index) =>
      Array.from({ length: replicas }, (_, replica) => {
        // No two containers tie.
        const usageBytes = used * MiB - (3 * index + replica) * 77_777;
        const state = {
          ...one(`${index}-${replica}`, adj, usageBytes, processes, room * MiB),
          volumeBytes: volume * MiB,
          ownAdj,
          others: otherAdj && [{ bytes: usageBytes / 9, ownAdj: otherAdj }],
        };
        return { ...state, template: String(index), burst: room > 0 && room < 100_000 ? state : undefined };
      }),
    );
    const node = { containers, totalBytes: 64 * GiB, freeBytes: (free + extra) * MiB };
    const outlook = new Outlook(node);
    for (const container of containers) {
      const subject = {
        container,
        badness: containerBadness(container, node.totalBytes),
        extraBytes: extra * MiB,
      };
      const placeIn = (scenario, growers) =>
        simulate({ ...node, freeBytes: free * MiB }, { scenario, growers }).indexOf(container);
      const simulated = templates.flatMap((_, index) => {
        const replicas = containers.filter((other) => other.template === String(index));
        const place = replicas.includes(container) ? -1 : placeIn("runaway", replicas);
        return place < 0 ? [] : `${index} after ${place}`;
      });
      const listed = outlook
        .listRunaways(subject, Infinity)
        .map(({ cause, killsBefore }) => `${cause[0].template} after ${killsBefore}`);
      expect(listed.sort()).toEqual(simulated.sort());
      const place = placeIn("shared-burst", outlook.burstBeside(container));
      expect(outlook.findBurst(subject)?.killsBefore ?? -1).toBe(place);
      seen.runaway += listed.length;
      seen.burst += Number(place >= 0);
      seen.laterInBurst += Number(place > 1);
    }
  };
  const inputs = [
    fc.array(template, { minLength: 2, maxLength: 7 }),
    fc.integer({ min: 0, max: 20_000 }),
    fc.constantFrom(0, 3000),
  ];
  fc.assert(fc.property(...inputs, agrees), { seed: 1, numRuns: 500 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(100);
});
