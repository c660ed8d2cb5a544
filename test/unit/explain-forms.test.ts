import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { explain } from "../../src/index.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { CONTAINER_ID as ID, kernelReport } from "../support/kernel-report.ts";

const read = (text) => explain(temporaryFile("paste", text));
const journal = (program, message) => `Jun  2 10:00:00 n1 ${program}[7]: ${message}`;
const csv = (...cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",");
/** Ways to save the messages of one program. */
const LOGS = {
  journalctl: (lines) => lines.map((line) => journal("daemon", line)).join("\n"),
  "journalctl -o cat": (lines) => lines.join("\n"),
  "journalctl -o json": (lines) =>
    lines.map((MESSAGE) => JSON.stringify({ _TRANSPORT: "stdout", _HOSTNAME: "n1", MESSAGE })).join("\n"),
  "a JSON array": (lines) => JSON.stringify(lines.map((log) => ({ log }))),
  "indented JSON": (lines) =>
    JSON.stringify(
      lines.map((textPayload) => ({ textPayload })),
      null,
      2,
    ),
  "one JSON string": (lines) => JSON.stringify({ output: lines.join("\r\n") }),
  CSV: (lines) => ["time,message", ...lines.map((line) => csv("2026-06-02T10:00:00Z", line))].join("\r\n"),
};
const described = ({ top = "", inContainer = "", events = "" }) => `Name:         web-0
Namespace:    store
Node:         n1/10.1.1.1
${top}Containers:
  main:
    Image:          oom-demo
${inContainer}    State:          Running
    Limits:
      memory:  6Mi
QoS Class:    Burstable
Events:
${events}`;
const podObject = (status, rest = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "web-0", namespace: "store" },
  spec: { containers: [{ name: "main", resources: { limits: { memory: "6Mi" } } }] },
  status: { containerStatuses: [{ name: "main", state: { running: {} } }], ...status },
  ...rest,
});
const eventObject = (kind, name, message) => ({
  apiVersion: "v1",
  kind: "Event",
  involvedObject: { kind, name, namespace: kind === "Pod" ? "store" : undefined },
  message,
});
const KILL = "Memory cgroup out of memory: Killed process 77 (java) total-vm:900kB, anon-rss:700kB, file-rss:0kB";
const RUNC = "OCI runtime create failed: container init was OOM-killed (memory limit too low?)";

