import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { explain } from "../../src/index.ts";
import { GiB, KiB, MiB } from "../../src/util/quantity.ts";
import { oomlab, temporaryFile } from "../support/cli.ts";
import { kernelReport } from "../support/kernel-report.ts";
import { recordedTrial } from "../support/recorded.ts";
import { container, pod } from "../support/workloads.ts";

const explainText = (text, options) => explain(temporaryFile("paste", text), options);
const killsIn = async (text) => (await explainText(text)).kubernetes;

const DESCRIBED = `Name:         api-0
Namespace:    shop
Node:         worker-3/10.0.0.3
Containers:
  proxy:
    Image:          proxy
    State:          Running
    Limits:
      memory:  64Mi
    Environment:  <none>
  server:
    Container ID:   containerd://abc
    State:          Waiting
      Reason:       CrashLoopBackOff
    Last State:     Terminated
      Reason:       OOMKilled
      Exit Code:    137
      Finished:     Tue, 02 Jun 2026 10:00:00 +0000
    Restart Count:  4
    Requests:
      memory:     2Gi
    Environment:
      memory:  3Gi
Volumes:
  settings:
    Name:      settings
QoS Class:     Burstable
`;
const KILLED = {
  killer: "kernel",
  namespace: "shop",
  pod: "api-0",
  container: "server",
  node: "worker-3",
  qos: "Burstable",
};
const LOW = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 512Ki. ";

describe("an OOMKilled container", () => {
  test.each([
    ["as printed", DESCRIBED],
    ["with no indentation", DESCRIBED.replace(/^ +/gm, "")],
    ["quoted, with CRLF", DESCRIBED.replace(/^/gm, "> ").replaceAll("\n", "\r\n")],
    ["with no-break spaces", DESCRIBED.replaceAll(" ", "\u00a0")],
    ["in UTF-16", Buffer.from(`\ufeff${DESCRIBED}`, "utf16le")],
  ])("is found in kubectl describe %s", async (_, text) => {
    expect(await killsIn(text)).toMatchObject([
      {
        ...KILLED,
        restarts: 4,
        requestBytes: 2 * GiB,
        hasNoLimit: true,
        command: expect.stringContaining("worker-3 journalctl -k"),
      },
    ]);
  });

  test("belongs to its own pod, of several", async () => {
    const kills = await killsIn(`${DESCRIBED}\n\n${DESCRIBED.replace("api-0", "api-1")}`);
    expect(kills.map(({ pod: name }) => name)).toEqual(["api-0", "api-1"]);
  });

  test.each([JSON.stringify, stringify])("is found in a List of Pods (%#)", async (write) => {
    const ended = (reason) => ({ lastState: { terminated: { reason } }, restartCount: 1 });
    const object = {
      ...pod("api-0", [container("proxy"), container("server", "2Gi", "3Gi")], { nodeName: "worker-3" }),
      metadata: { name: "api-0", namespace: "shop" },
      status: {
        qosClass: "Burstable",
        containerStatuses: [
          { name: "proxy", ...ended("Error") },
          { name: "server", ...ended("OOMKilled") },
        ],
      },
    };
    expect(await killsIn(write({ kind: "List", items: [object] }))).toMatchObject([
      { ...KILLED, limitBytes: 3 * GiB, cannotTell: expect.stringMatching(/limit\D+3Gi.*node/) },
    ]);
  });

  test.each(["shop  api-0  0/1  OOMKilled  3  5m", '   "reason": "OOMKilled",\n  }\n }'])(
    "is never denied in %j",
    async (text) => {
      const { code, stdout } = await oomlab(["explain", "-"], { input: text });
      expect([code, stdout]).toEqual([0, expect.stringContaining("the kernel's OOM killer killed")]);
    },
  );

  test("gives no pasted name to a shell", async () => {
    const [kill] = await killsIn(
      JSON.stringify({
        kind: "Pod",
        spec: { nodeName: "a;reboot" },
        status: { containerStatuses: [{ state: { terminated: { reason: "OOMKilled" } } }] },
      }),
    );
    expect(kill.command).toMatch(/^ssh NODE /);
  });
});

