import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { audit, collect } from "../../src/index.ts";
import { COLLECTOR_MANIFEST } from "../../src/manifests/usage/collect-script.ts";
import { readProcessTables } from "../../src/manifests/usage/process-table.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";
import { auditOf, clusterFiles, deployment, nodeObject, renderedFile } from "../support/clusters.ts";
import { failure, isolateFromRealClusters, mockCluster } from "../support/mock-cluster.ts";
import { CGROUPS, idOf, podWithIds, psText, scriptText, tableFile, times } from "../support/process-tables.ts";
import { container } from "../support/workloads.ts";

// On a node of 1Ti, a request of 2Gi gives an oom_score_adj of 999, and a request of 3Gi gives 998.
const db = (more = {}) => podWithIds("db-0", [container("app", "3Gi", "3Gi")], more);
const worker = (limit, more = {}) => podWithIds("worker-0", [container("app", "3Gi", limit)], more);
const DB = ["db-0", "postgres", "700Mi", 998];
const workers = (count, size, adj = 998) => times(count, ["worker-0", "celery", size, adj]);
const JVM = [
  ["worker-0", "tini", "1Mi", 998],
  ["worker-0", "java", "300Mi", 998],
];

const auditTable = (text, objects = [db(), worker()], options = {}) =>
  auditOf(objects, { ...options, usage: [tableFile(text), ...(options.usage ?? [])] });
const statusesOf = (result) => result.protected.map(({ status }) => status);
const containerOf = ({ nodes: [node] }, pod) => node.containers.find(({ id }) => id.includes(pod));

