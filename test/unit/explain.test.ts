import { describe, expect, test } from "vitest";
import { explainIncident } from "../../src/analysis/explain/explain.ts";
import { impliedRequest } from "../../src/analysis/explain/implied-request.ts";
import { toIncident } from "../../src/analysis/explain/incident.ts";
import { readNodeManifests } from "../../src/analysis/explain/node-manifests.ts";
import { makeReproduction } from "../../src/analysis/reproduce/reproduction.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { chooseFormulas } from "../../src/kubernetes/formulas/index.ts";
import { legacy } from "../../src/kubernetes/formulas/legacy.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { CONTAINER_ID, kernelReport, POD_UID, podCgroup } from "../support/kernel-report.ts";
import { container } from "../support/workloads.ts";

function livePod(name, containers, { uid = name, nodeName = "big", killed = undefined } = {}) {
  const containerStatuses = killed && [
    { name: killed, lastState: { terminated: { containerID: `containerd://${CONTAINER_ID}` } } },
  ];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, uid },
    spec: { nodeName, containers },
    status: { phase: "Running", containerStatuses },
  };
}

async function explain(report, pods = undefined, formulas = ["legacy", "proposed"]) {
  const [event] = parseKernelLog(kernelReport(report));
  const paths = pods
    ? [temporaryFile("pods.json", JSON.stringify({ apiVersion: "v1", kind: "List", items: pods }))]
    : [];
  const findManifests = await readNodeManifests({ paths }, {}, () => {});
  return explainIncident(toIncident(event, findManifests(event)), chooseFormulas(formulas));
}

const JOB = { totalGib: 1024, rows: [["boss", 200, 999], ...Array(12).fill(["worker", 128, 999]), ["sshd", 8, 0]] };
const jobPod = (bossLimit) =>
  livePod("job", [container("boss", "500Mi", bossLimit), container("workers", "500Mi", "32Gi")], {
    uid: POD_UID,
    killed: "boss",
  });

describe("the orchestrator's kill", () => {
  test("with a dump of the cluster, is an inversion that proposed would have avoided", async () => {
    const elsewhere = livePod("other", [container("app", "1Mi")], { nodeName: "small" });
    const { victim, inversion, whatIf, candidates } = await explain(JOB, [jobPod("500Mi"), elsewhere]);
    expect(victim).toMatchObject({
      podUid: POD_UID,
      qos: "Burstable",
      attribution: { container: "job/boss", basis: "matched" },
    });
    expect(candidates[1].attribution).toBeNull();
    expect(inversion).toMatchObject({
      answer: true,
      reason: expect.stringMatching(/job\/workers \(inferred\)\D+1\.207Gi/),
    });
    expect(whatIf).toMatchObject([{ victimSpared: false }, { victimSpared: true, dies: "job/workers" }]);
  });

  test("is not called an inversion if the workers could all have been in the victim's container", async () => {
    const { inversion, whatIf } = await explain(JOB, [jobPod(undefined)]);
    expect(inversion.answer).toBeNull();
    // With no limit it scores above the workers under proposed, so it dies whoever owns them.
    expect(whatIf[1].victimSpared).toBe(false);
  });

  test("cannot be judged if a score shows that the manifests leave pods out", async () => {
    const { inversion, whatIf } = await explain({ ...JOB, rows: [...JOB.rows, ["unlisted", 10, 990]] }, [
      jobPod("500Mi"),
    ]);
    expect([inversion.answer, whatIf[1].dies]).toEqual([null, null]);
  });

  test("cannot be judged from the log alone, which still gives the margin and a request that would have helped", async () => {
    const { inversion, whatIf, modelAgrees, marginBytes, advice, victim } = await explain(JOB);
    expect(inversion).toMatchObject({ answer: null, reason: expect.stringContaining("--manifests") });
    expect([modelAgrees, Math.round(marginBytes / MiB), whatIf[1].victimSpared]).toEqual([true, 72, null]);
    expect(victim.impliedRequest).toEqual({ least: 0, most: 2199023255 });
    expect(advice.join()).toContain("A memory request of 2098Mi (oom_score_adj 998)");
  });
});