describe("an eviction", () => {
  test.each([
    "Container a was using 2048Mi, request is 1Gi, has larger consumption of memory. Container b was using 5120Ki, request is 0, has larger consumption of memory.",
    "Container a was using 2048Mi, which exceeds its request of 1Gi. Container b was using 5120Ki, which exceeds its request of 0.",
  ])("gives its figures once, from a status and its Event (%#)", async (usage) => {
    const text = `Name: job\nNamespace: ci\nReason: Evicted\nMessage: ${LOW}${usage}\nEvents:\n  Warning  Evicted  1m  kubelet  ${LOW}${usage}\n`;
    const containers = [
      { name: "a", usageBytes: 2 * GiB, requestBytes: GiB },
      { name: "b", usageBytes: 5 * MiB, requestBytes: 0 },
    ];
    expect(await killsIn(text)).toMatchObject([
      { killer: "kubelet", pod: "job", availableBytes: 512 * KiB, containers },
    ]);
  });

  test("for disk space is not put down to memory", async () => {
    expect(
      await killsIn("ci  2m  Warning  Evicted  pod/job  The node was low on resource: ephemeral-storage."),
    ).toMatchObject([{ namespace: "ci", pod: "job", resource: "ephemeral-storage", command: null }]);
  });
});

test("SystemOOM gives its node, and in the newer wording its process", async () => {
  const event = (name, message) => ({ kind: "Event", involvedObject: { kind: "Node", name }, message });
  const items = [
    event("old", "System OOM encountered"),
    event("new", "System OOM encountered, victim process: java, pid: 77"),
  ];
  expect(await killsIn(stringify({ kind: "List", items }))).toMatchObject([
    { node: "old" },
    { node: "new", process: { name: "java", pid: 77 } },
  ]);
});

describe("a report", async () => {
  const { kernelLog } = (await recordedTrial("legacy")).evidence;
  const summaryOf = async (text) =>
    (await explainText(text)).events.map(({ victim, totalPages, tasks }) => [
      victim.pid,
      victim.podUid,
      totalPages,
      tasks.length,
    ]);
  const eachLine = (wrap) => kernelLog.trimEnd().split("\n").map(wrap).join("\n");

  test.each([
    ["a hypervisor's prefix", eachLine((line) => `2026-01-01T00:00:00Z| vcpu-0| I125: Guest: ${line}`)],
    ["a console relay's tag", eachLine((line) => `Jan  1 00:00:00 host qemu[41]: ${line}`)],
    ["a log shipper's JSON", eachLine((line) => JSON.stringify({ stream: "node", log: line }))],
    ["one JSON string", JSON.stringify({ output: kernelLog })],
    [
      "its oom-kill line wrapped anywhere",
      kernelLog.replace(/oom-kill:.*/, (line) => line.replace(/.{50}(?=.)/g, "$&\n")),
    ],
    [
      "its kill repeated as an Event",
      `${kernelLog}Warning OOMKilling 1m kernel-monitor ${/Out of memory: .*/.exec(kernelLog)[0]}\n`,
    ],
  ])("reads the same with %s", async (_, text) => {
    const clean = await summaryOf(kernelLog);
    expect([clean.length, await summaryOf(text)]).toEqual([1, clean]);
  });
});

test("--usage tells which of two containers with one oom_score_adj held the memory", async () => {
  const uid = "11111111-2222-3333-4444-555555555555";
  const log = kernelReport({
    totalGib: 1024,
    rows: [
      ["calm", 200, 999],
      ["worker-1", 150, 999],
      ["worker-2", 150, 999],
      ["worker-3", 150, 999],
    ],
  }).replace(/task_memcg=[^,]*/, `task_memcg=/kubepods/burstable/pod${uid}/${"a".repeat(64)}`);
  const pods = [
    { ...pod("calm", [container("app", "500Mi")]), metadata: { name: "calm", uid } },
    pod("busy", [container("app", "300Mi")]),
  ];
  const manifests = [temporaryFile("pods.json", JSON.stringify(pods.map((one) => ({ kind: "Pod", ...one }))))];
  const answerWith = async (...usage) => (await explainText(log, { manifests, usage })).events[0].inversion.answer;
  expect(await answerWith()).toBe(null);
  expect(await answerWith("calm/app=200Mi", "busy/app=450Mi")).toBe(true);
  expect(await answerWith("calm/app=600Mi", "busy/app=50Mi")).toBe(false);
});