describe.each(Object.entries(LOGS))("in %s", (_, save) => {
  test.each([
    [`level=info msg="TaskOOM event container_id:\\"${ID}\\""`, { killer: "kernel", containerId: ID }],
    [`level=info msg="TaskOOM event &TaskOOM{ContainerID:${ID},XXX_unrecognized:[],}"`, { containerId: ID }],
    [`conmon ${ID.slice(0, 20)} <ninfo>: OOM received`, { containerId: ID.slice(0, 20) }],
    [`crio-${ID}.scope: A process of this unit has been killed by the OOM killer.`, { containerId: ID }],
    ["db.service: The kernel OOM killer killed some processes in this unit.", { killer: "kernel", unit: "db.service" }],
    ["db.service: Failed with result 'oom-kill'.", { killer: "unknown", unit: "db.service" }],
    ["db.service: systemd-oomd killed 3 process(es) in this unit.", { killer: "systemd-oomd" }],
    [
      `E0602 10:00:00.1 7 w.go:1] "Error syncing pod" err="${RUNC}" pod="store/web-0"`,
      { pod: "web-0", isCertain: true },
    ],
    ["OCI runtime exec failed: signal: killed (possibly OOM-killed)", { reason: "ExecOOMKilled", isCertain: false }],
  ])("%s is one kill", async (line, kill) => {
    expect((await read(save([line, line]))).kubernetes).toMatchObject([kill]);
  });

  const klog = (message) => `I0602 10:00:00.100000 7 eviction_manager.go:1] ${message}`;
  const round = {
    structured: (resource, first) =>
      [
        `"Eviction manager: attempting to reclaim" resourceName="${resource}"`,
        `"Eviction manager: must evict pod(s) to reclaim" resourceName="${resource}"`,
        `"Eviction manager: pods ranked for eviction" pods=["ci/${first}","ci/a","ci/b"]`,
        `"Eviction manager: pod is evicted successfully" pod="ci/${first}"`,
      ].map(klog),
    printf: (resource, first) =>
      [
        `eviction manager: must evict pod(s) to reclaim ${resource}`,
        `eviction manager: pods ranked for eviction: ${first}_ci(1-2), a_ci(3-4), b_ci(5-6)`,
        `eviction manager: pod ${first}_ci(1-2) is evicted successfully`,
        `eviction manager: pods ${first}_ci(1-2) evicted, waiting for pod to be cleaned up`,
      ].map(klog),
    JSON: (resourceName, first) => {
      const pods = [first, "a", "b"].map((name) => ({ name, namespace: "ci" }));
      return [
        { msg: "Eviction manager: must evict pod(s) to reclaim", resourceName },
        { msg: "Eviction manager: pods ranked for eviction", pods },
        { msg: "Eviction manager: pod is evicted successfully", pod: pods[0] },
      ].map((entry) => JSON.stringify({ ts: 1780394400000.1, ...entry }));
    },
  };
  test.each(Object.entries(round))("each eviction in %s klog has its own round, in either order", async (_, of) => {
    const lines = [
      ...of("memory", "x"),
      ...of("ephemeral-storage", "y"),
      ...of("", "z").filter((line) => /success/.test(line)),
    ];
    for (const ordered of [lines, lines.toReversed()]) {
      const { kubernetes, pressure } = await read(save(ordered));
      expect([kubernetes.map(({ pod, resource, ranking }) => [pod, resource, ranking]).sort(), pressure]).toEqual([
        [
          ["x", "memory", ["ci/x", "ci/a", "ci/b"]],
          ["y", "ephemeral-storage", ["ci/y", "ci/a", "ci/b"]],
          ["z", undefined, undefined],
        ],
        [],
      ]);
    }
  });

  test("a kernel's report is whole", async () => {
    const report = kernelReport({
      rows: [
        ["app", 9000, 900],
        ["a<b", 7000, 0],
      ],
    }).replace(/^\[.*?\] /gm, "");
    const lines = report.trim().split("\n");
    const [event, ...others] = (
      await read(save(lines).replaceAll("stdout", "kernel").replaceAll("daemon[7]", "kernel"))
    ).events;
    expect([event.tasks.map(({ name }) => name), event.modelAgrees, event.memoryUse.anonymousBytes, others]).toEqual([
      ["app", "a<b"],
      true,
      16000 * MiB,
      [],
    ]);
  });
});

test("a report at the end of a very long line of JSON is read", async () => {
  const output = "[    1.000000] booting\n".repeat(20_000) + kernelReport({ rows: Array(3000).fill(["app", 5, 900]) });
  const { events } = await read(JSON.stringify({ kind: "compute#serialPortOutput", output }));
  expect(events.map(({ tasks }) => tasks.length)).toEqual([3000]);
});

describe.each([
  [RUNC, "kubernetes", { reason: "InitOOMKilled" }],
  ["container create failed: OOM: the memory limit could be too low", "kubernetes", { reason: "InitOOMKilled" }],
  [
    'Usage of EmptyDir volume "tmp" exceeds the limit "2Gi". ',
    "kubernetes",
    { storageLimit: { name: "tmp", bytes: 2 * GiB } },
  ],
  [
    'Container main exceeded its local ephemeral storage limit "1500Mi". ',
    "kubernetes",
    { storageLimit: { of: "container", bytes: 1500 * MiB } },
  ],
  [
    "Pod ephemeral local storage usage exceeds the total limit of containers 1.5Gi. ",
    "kubernetes",
    { storageLimit: { of: "pod", bytes: 1.5 * GiB } },
  ],
  [
    "Pod The node had condition: [DiskPressure MemoryPressure]. ",
    "pressure",
    { reason: "Rejected", conditions: ["DiskPressure", "MemoryPressure"] },
  ],
])("%s", (message, list, facts) => {
  test.each([
    [
      "a described status",
      described({ top: `Labels:  a=b\nReason:  Evicted\nMessage:  ${message}\n` }).replace(
        /OOM/.test(message) ? "Evicted" : "\0",
        "Failed",
      ),
    ],
    ["a described Event", described({ events: `  Warning  Failed  1m  kubelet  ${message}\n` })],
    ["a table of Events", `store  1m  Warning  Failed  pod/web-0  ${message}`],
    ["a Pod", stringify(podObject({ message }))],
    ["an Event", JSON.stringify(eventObject("Pod", "web-0", message))],
  ])("is read once from %s", async (_, text) => {
    expect(await read(text)).toMatchObject({
      kubernetes: [],
      pressure: [],
      [list]: [{ namespace: "store", pod: "web-0", ...facts }],
    });
  });
});