test.each([
  [
    "was above any request that its score allows",
    {
      rows: [
        ["leak", 4000, 900],
        ["calm", 100, 990],
      ],
    },
  ],
  [
    "was BestEffort",
    {
      qos: "besteffort",
      rows: [
        ["batch", 10, 1000],
        ["calm", 100, 900],
      ],
    },
  ],
  [
    "was in no pod",
    {
      qos: null,
      rows: [
        ["backup", 4000, 0],
        ["sshd", 8, 0],
      ],
    },
  ],
])("it is no inversion if the victim %s", async (_, report) => {
  expect((await explain(report)).inversion.answer).toBe(false);
});

test("it is no inversion if nobody was above a request", async () => {
  const pods = [livePod("a", [container("app", "1Gi")], { uid: POD_UID }), livePod("b", [container("app", "4Gi")])];
  const { inversion, candidates } = await explain(
    {
      rows: [
        ["a", 900, 938],
        ["b", 3000, 750],
      ],
    },
    pods,
  );
  expect(inversion).toEqual({ answer: false, reason: expect.stringContaining("no container") });
  expect(candidates.map(({ attribution }) => attribution.basis)).toEqual(["matched", "inferred"]);
});

test("a live pod with another UID is never taken for the victim's", async () => {
  const { victim } = await explain(
    {
      rows: [
        ["a", 900, 938],
        ["b", 10, 0],
      ],
    },
    [livePod("lookalike", [container("app", "1Gi")])],
  );
  expect(victim.attribution).toBeNull();
});

describe("a kill at a pod's limit", () => {
  const APP = ["app", 600, 999];
  const REPORT = {
    totalGib: 1,
    limitCgroup: podCgroup("burstable"),
    rows: [APP, ["leaker", 420, 999], ["pause", 1, -998]],
  };
  const NODE = { kind: "Node", metadata: { name: "big" }, status: { capacity: { memory: "1Ti" } } };
  const podOf = (...containers) => livePod("web", containers, { uid: POD_UID, killed: "app" });

  test("turns on the formula, if its containers share the limit", async () => {
    const pod = podOf(container("app", "700Mi", "700Mi"), container("leaker", "50Mi"));
    pod.spec.resources = { limits: { memory: "1Gi" } };
    const { isAtOwnLimit, whatIf, inversion } = await explain(REPORT, [
      pod,
      livePod("other", [container("app", "1Gi")]),
      NODE,
    ]);
    expect([isAtOwnLimit, inversion.answer]).toEqual([false, null]);
    expect(whatIf).toMatchObject([{ victimSpared: false }, { victimSpared: true, dies: "web/leaker" }]);
    expect((await explain(REPORT)).isAtOwnLimit).toBe(false);
    expect((await explain({ ...REPORT, rows: [APP, ["volunteer", 420, 1000]] })).isAtOwnLimit).toBe(false);
  });

  test.each([
    ["one container", REPORT, [podOf(container("app", "700Mi", "1Gi")), NODE]],
    ["one process", { ...REPORT, rows: [APP, ["pause", 1, -998]] }, undefined],
  ])("does not, if the pod has %s", async (_, report, manifests) => {
    expect(await explain(report, manifests)).toMatchObject({
      isAtOwnLimit: true,
      whatIf: [],
      inversion: { answer: false },
    });
  });
});

test("only a process that held much is blamed for a shortage", async () => {
  const adviceAt = async (totalGib) => (await explain({ totalGib, qos: null, rows: [["backup", 4000, 0]] })).advice;
  expect([await adviceAt(16), await adviceAt(1024)]).toEqual([
    [expect.stringContaining("backup (pid 100) held 3.906Gi of 16Gi")],
    [],
  ]);
});

