import fc from "fast-check";
import { expect, test } from "vitest";
import { growthOfEach } from "../../src/model/simulate.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { auditOf, nodeObject, runningPod } from "../support/clusters.ts";
import { container } from "../support/workloads.ts";

const one = (id, oomScoreAdj, usageBytes, processes = 1, roomBytes = 1000 * GiB) => ({
  id,
  oomScoreAdj,
  usageBytes,
  processes,
  roomBytes,
});

test("replicas grow alike, and the others take what one at its limit cannot", () => {
  const replicas = [10, 100, 100].map((roomBytes) => ({ id: "", processes: 1, roomBytes }));
  expect([15, 70, 210].map((bytes) => growthOfEach(replicas, bytes))).toEqual([5, 30, Infinity]);
});

test("one process takes what each kill frees, and several stay their size", () => {
  const others = [one("a", 1000, 3 * GiB), one("b", 990, 3 * GiB), one("c", 980, 3 * GiB)];
  const bystandersOf = (runaway) =>
    predictRunaway(rankNode([...others, runaway], { totalBytes: 100 * GiB, freeBytes: GiB }), [
      runaway,
    ])?.bystanders.map(({ id }) => id);
  expect(bystandersOf(one("r", 960, GiB))).toEqual(["a", "b"]);
  expect(bystandersOf(one("r", 960, GiB, 2))).toEqual(["a", "b", "c"]);
  expect(bystandersOf(one("r", 960, GiB, 1, GiB / 2))).toBeUndefined();
});

test("an audit's findings are the bystanders within their request of each runaway, played kill by kill", async () => {
  const owner = fc.record({
    request: fc.integer({ min: 100, max: 4000 }),
    used: fc.integer({ min: 100, max: 4000 }),
    room: fc.constantFrom(undefined, 0, 9000),
    processes: fc.constantFrom(1, 1, 7),
    replicas: fc.integer({ min: 1, max: 3 }),
  });
  let findingCount = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(owner, { minLength: 2, maxLength: 7 }),
      fc.integer({ min: 0, max: 20_000 }),
      async (owners, spare) => {
        const stated = owners.flatMap((own, index) =>
          Array.from({ length: own.replicas }, (_, replica) => ({
            ...own,
            name: `o${index}-${replica}`,
            used: own.used - 7 * replica,
            limit: own.room === undefined ? undefined : Math.max(own.request, own.used) + own.room,
          })),
        );
        const totalBytes =
          (stated.reduce((total, { request, used }) => total + Math.max(request, used), 0) + spare) * MiB;
        const pods = stated.map(({ name, request, limit }) =>
          runningPod(name, [container("app", request * MiB, limit && limit * MiB)], {}, { priority: 1 }),
        );
        const usage = stated.map(({ name, used, processes }) => `${name}/app=${used}Mi,processes=${processes}`);
        const { findings, unjudged, nodes } = await auditOf([nodeObject("big", String(totalBytes)), ...pods], {
          usage,
        });

        const [{ killOrder, oomScoreAdjs }] = nodes[0].predictions;
        const containers = stated.map(({ name, used, processes, limit, request }) => {
          const id = `jobs/${name}/app`;
          const roomBytes = limit ? (limit - used) * MiB : totalBytes;
          return {
            ...one(id, oomScoreAdjs[killOrder.indexOf(id)], used * MiB, processes, roomBytes),
            isWithin: used <= request,
          };
        });
        const node = rankNode(containers, {
          totalBytes,
          freeBytes: containers.reduce((free, { usageBytes }) => free - usageBytes, totalBytes),
        });
        const played = owners.flatMap(
          (_, index) =>
            predictRunaway(
              node,
              containers.filter(({ id }) => id.startsWith(`jobs/o${index}-`)),
            )?.bystanders ?? [],
        );
        const isDecided = (id) => !unjudged.some((doubt) => doubt.container === id);
        expect(new Set(findings.map((finding) => finding.container))).toEqual(
          new Set(
            played
              .filter(({ isWithin }) => isWithin)
              .map(({ id }) => id)
              .filter(isDecided),
          ),
        );
        expect(unjudged.filter(({ cause }) => cause !== "tie")).toEqual([]);
        findingCount += findings.length;
      },
    ),
    { seed: 1, numRuns: 200 },
  );
  expect(findingCount).toBeGreaterThan(50);
});