describe("matching", () => {
  test.each(Object.keys(CGROUPS))("finds the containers of %s", async (name) => {
    const cgroupOf = CGROUPS[name];
    const sandbox = [
      [cgroupOf("db-0", idOf("db-0", "pause")), "pause", "1Mi", -998],
      [cgroupOf("db-0", `conmon-${idOf("db-0")}`), "conmon", "2Mi", -1000],
    ];
    const result = await auditTable(psText([DB, ...sandbox, ...workers(6, "200Mi")], cgroupOf));
    expect(result.nodes[0].containers.map(({ usageBytes, processes }) => [usageBytes, processes])).toEqual([
      [700 * MiB, 1],
      [1200 * MiB, 6],
    ]);
    expect(result.nodes[0].systemBytes).toBe(12 * MiB);
    expect(statusesOf(result)).toEqual(["at-risk"]);
  });

  test("takes several nodes from one file, from mixed lines or from a folder", async () => {
    const other = podWithIds("db-1", [container("app", "3Gi", "3Gi")], { nodeName: "far" });
    const objects = [nodeObject("big"), nodeObject("far"), db(), worker(), other];
    const rows = [[DB, ...JVM], [["db-1", "postgres", "90Mi", 998]]];
    const linesOf = (text, host) => text.match(/.*\n/g).map((line) => `${host}: ${line}`);
    const [first, second] = [linesOf(psText(rows[0]), "big"), linesOf(psText(rows[1]), "far")];
    const folder = temporaryFolder();
    for (const [index, own] of rows.entries()) writeFileSync(join(folder, `${index}.txt`), psText(own));
    const sources = [
      tableFile(psText(rows[0]) + psText(rows[1])),
      tableFile(scriptText(rows[0]) + scriptText(rows[1], {}, "far")),
      tableFile(first.map((line, index) => line + (second[index] ?? "")).join("")),
      folder,
    ];
    for (const source of sources) {
      const { nodes } = await auditOf(objects, { usage: [source] });
      expect(nodes.map(({ usedBytes }) => usedBytes / MiB)).toEqual([1001, 90]);
    }
  });

  test("a log gives its last whole table", async () => {
    const [old, latest] = [scriptText([DB, ...workers(6, "200Mi")]), scriptText([DB, ...JVM])];
    const log = (old.slice(300) + old + latest + old.slice(0, 400)).replace(
      /^(?=.)/gm,
      "[pod/a/b] 2027-01-02T10:00:00.1Z ",
    );
    expect(statusesOf(await auditTable(log))).toEqual(["passed"]);
  });

  test("columns are found by their headers, and no argument of a command is kept", async () => {
    const text = `$ ps\r\nUSER COMMAND CGROUP OOMADJ RSS PID\r\nme /bin/db --password hunter2 0::/a -5 2048 7\r\n$ \r\n`;
    const [{ byCgroup }] = await readProcessTables([...text], "t");
    expect([...byCgroup]).toEqual([["0::/a", [{ pid: 7, name: "db", rss: 2 * MiB, oomScoreAdj: -5 }]]]);
  });

  test("the threads of `ps -eL` are one process", async () => {
    const result = await auditTable(psText([DB, ...JVM]).replace(/.*java\n/, (row) => row.repeat(30)));
    expect(containerOf(result, "worker")).toMatchObject({ usageBytes: 301 * MiB, processes: 2 });
    expect(statusesOf(result)).toEqual(["passed"]);
  });

  test.each([
    ["a title in the first column", "COMMAND PID RSS CGROUP", "gunicorn: worker 7 2048 0::/a", "gunicorn"],
    ["a title behind a host", "n1: COMMAND PID RSS CGROUP", "n1: gunicorn: worker 7 2048 0::/a", "gunicorn"],
    ["arguments that look like a header", "PID RSS CGROUP COMMAND", "7 2048 0::/a echo PID RSS CGROUP", "echo"],
    ["both comm and args", "PID COMMAND RSS CGROUP COMMAND", "7 db 2048 0::/a /bin/db -D /data", "db"],
  ])("reads a row with %s", async (_, header, row, name) => {
    const tables = await readProcessTables([`${header}\n${row}\n`], "t");
    expect(tables.map(({ byCgroup }) => [...byCgroup])).toEqual([[["0::/a", [{ pid: 7, name, rss: 2 * MiB }]]]]);
  });

  test("metrics that mention PID and RSS are no table", async () => {
    const { manifests, usage } = clusterFiles([nodeObject("big"), db({ used: { app: ["2Gi", 1] } })]);
    const text = `# HELP exporter_bytes The RSS of each PID in bytes\n${readFileSync(usage[0], "utf8")}`;
    expect((await audit({ manifests, usage: [tableFile(text)] })).nodes[0].usedBytes).toBe(2 * GiB);
  });

  const whole = scriptText([DB, ...JVM]);
  test.each([
    ["ps with no cgroups", "USER PID RSS COMMAND\nroot 1 100 init\n", /no CGROUP column/],
    ["cgroups that ps cut", psText([DB], () => "0::/kubepods.slice/kubepods"), /oomlab collect/],
    ["ps cut in a line", psText([DB, ...JVM]).slice(0, -60), /cut short/],
    ["a wrapped line", psText([DB, ...JVM]).replace(/ (0::\/kube)/, "\n$1"), /does not fit/],
    ["only the largest processes", psText(workers(9, "9Mi")).replace(/.*systemd\n/, ""), /only the largest/],
    ["the script cut at a line end", whole.replace(/.*java\n.*\n$/, ""), /cut short/],
    ["the script less a line", whole.replace(/.*tini\n/, ""), /lacks lines/],
    ["one of two nodes cut", whole + scriptText([DB], {}, "far").slice(0, -25), /cut short/],
    ["two nodes under one header", psText([DB]) + psText(JVM).replace(/.*\n/, ""), /process 101 /],
    ["a /proc with hidepid", whole.replace("\n1 1 ", "\n9 9 "), /process 1/],
  ])("refuses %s", (_, text, cause) => expect(auditTable(text)).rejects.toThrow(cause));

  test("nothing passes beside containers that the dump lacks", async () => {
    const result = await auditTable(psText([DB, ...JVM, ["stranger-0", "leak", "30Mi", 900]]));
    expect(result.unjudged).toMatchObject([{ cause: "input" }]);
  });

  test("a template from another namespace does not complete a dump of one namespace", async () => {
    const manifests = [renderedFile(deployment("web", [container("app", "1Mi", "2Mi")], { namespace: "web" }))];
    const result = await auditTable(psText([DB, ...JVM, ["stranger-0", "leak", "30Mi", 900]]), undefined, {
      manifests,
    });
    expect(statusesOf(result)).toEqual(["not-judged"]);
  });

  test.each([
    ["a debug pod", "4Mi", "passed"],
    ["a large container that the dump lacks", "9Gi", "not-judged"],
  ])("ps may run in %s", async (_, size, status) => {
    const rows = [DB, ...JVM, ["stranger-0", "sh", size, 1000], ["stranger-0", "ps", "3Mi", 1000]];
    expect(statusesOf(await auditTable(psText(rows)))).toEqual([status]);
  });

  test.each([
    ["ps", (rows) => psText(rows)],
    ["the script", (rows) => scriptText(rows, { MemTotal: "1Ti", MemAvailable: "460Gi" })],
  ])("in a table from %s, the memory of a pod that is newer than the dump is not free", async (_, textOf) => {
    const node = nodeObject("big", "1Ti", { allocatable: { memory: "964Gi" } });
    const cache = podWithIds("cache-0", [container("app", "500Gi", "510Gi")], { namespace: "web" });
    const rows = [DB, ...workers(3, "100Mi"), ["cache-0", "cache", "500Gi", 512]];
    const statusWith = async (...more) =>
      statusesOf(await auditTable(textOf([...rows, ...more]), [node, db(), worker("440Gi"), cache]));
    expect([await statusWith(), await statusWith(["new-0", "job", "40Gi", 900])]).toEqual([["passed"], ["at-risk"]]);
  });

  test("a container that restarted after the dump is not counted twice", async () => {
    const cache = podWithIds("cache-0", [container("app", "500Gi", "510Gi")], { used: { app: ["500Gi", 1] } });
    const restarted = CGROUPS["containerd, systemd"]("cache-0", idOf("cache-0", "again"));
    const rows = [DB, ...workers(3, "100Mi"), [restarted, "cache", "500Gi", 512]];
    expect(statusesOf(await auditTable(psText(rows), [db(), worker("440Gi"), cache]))).toEqual(["not-judged"]);
  });

  test("a container that the table lacks is not judged, and the reason has the command", async () => {
    const { unjudged } = await auditTable(psText([DB]));
    expect(unjudged).toMatchObject([
      { cause: "usage", reason: expect.stringContaining("oomlab collect | ssh big sh") },
    ]);
  });
});