test("a cgroup's limit is not taken for the node's capacity", async () => {
  const { place, capacityBytes, victim, whatIf } = await explain({
    limitCgroup: "/kubepods",
    rows: [
      ["a", 900, 938],
      ["b", 3000, 750],
    ],
  });
  expect([place, capacityBytes, victim.impliedRequest, whatIf[1].victimSpared]).toEqual(["pods", null, null, null]);
  expect(victim.impliedThousandths).toEqual({ least: 62, most: 63 });
});

test("nothing is claimed for a user's formula where a request is only a range", async () => {
  const report = {
    qos: "besteffort",
    rows: [
      ["batch", 50, 1000],
      ["web", 600, 938],
    ],
  };
  const { whatIf } = await explain(report, undefined, ["proposed", "mine=R > 1*Gi ? 999 : 3"]);
  expect(whatIf.map(({ victimSpared }) => victimSpared)).toEqual([false, null]);
});

test.each([3, 4, 500, 968, 998, 999])(
  "the requests that a score of %d implies are exactly those that give it",
  (adj) => {
    const capacity = 16 * GiB + 4096;
    const { least, most } = impliedRequest(adj, capacity);
    const adjOf = (request) => Math.max(3, Math.min(999, legacy.burstable({ request, capacity })));
    const inRange = [least - 1, least, most, most + 1].filter((request) => request >= 0 && request <= capacity);
    expect(inRange.filter((request) => adjOf(request) === adj)).toEqual([least, most]);
  },
);

describe("the command", () => {
  test("opens a kill at a container's own limit by saying that no formula would have helped", async () => {
    const input = kernelReport({
      totalGib: 1,
      limitCgroup: `${podCgroup("burstable")}/${CONTAINER_ID}`,
      rows: [["app", 1000, 990]],
    });
    const { code, stdout } = await oomlab(["explain", "-"], { input });
    expect(code).toBe(0);
    expect(stdout.split("\n")[2]).toContain("No formula would have helped");
    expect(stdout).toContain("Raise the limit of 1Gi");
  });

  test.each([
    ["[    1.000000] all is well\n", 0, "has no kill"],
    ["", 2, "is empty"],
    [Buffer.from(Array.from({ length: 4096 }, (_, index) => (index * 37) % 256)), 2, "is not text"],
  ])("gives a file with no kill one line (%#)", async (content, exitCode, message) => {
    const { code, stdout, stderr } = await oomlab(["explain", temporaryFile("log", content)]);
    expect([code, (stdout + stderr).trimEnd().split("\n")]).toEqual([exitCode, [expect.stringContaining(message)]]);
  });
});

test("an init container's kill is its own", async () => {
  const pod = livePod("db", [container("app", "100Mi")], { uid: POD_UID, killed: "migrate" });
  pod.spec.initContainers = [container("migrate", "1Gi")];
  const { victim, inversion } = await explain(
    {
      rows: [
        ["migrate", 900, 938],
        ["sshd", 8, 0],
      ],
    },
    [pod],
  );
  expect(victim.attribution).toEqual({ container: "db/migrate", basis: "matched" });
  expect(inversion.reason).not.toContain("100Mi");
});

test("a container is not above its request while its pod may be within a pod-level one", async () => {
  const shared = livePod("shared", [container("a", "1Gi"), container("b", "5Gi")]);
  shared.spec.resources = { requests: { memory: "6Gi" } };
  const pods = [livePod("calm", [container("app", "100Mi")], { uid: POD_UID }), shared];
  expect(
    (
      await explain(
        {
          rows: [
            ["calm", 90, 994],
            ["a", 1100, 938],
          ],
        },
        pods,
      )
    ).inversion.answer,
  ).toBeNull();
});

test("a Guaranteed pod is not advised where it would have died too", async () => {
  const { advice } = await explain({
    rows: [
      ["large", 9000, 500],
      ["database", 1000, -997],
    ],
  });
  expect(advice.join()).toContain("Guaranteed");
  expect(advice.join()).not.toContain("Make its pod Guaranteed");
});

