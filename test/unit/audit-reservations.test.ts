import { expect, test } from "vitest";
import { leakCommand } from "../../src/analysis/audit/commands.ts";
import { exitCodeOfAudit } from "../../src/cli/exit-code.ts";
import { protectedUpToBytes } from "../../src/model/reservation.ts";
import { GiB, KiB, MiB } from "../../src/util/quantity.ts";
import { temporaryFile } from "../support/cli.ts";
import { auditOf, nodeObject, runningPod } from "../support/clusters.ts";
import { container } from "../support/workloads.ts";

const PROTECTED_BYTES = protectedUpToBytes({ capacityBytes: 8 * GiB, reservedBytes: 600 * MiB });

/** A node with one pod that cannot fill it. Its allocatable memory also lacks the eviction threshold and the huge pages. */
function nodeWithPod(name, { capacityBytes = 8 * GiB, reservedMib = 600, hugePageMib = 0 } = {}) {
  const allocatable = { memory: String(capacityBytes - (reservedMib + hugePageMib + 100) * MiB) };
  const capacity = { memory: String(capacityBytes), "hugepages-2Mi": `${hugePageMib}Mi` };
  return [
    nodeObject(name, "", { capacity, allocatable }),
    runningPod(`${name}-0`, [container("app", "1Gi", "1Gi")], { app: ["100Mi", 1] }, { nodeName: name }),
  ];
}

function rootMetrics(systemBytesByNode) {
  const lines = Object.entries(systemBytesByNode).flatMap(([node, bytes]) => [
    `container_memory_working_set_bytes{id="/",node="${node}"} ${GiB + bytes}`,
    `container_memory_working_set_bytes{id="/kubepods",node="${node}"} ${GiB}`,
    `container_memory_working_set_bytes{namespace="jobs",pod="${node}-0",container="app",node="${node}"} ${100 * MiB}`,
  ]);
  return temporaryFile("root.prom", `${lines.join("\n")}\n`);
}

test("nodes with equal settings form a group, whose worst node gets the command, and the exit code stays 0", async () => {
  const result = await auditOf(
    [
      ...nodeWithPod("safe"),
      ...nodeWithPod("full", { capacityBytes: 8 * GiB - 12 * KiB }),
      ...nodeWithPod("unseen"),
      ...nodeWithPod("roomy", { reservedMib: 2000 }),
    ],
    { usage: [rootMetrics({ safe: PROTECTED_BYTES, full: 700 * MiB, roomy: 700 * MiB })] },
  );
  expect(Object.fromEntries(result.nodes.map(({ name, runsOutFirst }) => [name, runsOutFirst]))).toEqual({
    ...{ safe: "pods", full: "node", unseen: null, roomy: "pods" },
  });
  expect(result.reservations).toMatchObject([
    { reservedBytes: 600 * MiB, protectedUpToBytes: PROTECTED_BYTES, atRisk: 1, unmeasured: 1 },
    { nodes: ["roomy"], atRisk: 0, unmeasured: 0 },
  ]);
  expect(result.reservations[0].leakCommand).toMatch(/leak --manifests '.*' --node full --system-memory 700Mi$/);
  expect(exitCodeOfAudit(result)).toBe(0);
});

test.each([
  [{ reservedMib: 0 }, "node"],
  [{ hugePageMib: 1024 }, "node"],
  [{ hugePageMib: 100 }, null],
])("with no measurement, %o runs out first at: %s", async (settings, expected) => {
  const { nodes, reservations } = await auditOf(nodeWithPod("one", settings));
  expect(nodes[0].runsOutFirst).toBe(expected);
  expect(reservations[0].leakCommand).not.toContain("--system-memory");
});

test("a Node with no allocatable memory is in no group", async () => {
  const { nodes, reservations } = await auditOf([nodeObject("one"), nodeWithPod("one")[1]]);
  expect([nodes[0].runsOutFirst, reservations]).toEqual([null, []]);
});

test.each([
  [100, null],
  [700, "node"],
])("ps with %iMi of daemons can show a risk, but never its absence", async (daemonMib, expected) => {
  const [node, pod] = nodeWithPod("one");
  const [uid, id] = ["0a1b2c3d-1111-2222-3333-444455556666", "c0ffee".padEnd(64, "0")];
  pod.metadata.uid = uid;
  pod.status.containerStatuses = [{ name: "app", containerID: `containerd://${id}`, state: { running: {} } }];
  const table = [
    "PID PPID RSS OOMADJ COMMAND CGROUP",
    `1 0 ${daemonMib * 1024} 0 systemd 0::/init.scope`,
    `20 1 102400 875 app 0::/kubepods/burstable/pod${uid}/${id}`,
  ];
  const { nodes } = await auditOf([node, { ...pod, used: undefined }], {
    usage: [temporaryFile("ps.txt", `${table.join("\n")}\n`)],
  });
  expect(nodes[0]).toMatchObject({ systemBytesIsLowerBound: true, runsOutFirst: expected });
});

const WITH_HUGE_PAGES = {
  ...{ node: "one", capacityBytes: 8 * GiB, reservedBytes: 600 * MiB },
  ...{ hugePageBytes: 200 * MiB, systemBytes: 700 * MiB - 5 },
};

test.each([[[]], [["-"]], [["dump.json", "/dev/fd/63"]]])("with the manifests %j, the command gives sizes", (files) => {
  expect(leakCommand(WITH_HUGE_PAGES, files)).toMatch(
    / leak --node-memory 8Gi --reserved 600Mi --system-memory 900Mi$/,
  );
});

test("a command that reads the Node leaves its huge pages for leak to add", () => {
  expect(leakCommand(WITH_HUGE_PAGES, ["dump.json"])).toMatch(/--node one --system-memory 700Mi$/);
});