describe("sizes", () => {
  test.each([
    ["a wrapper and one JVM", JVM, "passed"],
    ["workers that are smaller than the database", workers(3, "600Mi"), "at-risk"],
    ["workers that are larger than the database", workers(3, "800Mi"), "passed"],
    ["one process with 81%", [...workers(1, "81Mi"), ...workers(19, "1Mi")], "passed"],
    ["one process with 79%", [...workers(1, "79Mi"), ...workers(21, "1Mi")], "at-risk"],
  ])("beside %s", async (_, rows, status) => {
    expect(statusesOf(await auditTable(psText([DB, ...rows])))).toEqual([status]);
  });

  test("forked workers keep their RSS, and their container holds what the node's memory allows", async () => {
    const rows = [DB, ...workers(16, "800Mi")];
    const meminfo = { MemTotal: "1Ti", MemAvailable: "1021Gi", AnonPages: "1612Mi" };
    const result = await auditTable(scriptText(rows, meminfo));
    expect([containerOf(result, "worker").usageBytes, result.nodes[0].systemBytes]).toEqual([900 * MiB, 1472 * MiB]);
    expect(statusesOf(result)).toEqual(["passed"]);
    const limited = await auditTable(psText(rows), [db(), worker("4Gi")]);
    expect([containerOf(limited, "worker").usageBytes, limited.nodes[0].mistakes]).toEqual([4 * GiB, []]);
  });

  test("swap and page tables count in the badness", async () => {
    for (const more of [{ swap: 200 * 1024 }, { pte: 200 * 1024 }])
      expect(statusesOf(await auditTable(scriptText([[...DB, more], ...workers(3, "800Mi")])))).toEqual(["at-risk"]);
  });

  test("a higher figure from metrics is not dropped", async () => {
    const result = await auditTable(psText([DB, ...workers(3, "800Mi")]), [
      db({ used: { app: ["2Gi", 1] } }),
      worker(),
    ]);
    expect(result.findings).toMatchObject([{ usageBytes: 2 * GiB }]);
  });

  test("daemons beyond the reservation leave a limited container room to fill the node", async () => {
    const node = nodeObject("big", "1Ti", { allocatable: { memory: "1020Gi" } });
    const statusWith = async (size) => {
      const rows = [DB, ...workers(3, "100Mi"), ["0::/system.slice/agent.service", "agent", size, -900]];
      return statusesOf(await auditTable(psText(rows), [node, db(), worker("1000Gi")]));
    };
    expect([await statusWith("1Gi"), await statusWith("30Gi")]).toEqual([["passed"], ["at-risk"]]);
  });

  test("a daemon that outranks a container is in the kill order", async () => {
    const daemons = [
      ["0::/user.slice", "backup", "10Mi", 1000],
      ["0::/system.slice/sshd.service", "sshd", "10Mi", 0],
    ];
    const { nodes, findings } = await auditTable(psText([...daemons, DB, ...workers(3, "100Mi")]));
    expect(nodes[0].predictions[0].killOrder).toEqual(["host:backup-101", "jobs/db-0/app", "jobs/worker-0/app"]);
    expect(findings).toMatchObject([{ killsBefore: 1 }]);
  });
});