describe("a table that grep has thinned", () => {
  const pods = [livePod("a", [container("app", "1Gi")], { uid: POD_UID }), livePod("b", [container("app", "4Gi")])];
  const node = { kind: "Node", metadata: { name: "big" }, status: { capacity: { memory: "16Gi" } } };

  test.each([
    [undefined, [], "900Mi of the 16Gi in use"],
    [
      undefined,
      ["active_anon:1000000 inactive_anon:48576", "mapped:0 shmem:0"],
      "900Mi of the 4Gi that processes held",
    ],
    ["/kubepods", [], "900Mi of the 16Gi in use"],
    ["/kubepods", [`anon ${2 * GiB}`], "900Mi of the 2Gi that processes held"],
  ])("decides nothing (%#)", async (limitCgroup, statistics, reason) => {
    const report = { rows: [["a", 900, 938]], limitCgroup, statistics };
    expect(await explain(report, [...pods, node])).toMatchObject({
      inversion: { answer: null, reason: expect.stringContaining(reason) },
      modelAgrees: null,
      whatIf: [{ victimSpared: null }, { victimSpared: null }],
    });
  });
});

test.each([
  [0, undefined, true],
  [47, undefined, null],
  [0, "64", null],
])("on CPU %d of %s, a lead of 30Mi under another formula decides %s", async (cpu, cpus, victimSpared) => {
  const pods = [livePod("a", [container("app", "1Gi")], { uid: POD_UID }), livePod("b", [container("app", "4Gi")])];
  const node = { kind: "Node", metadata: { name: "big" }, status: { capacity: { memory: "16Gi", cpu: cpus } } };
  const rows = [
    ["a", 900, 938],
    ["b", 930, 750],
  ];
  const { whatIf } = await explain({ rows, cpu }, [...pods, node], ["legacy", "flat=500"]);
  expect(whatIf).toMatchObject([{ victimSpared: false }, { victimSpared }]);
});

describe("the advised request", () => {
  const rows = [
    ["java", 900, 938],
    ["python", 880, 938],
    ["hog", 200, 969],
  ];
  const pods = [
    livePod("web", [container("app", "1Gi")], { uid: POD_UID }),
    livePod("other", [container("app", "512Mi")]),
  ];

  test.each([
    ["with", pods],
    ["without", undefined],
  ])("passes over rows with the victim's score, %s manifests", async (_, manifests) => {
    // 700Mi and 31 steps of 16.38Mi leave 193Mi, so it takes 12 more steps.
    expect((await explain({ rows }, manifests)).advice).toEqual([
      expect.stringMatching(/1213Mi \(oom_score_adj 926\).* hog/),
    ]);
  });

  test("does not count on a sidecar, whose score would fall with the victim's", async () => {
    const pod = livePod("web", [container("app", "1Gi")], { uid: POD_UID, killed: "app" });
    pod.spec.initContainers = [container("proxy", "1100Mi", undefined, { restartPolicy: "Always" })];
    const { advice } = await explain({ rows: [rows[0], ["envoy", 700, 933], ["calm", 100, 500]] }, [pod]);
    expect(advice.join()).toContain("calm");
  });
});

test.each([
  [["kmem: usage 1000000kB, limit 9007199254740988kB, failcnt 0"], "976.6Mi was kernel memory"],
  [["anon 9437184", `slab ${900 * MiB}`], "900Mi was kernel memory"],
  [["anon 9437184", "shmem 0", `file_dirty ${600 * MiB}`, `file_writeback ${300 * MiB}`], "900Mi was dirty page cache"],
  [["Memory cgroup stats for /a: cache:921600KB rss:9216KB shmem:0KB dirty:921600KB"], "900Mi was dirty page cache"],
  [["anon 9437184", `shmem ${900 * MiB}`], "900Mi was shared memory"],
  [["anon 9437184"], "does not show"],
])("at a limit that processes did not fill, %j is blamed and not reproduced", async (statistics, cause) => {
  const report = {
    totalGib: 1,
    limitCgroup: podCgroup("burstable"),
    rows: [
      ["app", 8, 990],
      ["pause", 1, -998],
    ],
    statistics,
  };
  const { advice } = await explain(report);
  expect(advice.filter((line) => /processes: |volumes/.test(line))).toEqual([expect.stringContaining(cause)]);
  const reproduction = await makeReproduction(toIncident(parseKernelLog(kernelReport(report))[0], undefined));
  expect(reproduction).toEqual({ cannotTell: expect.stringContaining(cause) });
});

