import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { toIncident } from "../../src/analysis/explain/incident.ts";
import { makeReproduction } from "../../src/analysis/reproduce/reproduction.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { GiB, MiB, TiB } from "../../src/util/quantity.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { oomlab, temporaryFile, temporaryFolder } from "../support/cli.ts";
import { CONTAINER_ID, kernelReport, podCgroup } from "../support/kernel-report.ts";
import { recordedTrial } from "../support/recorded.ts";
import { planUnder, VM_CAPABILITIES } from "../support/workloads.ts";

const reproductionOf = (log) => makeReproduction(toIncident(parseKernelLog(log)[0], undefined));

async function planOf(log) {
  const reproduction = await reproductionOf(log);
  const [plan] = planUnder(reproduction.workload, [legacy], VM_CAPABILITIES);
  return {
    ...reproduction,
    plan,
    shapes: plan.groups.map(({ count, bytes, oomScoreAdj }) => [count, Math.round(bytes / MiB), oomScoreAdj]),
  };
}

test.each([
  [
    "legacy",
    [
      [1, 200, 999],
      [12, 128, 999],
    ],
    "inferred from oom_score_adj",
  ],
  [
    "proposed",
    [
      [12, 128, 540],
      [1, 200, 147],
    ],
    "keep their logged oom_score_adj",
  ],
])("a report recorded under %s becomes the same ranking on the same node", async (formula, wanted, note) => {
  const { plan, shapes, victimId, text } = await planOf((await recordedTrial(formula)).evidence.kernelLog);
  expect([plan.domain, shapes, plan.deaths[0].predictedVictims]).toEqual([
    { kind: "node", totalBytes: TiB },
    wanted,
    [victimId],
  ]);
  expect(text).toMatch(new RegExp(`^# .*${note}`));
});

test("processes that were in no pod are outside any, and a small machine is doubled", async () => {
  const { plan, shapes } = await planOf(
    kernelReport({
      totalGib: 1,
      qos: null,
      rows: [
        ["database", 500, 0],
        ["web", 100, 0],
      ],
    }),
  );
  expect(plan.groups.map(({ id }) => id)).toEqual(["idle/idle/idle", "host:database-100", "host:web-101"]);
  expect([plan.domain.totalBytes, shapes.slice(1)]).toEqual([
    2 * GiB,
    [
      [1, 1000, 0],
      [1, 200, 0],
    ],
  ]);
});

test("a kill at the pods' limit is repeated at that limit", async () => {
  const { plan, victimId } = await planOf(
    kernelReport({
      totalGib: 8,
      limitCgroup: "/kubepods",
      rows: [
        ["big", 6000, 900],
        ["small", 300, 990],
      ],
    }),
  );
  expect([plan.method, plan.domain.kind, plan.deaths[0].predictedVictims]).toEqual(["aliased", "pods", [victimId]]);
});

test("at a container's limit the highest row bursts, whomever the log names", async () => {
  const limitCgroup = `${podCgroup("burstable")}/${CONTAINER_ID}`;
  const { plan, victimId } = await planOf(
    kernelReport({
      totalGib: 1,
      limitCgroup,
      victim: 1,
      rows: [
        ["big", 980, 990],
        ["small", 30, 990],
      ],
    }),
  );
  expect(plan.deaths).toMatchObject([
    { predictedVictims: ["limited/main/big-100"], violatingVictims: ["limited/main/big-100"] },
  ]);
  expect(victimId).toBe("limited/main/small-101");
});

test.each([
  [
    kernelReport({
      kernel: "4.19.0",
      limitCgroup: podCgroup("burstable"),
      rows: [
        ["pause", 1, -998],
        ["app", 9000, -998],
      ],
    }),
    "today's kernel cannot repeat",
  ],
  [
    kernelReport({ rows: [["app", 9000, 900]] })
      .split("\n")
      .at(-2),
    "the log is too short",
  ],
  ["[    1.000000] nothing here\n", "has no kill"],
])("a log that cannot be repeated exits 3 and says why (%#)", async (input, reason) => {
  const { code, stdout } = await oomlab(["reproduce", "-", "--json"], { input });
  expect([code, JSON.parse(stdout)]).toMatchObject([3, { reproduced: null, reason: expect.stringContaining(reason) }]);
});

test.each(["\u001b]0;owned\u0007", "<b>x</b>", "a: [*b] #c", "&x !!y {", "\u202eevil"])(
  "the name %j stays text",
  async (name) => {
    const log = temporaryFile(
      "log",
      kernelReport({
        rows: [
          [name, 4000, 900],
          ["calm", 100, 990],
        ],
      }),
    );
    const file = join(temporaryFolder(), "workload.yaml");
    const outputs = await Promise.all(
      [["explain"], ["explain", "--json"], ["reproduce", "--write", file]].map((words) => oomlab([...words, log])),
    );
    expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0]);
    for (const text of [...outputs.map(({ stdout }) => stdout), readFileSync(file, "utf8")]) {
      expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }
    expect((await loadWorkload(file)).pods).toHaveLength(2);
  },
);

test("--write keeps a file that is already there", async () => {
  const file = temporaryFile("mine.yaml", "mine");
  const { code } = await oomlab(["reproduce", "-", "--write", file], {
    input: kernelReport({
      rows: [
        ["a", 4000, 900],
        ["b", 100, 990],
      ],
    }),
  });
  expect([code, readFileSync(file, "utf8")]).toEqual([2, "mine"]);
});

test("rows that share pages, and so add up to more than the limit, shrink alike", async () => {
  const limitCgroup = `${podCgroup("burstable")}/${CONTAINER_ID}`;
  const { plan, victimId } = await planOf(
    kernelReport({
      totalGib: 1,
      limitCgroup,
      rows: [
        ["db", 950, 990],
        ["db", 930, 990],
      ],
    }),
  );
  expect(plan.deaths[0].predictedVictims).toEqual([victimId]);
});

test("a machine beyond 4Ti is scaled down", async () => {
  const { plan } = await planOf(
    kernelReport({
      totalGib: 8192,
      qos: null,
      rows: [
        ["a", 900_000, 0],
        ["b", 800, 0],
      ],
    }),
  );
  expect(plan.domain.totalBytes).toBeLessThanOrEqual(4 * TiB);
});