describe("oom_score_adj", () => {
  const formulas = ["legacy", "flat=500"];
  const adjsOf = ({ nodes: [{ predictions }] }) =>
    predictions.map(({ killOrder, oomScoreAdjs }) => oomScoreAdjs[killOrder.indexOf("jobs/db-0/app")]);

  test("a value that a process set itself stays under another formula, and no request fixes it", async () => {
    const result = await auditTable(psText([DB, ["db-0", "vacuum", "5Mi", 1000], ...workers(3, "800Mi")]), undefined, {
      formulas,
    });
    expect(adjsOf(result)).toEqual([1000, 1000]);
    expect(result.findings).toMatchObject(times(2, { oomScoreAdj: 1000, fix: { patch: null } }));
  });

  test("a Guaranteed container is at risk through a process that raised its value", async () => {
    const resources = { requests: { memory: "1Gi", cpu: "1" }, limits: { memory: "1Gi", cpu: "1" } };
    const objects = [podWithIds("db-0", [{ name: "app", resources }]), worker()];
    const rows = [["db-0", "head", "100Mi", -997], ...workers(3, "800Mi")];
    expect(statusesOf(await auditTable(psText(rows), objects))).toEqual(["passed"]);
    expect(statusesOf(await auditTable(psText([...rows, ["db-0", "task", "9Mi", 1000]]), objects))).toEqual([
      "at-risk",
    ]);
  });

  test.each([-1000, -500])("a runaway that lowered its value to %i outlives the database", async (adj) => {
    const result = await auditTable(psText([DB, ...workers(3, "800Mi", adj)]), undefined, { formulas });
    expect(result.findings).toMatchObject(times(2, { runawayOomScoreAdj: adj }));
  });

  test("without group kill, the death of a runaway's small helper does not end the runaway", async () => {
    const rows = [DB, ...workers(6, "100Mi"), ["worker-0", "helper", "2Mi", 1000]];
    const text = psText(rows);
    expect(statusesOf(await auditTable(psText(rows, CGROUPS["cgroup v1"])))).toEqual(["at-risk"]);
    expect(statusesOf(await auditTable(text))).toEqual(["passed"]);
    const old = nodeObject("big", "1Ti", { nodeInfo: { kubeletVersion: "v1.27.3" } });
    expect(statusesOf(await auditTable(text, [old, db(), worker()]))).toEqual(["at-risk"]);
  });

  const stale = psText([["db-0", "postgres", "700Mi", 999], ...workers(3, "1000Mi")]);
  test("a stale value counts today, a restart fixes it, and another formula cannot pass on it", async () => {
    const result = await auditTable(stale, undefined, { formulas });
    expect([adjsOf(result), statusesOf(result)]).toEqual([
      [999, 500],
      ["at-risk", "not-judged"],
    ]);
    expect(result.findings[0].fix).toMatchObject({ patch: null, byHand: { reservedBytes: 0 } });
  });

  test("a template that changes the request replaces a stale value, and an unchanged template does not", async () => {
    const adjWith = async (size) =>
      adjsOf(
        await auditTable(stale, undefined, {
          manifests: [renderedFile(deployment("db", [container("app", size, size)]))],
        }),
      );
    expect([await adjWith("3Gi"), await adjWith("5Gi")]).toEqual([[999], [996]]);
  });

  test("a template that changes a sidecar replaces a stale value, and one that lacks a sidecar does not", async () => {
    const containers = (size) => [container("app", "3Gi", "3Gi"), container("proxy", size, "1Gi")];
    const text = psText([["db-0", "postgres", "700Mi", 900], ...workers(3, "100Mi")]);
    const objects = [podWithIds("db-0", containers("1Mi")), worker()];
    const adjWith = async (stated) =>
      adjsOf(await auditTable(text, objects, { manifests: [renderedFile(deployment("db", stated))] }));
    expect([await adjWith(containers("2Mi")), await adjWith(containers("1Mi").slice(0, 1))]).toEqual([[998], [900]]);
  });

  test("the kubelet's values follow --node-memory", async () => {
    expect(adjsOf(await auditTable(psText([DB, ...JVM]), undefined, { nodeMemory: 30 * GiB }))).toEqual([900]);
  });

  test.each([
    ["Linux 5.9 and later", 1332, 0, "passed"],
    ["an older kernel", 998, 0, "passed"],
    ["a kernel that disagrees", 1200, 1, "not-judged"],
  ])("the model is checked against the oom_score of %s", async (_, score, differing, status) => {
    const result = await auditTable(scriptText([[...DB, { score }], ...JVM], { MemTotal: "1Ti" }));
    expect([result.nodes[0].oomScores, ...statusesOf(result)]).toEqual([{ compared: 3, differing }, status]);
  });

  test("predict gives no pass from a table that shows containers which the dump lacks", async () => {
    const { manifests } = clusterFiles([nodeObject("big"), db(), worker()]);
    const verdictWith = async (...more) => {
      const words = ["--manifests", manifests[0], "--usage", tableFile(psText([DB, ...workers(5, "800Mi"), ...more]))];
      return JSON.parse((await oomlab(["predict", ...words, "--json"])).stdout).predictions[0].verdict;
    };
    expect([await verdictWith(), await verdictWith(["stranger-0", "leak", "9Gi", 900])]).toEqual([
      "held",
      "inconclusive",
    ]);
  });

  test("predict ranks the table's processes and daemons", async () => {
    const { manifests } = clusterFiles([nodeObject("big"), db(), worker("4Gi")]);
    const rows = [DB, ...workers(16, "800Mi"), ["db-0", "vacuum", "5Mi", 1000], ["0::/cron", "cron", "3Mi", 0]];
    const { stdout, stderr } = await oomlab([
      "predict",
      "--manifests",
      manifests[0],
      "--usage",
      tableFile(psText(rows)),
      "--json",
    ]);
    expect(JSON.parse(stdout), stderr).toMatchObject({
      misfit: null,
      predictions: times(2, {
        victims: ["db-0/app/vacuum-118"],
        killOrder: ["db-0/app", "worker-0/app", "host:cron-119"],
      }),
    });
  });
});