test("nobody is cleared of being above a request while a running container has no row", async () => {
  const pods = [
    livePod("a", [container("app", "1Gi")], { uid: POD_UID }),
    livePod("b", [container("app", "4Gi")]),
    livePod("bare", [{ name: "app" }]),
  ];
  const { inversion } = await explain(
    {
      rows: [
        ["a", 900, 938],
        ["b", 3000, 750],
      ],
    },
    pods,
  );
  expect(inversion).toEqual({
    answer: null,
    reason: expect.stringContaining("bare/app"),
  });
});

describe("memory that is in no process", () => {
  const pages = (gib) => (gib * GiB) / 4096;
  const memInfo = ({ slab = 0, shmem = 0, free = 0, anon = 1 }, ...more) => [
    `active_anon:${pages(anon + shmem)} inactive_anon:0`,
    "active_file:0 inactive_file:0",
    "unevictable:0 dirty:0 writeback:0",
    `slab_reclaimable:0 slab_unreclaimable:${pages(slab)}`,
    `mapped:0 shmem:${pages(shmem)} pagetables:0`,
    `free:${pages(free)} free_pcp:0`,
    ...more,
  ];
  const pool = (node, count, kib) =>
    `Node ${node} hugepages_total=${count} hugepages_free=0 hugepages_surp=0 hugepages_size=${kib}kB`;
  const rows = [["app", 1024, 900]];

  test.each([
    ["hugePagesBytes", memInfo({}, pool(0, 7, 1048576), pool(0, 0, 2048), pool(1, 4096, 2048))],
    ["kernelBytes", memInfo({ slab: 15 })],
    ["sharedBytes", memInfo({ shmem: 15 })],
    ["freeBytes", memInfo({ free: 15 })],
    ["unaccountedBytes", memInfo({})],
  ])("is measured as %s, and comes first in the advice", async (kind, statistics) => {
    const { memoryUse, advice } = await explain({ rows, statistics });
    expect(memoryUse).toMatchObject({ unaccountedBytes: 0, [kind]: 15 * GiB });
    expect(advice[0]).toMatch(/1Gi of 16Gi, and 15Gi/);
  });

  test("is not called unaccounted where a line of Mem-Info is missing", async () => {
    const statistics = memInfo({ slab: 15 }).filter((line) => !line.startsWith("slab"));
    expect((await explain({ rows, statistics })).memoryUse.unaccountedBytes).toBeNull();
  });

  test("is not hidden by workers that share their pages", async () => {
    const workers = Array(20).fill(["worker", 1024, 900]);
    expect((await explain({ rows: workers, statistics: memInfo({ slab: 15 }) })).advice).toEqual([
      expect.stringContaining("15Gi was kernel memory"),
    ]);
  });
});

test.each([
  ["one process", [["linker", 250 * 1024, 993]], /^linker \(pid 101\) held 250Gi of 256Gi.* 2.048Gi/],
  ["many small ones", Array(250).fill(["cc", 1024, 993]), /^250 processes .* 250Gi of 256Gi.* 2.048Gi/],
  ["one that the kernel may not kill", [["agent", 250 * 1024, -1000]], /^agent \(pid 101\) held 250Gi/],
  [
    "a leak, and not a larger process within its request",
    [
      ["database", 150 * 1024, 400],
      ["leak", 100 * 1024, 999],
    ],
    /^leak \(pid 102\) held 100Gi/,
  ],
])("advice starts with the cause: %s", async (_, others, cause) => {
  const { advice } = await explain({ totalGib: 256, qos: "besteffort", rows: [["web", 100, 1000], ...others] });
  expect(advice[0]).toMatch(cause);
});