test("a kill at a container's start has that container's limit", async () => {
  const state = { lastState: { terminated: { reason: "StartError", exitCode: 128, message: RUNC } } };
  const inContainer = `    Last State:  Terminated\n      Message:  ${RUNC}\n`;
  for (const text of [
    stringify(podObject({ containerStatuses: [{ name: "main", ...state }] })),
    described({ inContainer, events: `  Warning  Failed  1m  kubelet  Error: ${RUNC}\n` }),
  ])
    expect((await read(text)).kubernetes).toMatchObject([{ container: "main", limitBytes: 6 * MiB }]);
});

test("a ranking is kept where the log ends before the eviction", async () => {
  const lines = ["must evict pod(s) to reclaim memory", "pods ranked for eviction: a_ci(1), b_ci(2)"];
  expect(await read(LOGS.journalctl(lines.map((line) => `eviction manager: ${line}`)))).toMatchObject({
    kubernetes: [],
    pressure: [{ node: "n1", resource: "memory", ranking: ["ci/a", "ci/b"] }],
  });
});

test("a node's pressure is no kill", async () => {
  const text = `Name: n1\nRoles: <none>\nConditions:\n  MemoryPressure  True  Tue\n  DiskPressure  False  Tue\nEvents:
  Normal   NodeHasInsufficientMemory  1m  kubelet  Node n1 status is now: NodeHasInsufficientMemory
  Normal   NodeHasNoDiskPressure  1m  kubelet  Node n1 status is now: NodeHasNoDiskPressure
  Warning  EvictionThresholdMet  1m  kubelet  Attempting to reclaim memory`;
  expect(await read(text)).toMatchObject({
    conclusion: "cannot-tell",
    kubernetes: [],
    pressure: [
      { node: "n1", conditions: ["MemoryPressure"] },
      { node: "n1", reason: "EvictionThresholdMet", resource: "memory" },
    ],
  });
});

describe("one kill is told once", () => {
  const chosen = "Memory cgroup out of memory: Kill process 70 (sh) score 1900 or sacrifice child";
  const killed = "Killed process 77 (java) total-vm:900kB, anon-rss:700kB, file-rss:0kB";
  const systemOom = "Warning  SystemOOM  1m  kubelet  System OOM encountered, victim process: java, pid: 77";
  test.each([
    `  Warning  OOMKilling  1m  kernel-monitor  ${chosen}\n${killed}\n${systemOom}`,
    `1m  Warning  OOMKilling  node/n1  ${chosen} ${killed}`,
    stringify(eventObject("Node", "n1", `${chosen}\n${killed}`)),
    JSON.stringify(eventObject("Node", "n1", `${chosen}\n${killed}`), null, 2),
  ])("from an Event's two lines (%#)", async (text) => {
    expect(await read(text)).toMatchObject({
      events: [{ victim: { pid: 77 }, isAtCgroupLimit: true }],
      kubernetes: [],
    });
  });

  test("by the runtime, systemd and the kernel", async () => {
    const lines = [
      journal("containerd", `msg="TaskOOM event container_id:\\"${ID}\\""`),
      ...[`cri-containerd-${ID}.scope`, "kubepods.slice"].map((unit) =>
        journal("systemd", `${unit}: A process of this unit has been killed by the OOM killer.`),
      ),
      journal("systemd", `cri-containerd-${ID}.scope: Failed with result 'oom-kill'.`),
    ].join("\n");
    expect((await read(lines)).kubernetes).toMatchObject([{ killer: "kernel", containerId: ID }]);
    const report = kernelReport({ rows: [["app", 9000, 900]] });
    expect(await read(report + lines)).toMatchObject({ events: [{}], kubernetes: [] });
  });
});

