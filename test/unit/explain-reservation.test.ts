import { expect, test } from "vitest";
import { explainLog } from "../../src/analysis/explain/explain-log.ts";
import { renderExplanations } from "../../src/report/explanation-text.ts";
import { MiB } from "../../src/util/quantity.ts";
import { temporaryFile } from "../support/cli.ts";
import { nodeObject, runningPod } from "../support/clusters.ts";
import { kernelReport } from "../support/kernel-report.ts";
import { container } from "../support/workloads.ts";

const LEAK = ["leak", 15_000, 1000];
const DAEMONS = [
  ["kubelet", 400, -999],
  ["agent", 500, 0],
];
/** It reserves 600Mi. */
const NODE = nodeObject("big", "16Gi", { allocatable: { memory: "15684Mi" } });
const anonymous = (mib) => [`active_anon:${mib * 256} inactive_anon:0`, "mapped:0 shmem:0"];

function explain(report, node = NODE) {
  const items = [node, runningPod("leak-0", [container("app")])];
  const manifests = [temporaryFile("dump.json", JSON.stringify({ kind: "List", items }))];
  const log = temporaryFile("kernel.log", kernelReport({ rows: [LEAK, ...DAEMONS], qos: "besteffort", ...report }));
  return explainLog(log, { manifests }, () => {});
}

test("a node-wide OOM with more outside pods than is reserved gives both figures and the leak command", async () => {
  const result = await explain({});
  const { reservationExceeded } = result.events[0];
  expect(reservationExceeded).toMatchObject({ node: "big", reservedBytes: 600 * MiB, leastSystemBytes: 900 * MiB });
  expect(reservationExceeded.leakCommand).toMatch(/leak --manifests .* --node big --system-memory 900Mi$/);
  const text = renderExplanations(result, (words) => words);
  expect(text).toMatch(/900Mi.*600Mi/);
  expect(text).toContain(reservationExceeded.leakCommand);
});

test.each([
  ["the daemons fit the reservation", { rows: [LEAK, DAEMONS[0]] }],
  ["the daemons may share their pages", { statistics: anonymous(15_550) }],
  ["rows are missing, which may be the pods'", { statistics: anonymous(16_300) }],
  ["the large process may be a Guaranteed pod's", { rows: [LEAK, ["db", 900, -997]] }],
  ["the victim's pod set that oom_score_adj itself", { rows: [["leak", 15_000, 0], ...DAEMONS] }],
  ["the pods' limit was hit", { limitCgroup: "/kubepods" }],
  ["the report is from a machine of another size", { totalGib: 32 }],
  ["the Node states no allocatable memory", {}, nodeObject("big", "16Gi")],
])("nothing is claimed where %s", async (_, report, node = NODE) => {
  expect((await explain(report, node)).events[0].reservationExceeded).toBeNull();
});