describe("collect", () => {
  test("the script reads this machine, agrees with the kernel, and prints no argument or environment", async () => {
    const { script } = await collect();
    const text = execFileSync("sh", ["-s", "hunter2"], {
      input: script,
      env: { ...process.env, KEY: "hunter2" },
    }).toString();
    expect(text).not.toContain("hunter2");
    const [{ byCgroup, meminfo }] = await readProcessTables([text], "t");
    const own = [...byCgroup.values()].flat().find(({ pid }) => pid === process.pid);
    expect(own.oomScoreAdj).toBe(Number(readFileSync("/proc/self/oom_score_adj", "utf8")));
    expect(own.rss / process.memoryUsage.rss()).toBeCloseTo(1, 0);
    expect(meminfo.get("MemTotal")).toBeGreaterThan(own.rss);
    // Kubernetes would rewrite these in a container's arguments.
    expect(script).not.toMatch(/\$\$|\$\([A-Za-z_]+\)/);
  });

  describe("in a live cluster", () => {
    isolateFromRealClusters();
    const { metadata, spec } = parseAllDocuments(readFileSync(COLLECTOR_MANIFEST, "utf8"))[1].toJS().spec.template;
    const collector = (more) => ({
      metadata: { ...metadata, name: "collector", namespace: "oomlab" },
      spec: { ...spec, nodeName: "big", ...more },
      status: { phase: "Running" },
    });
    async function auditLive(pod, log) {
      const lists = {
        "/api/v1/nodes": { body: { kind: "NodeList", items: [nodeObject("big")] } },
        "/api/v1/pods": { body: { kind: "PodList", items: [db(), worker(), pod] } },
        "/api/v1/namespaces/oomlab/pods/collector/log": log,
      };
      const { kubeconfig } = await mockCluster({ intercept: ({ pathname }) => lists[pathname] ?? failure(403) });
      return (await audit({ kubeconfig })).protected.find((one) => one.container === "jobs/db-0/app").status;
    }
    const log = { body: scriptText([DB, ...JVM]) };

    test("a collector's log gives the table", async () => expect(await auditLive(collector(), log)).toBe("passed"));

    test.each([
      ["a log that is denied", collector(), failure(403)],
      ["an empty log", collector(), { body: "" }],
      ["a pod that has only the label", collector({ hostPID: false }), log],
    ])("%s gives none", async (_, pod, reply) => expect(await auditLive(pod, reply)).toBe("not-judged"));
  });
});