describe.each([
  KILL,
  RUNC,
  "reason: OOMKilled",
  "System OOM encountered, victim process: SECRET, pid: 5",
  "The node was low on resource: SECRET.",
])("%s is no evidence", (words) => {
  const withEnv = podObject(
    {},
    { spec: { containers: [{ name: "main", args: [words], env: [{ name: "A", value: words }] }] } },
  );
  const configMap = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "a" },
    data: { message: `a\n${words}\n` },
  };
  const environment = described({
    inContainer: `    Environment:\n      Message:  ${words}\n      B:  one\n          ${words}\n`,
  });
  test.each([
    ["a described env value", environment],
    ["an env value that lost its indentation", environment.replace(/^ +/gm, "")],
    ["a described argument", described({ inContainer: `    Args:\n      ${words}\n` })],
    ["a described annotation", described({ top: `Annotations:  a: b\n              message: ${words}\n` })],
    ["a Pod's spec", JSON.stringify(withEnv)],
    ["JSON that is cut", JSON.stringify(withEnv).slice(0, -9)],
    ["YAML that is damaged", `${stringify(withEnv)}\n}{`],
    ["a ConfigMap", stringify(configMap)],
    ["a ConfigMap in JSON", JSON.stringify(configMap, null, 2)],
    ["a described ConfigMap", `Name: a\n\nData\n====\nnotes:\n----\n${words}\n\nEvents:  <none>`],
    ["a comment", `replicas: 1\n# ${words}`],
    ["a rule", `groups:\n- rules:\n  - expr: |\n      ${words}`],
    ["a query", `{unit="kubelet"} |= "${words}"`],
    ["a logged command", journal("sudo", `me : COMMAND=/bin/grep ${words}`)],
    [
      "a logged spec",
      journal(
        "kubelet",
        `container &Container{Env:[]EnvVar{EnvVar{Value:${words},},},} start failed in pod a_b(1): ErrImagePull`,
      ),
    ],
  ])("in %s", async (_, text) => {
    const result = await read(text);
    expect(result).toMatchObject({ events: [], kubernetes: [], pressure: [] });
    expect(JSON.stringify(result)).not.toContain("SECRET");
  });
});

test.each([
  ["no-kill", "[    1.000000] eth0: link up"],
  ["no-kill", `Jun  2 10:00:00 n1 kernel: eth0: link up\n${journal("systemd", "Started systemd-oomd.service")}`],
  ["no-kill", described({})],
  ["no-kill", stringify(podObject({}))],
  ["cannot-tell", described({ inContainer: "      Exit Code:  137\n" })],
  ["cannot-tell", described({ events: "  Warning  Died  1m  agent  the sandbox ran out of memory\n" })],
  ["cannot-tell", JSON.stringify(podObject({ containerStatuses: [{ lastState: { terminated: { exitCode: 137 } } }] }))],
  ["cannot-tell", "[    1.000000] app invoked oom-killer: order=0"],
  ["cannot-tell", "[    1.000000] a future kernel's OOM words"],
  ["cannot-tell", journal("kubelet", "all is well")],
  ["cannot-tell", "NAME  READY  STATUS  RESTARTS\nweb-0  0/1  CrashLoopBackOff  9"],
  ["cannot-tell", stringify(eventObject("Pod", "web-0", "Back-off restarting"))],
  ["not-recognised", "my pod died"],
  ["not-recognised", "Name: web-0\nNamespace: store"],
  ["not-recognised", 'Look for "container init was OOM-killed" in the Events.'],
  ["not-recognised", "route:\n  receiver: me\n  when:\n    reason: OOMKilled"],
  ["not-recognised", "the worker died (possibly OOM-killed)"],
  ["possible-kill", "OCI runtime exec failed: signal: killed (possibly OOM-killed)"],
  ["kill", "    terminated:\n      exitCode: 137\n      reason: OOMKilled"],
  ["kill", "terminated:\n  message: 'OCI runtime create failed: container init\n    was OOM-killed'\n"],
  ["kill", '{"terminated":{"exitCode":137,"reason":"OOMKilled"}}'],
  ["kill", '"State": {\n  "OOMKilled": true,'],
])("the conclusion is %s for %j", async (conclusion, text) => {
  expect((await read(text)).conclusion).toBe(conclusion);
});

test("a possible kill is called possible in the terminal, where a unit's name stays text", async () => {
  const input = [
    "OCI runtime exec failed: signal: killed (possibly OOM-killed)",
    journal("systemd", "a\u202eb.service: Failed with result 'oom-kill'."),
  ].join("\n");
  const { stdout } = await oomlab(["explain", "-"], { input });
  expect(stdout).toMatch(/^Possibly ExecOOMKilled/);
  expect(stdout).not.toContain("\u202e");
});
