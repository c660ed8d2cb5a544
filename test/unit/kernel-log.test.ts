import { expect, test } from "vitest";
import { identifyCgroup, podCgroupLevel } from "../../src/kernel/cgroup-path.ts";
import { kmsgToText } from "../../src/kernel/log/kmsg.ts";
import { parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { modelAgrees, rankTasks } from "../../src/kernel/log/rank-tasks.ts";

const HEADER = "[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name";
const row = (pid: number, name: string, rss: number, adj = 0, swap = 0) =>
  `[${String(pid).padStart(7)}]     0 ${pid}     9000 ${rss}    45056 ${swap} ${adj} ${name}`;
const summary = (pid: number, name: string) =>
  `oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg=/shop,task_memcg=/shop/cart,task=${name},pid=${pid},uid=0`;
const killed = (pid: number, name: string, adj = 0, virtualKib = 36000) =>
  `Memory cgroup out of memory: Killed process ${pid} (${name}) total-vm:${virtualKib}kB, anon-rss:700kB, file-rss:20kB, shmem-rss:4kB, UID:0 pgtables:44kB oom_score_adj:${adj}`;
const reaped = (pid: number, name: string) => `oom_reaper: reaped process ${pid} (${name}), now anon-rss:0kB`;
const INVOKED = "cart invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0";
const LIMIT = "memory: usage 40000kB, limit 40000kB, failcnt 3";
const GROUP = "Tasks in /shop/cart are going to be killed due to memory.oom.group set";
const START = [INVOKED, LIMIT, HEADER, row(40, "sh", 100), row(41, "cart", 8000)];
const REPORT = [...START, summary(41, "cart"), killed(41, "cart")];
const OLD_REPORT = [
  "make invoked oom-killer: gfp_mask=0x201da, order=0, oom_score_adj=0",
  "make cpuset=/ mems_allowed=0",
  "CPU: 1 PID: 70 Comm: make Not tainted 4.4.0-21-generic #37",
  "Node 0 hugepages_total=0 hugepages_free=0",
  "Free swap  = 0kB",
  "Total swap = 4000kB",
  "52000 pages RAM",
  "2000 pages reserved",
  "[ pid ]   uid  tgid total_vm      rss nr_ptes nr_pmds swapents oom_score_adj name",
  "[   70]     0    70    50000    40000      80       3      900             0 make",
  "[   71]     0    71     2000     1000       8       3      100             0 cc1",
  "Out of memory: Kill process 70 (make) score 803 or sacrifice child",
  "Killed process 71 (cc1), UID 0, total-vm:8000kB, anon-rss:3000kB, file-rss:1000kB",
];

const parse = (...lines: string[]) => parseKernelLog(lines.join("\n"));
const at = (seconds: number, ...lines: string[]) => lines.map((line) => `[${seconds.toFixed(6)}] ${line}`);
const pidsOf = (...lines: string[]) => parse(...lines).map(({ killedPids }) => killedPids);

test("a cgroup's report gives its limit as an assumed total, and nothing about the machine", () => {
  const [event] = parse(...REPORT);
  expect(event).toMatchObject({ constraint: "memcg", limitCgroup: "/shop", totalPages: 10000, totalIsAssumed: true });
  expect(event).toMatchObject({ ramPages: null, swapBytes: null, kernelVersion: null, hasBadnessFloor: null });
  expect(event.victim.residentBytes).toBe(724 * 1024);
  expect(rankTasks(event)?.map(({ badness }) => badness)).toEqual([8011, 111]);
  expect(modelAgrees(event)).toBe(true);
});

test("an old kernel counts page tables in pages, and may sacrifice a child", () => {
  const [event] = parse(...OLD_REPORT);
  expect(event).toMatchObject({ constraint: "global", ramPages: 50000, totalPages: 51000, swapInUse: true });
  expect(event).toMatchObject({ chosenPid: 70, printedScore: 803, killedPids: [71], hasBadnessFloor: true });
  expect(rankTasks(event)?.[0].badness).toBe(40983);
  expect(modelAgrees(event)).toBe(false);
});

test("a total stays unknown where swap was cut out or a cpuset lacks a node", () => {
  expect(parse(...OLD_REPORT.filter((line) => !line.includes("swap ")))[0].totalPages).toBeNull();
  const [bound] = parse(...OLD_REPORT.toSpliced(3, 0, "Node 1 hugepages_total=0"));
  expect(bound).toMatchObject({ constraint: null, totalPages: null });
});

test("a tie goes to the later row, and init and rows at -1000 are no candidates", () => {
  const rows = [row(1, "init", 9000), row(39, "agent", 90000, -1000), row(40, "a", 50), row(41, "b", 50)];
  const [event] = parse(LIMIT, HEADER, ...rows, killed(41, "b"));
  expect(rankTasks(event)?.map(({ item }) => item.pid)).toEqual([41, 40]);
});

test("the page size comes from the victim's two sizes, or is marked as assumed", () => {
  expect(parse(...START, killed(41, "cart", 0, 9000 * 64))[0]).toMatchObject({ pageSize: 65536, totalPages: 625 });
  expect(parse(...START, summary(41, "cart"))[0]).toMatchObject({ pageSize: 4096, pageSizeIsAssumed: true });
});

test("forced kills and kills of the allocating task are marked", () => {
  expect(parse(...REPORT.with(0, INVOKED.replace("order=0", "order=-1")))[0].isForced).toBe(true);
  const line = killed(41, "cart").replace(/^.*?:/, "Out of memory (oom_kill_allocating_task):");
  expect(parse(line)[0].killsAllocatingTask).toBe(true);
});

test.each(["7 of 9", "a) (b", "x kernel: y", "1 pages RAM", ",pid=1,uid=0", "a#0129 pages RAM", "...", "{a: [b]}"])(
  "a process may be named %s",
  (name) => {
    const events = parse(...at(5, INVOKED, LIMIT, HEADER, row(41, name, 8000), summary(41, name), killed(41, name)));
    expect(events).toMatchObject([{ victim: { pid: 41, name }, tasks: [{ name }], tableIsComplete: true }]);
  },
);

test.each([
  ["a mark", REPORT.toSpliced(4, 0, "[...]")],
  ["half a row", REPORT.with(3, "[     40]     0 40     90")],
  ["no header", REPORT.toSpliced(2, 1)],
  ["no row for the victim", REPORT.toSpliced(4, 1)],
])("a table with %s confirms nothing", (_, lines) => {
  const [event] = parse(...lines);
  expect([event.tableIsComplete, modelAgrees(event)]).toEqual([false, null]);
});

test("a lone kill says that a cgroup's limit was hit, and no more", () => {
  const [event] = parse(killed(41, "cart"));
  expect(event).toMatchObject({ isAtCgroupLimit: true, constraint: "memcg", pageSize: null, totalPages: null });
  expect(rankTasks(event)).toBeNull();
});

test("with no kill line, the summary or the reaper names the victim", () => {
  expect(parse(...START, summary(41, "cart"))[0].victim.line).toBe(summary(41, "cart"));
  expect(parse(...START, reaped(41, "cart"))[0].victim.line).toBe(reaped(41, "cart"));
  expect(pidsOf(...START, reaped(40, "sh"), summary(41, "cart"), killed(41, "cart"))).toEqual([[41]]);
  expect(pidsOf(reaped(41, "cart"))).toEqual([]);
});

test("a kill does not take another's report", () => {
  expect(parse(...START, summary(41, "cart"), killed(90, "db")).map(({ tasks }) => tasks.length)).toEqual([2, 0]);
  expect(parse(...at(5, ...START), ...at(5000, killed(41, "cart")))[0].tasks).toEqual([]);
});

test("a rate-limited kill after a group kill is its own event", () => {
  const group = at(5, ...REPORT, GROUP, killed(40, "sh"), killed(41, "cart"));
  expect(pidsOf(...group)).toEqual([[41, 40]]);
  expect(pidsOf(...group, ...at(5.01, killed(42, "cart")))).toEqual([[41, 40, 42]]);
  expect(pidsOf(...group, ...at(7, killed(90, "db")))).toEqual([[41, 40], [90]]);
  expect(pidsOf(...group, ...at(5.01, killed(90, "db", 900)))).toEqual([[41, 40], [90]]);
  expect(pidsOf(...group, ...at(5.01, killed(90, "db"), GROUP, killed(91, "db")))).toEqual([
    [41, 40],
    [90, 91],
  ]);
});

test("hosts that share a syslog are kept apart", () => {
  const from = (host: string, line = "") => `Mar  4 09:00:00 ${host} kernel: ${line}`;
  const events = parse(
    ...OLD_REPORT.flatMap((line, i) => [from("192.168.100.1", line), from("192.168.100.2", REPORT[i])]),
  );
  expect(events.map(({ totalPages, tableIsComplete }) => [totalPages, tableIsComplete])).toEqual([
    [51000, true],
    [10000, true],
  ]);
});

test.each([
  "Mar  4 09:00:00 a app[7]: ",
  "Mar  4 09:00:00 a app[7]: kernel: ",
  "Mar  4 09:00:00 a app: kernel: ",
  "12,5,100,-;",
  "user  :warn  : [ 5.000000] ",
])("a kill after %s is not the kernel's", (prefix) => expect(parse(prefix + killed(41, "cart"))).toEqual([]));

const UID = "0a1b2c3d-1111-2222-3333-444455556666";
const SLICE_UID = UID.replaceAll("-", "_");
const [ID, NODE_ID, HASH] = ["c".repeat(64), "d".repeat(64), "e".repeat(32)];
const KIND = `/docker/${NODE_ID}/kubelet.slice/kubelet-kubepods.slice`;

test.each([
  [`/kubepods/burstable/pod${UID}/${ID}`, "container", UID, ID, "Burstable"],
  [`/kubepods/pod${HASH}/crio-${ID}`, "container", HASH, ID, "Guaranteed"],
  [`/kubepods.slice/kubepods-pod${SLICE_UID}.slice/docker-${ID}.scope`, "container", UID, ID, "Guaranteed"],
  [`/kubepods.slice/kubepods-pod${SLICE_UID}.slice/crio-conmon-${ID}.scope`, "pod", UID, null, "Guaranteed"],
  [`/system.slice/kubepods-besteffort-pod${SLICE_UID}.slice:cri-containerd:${ID}`, "container", UID, ID, "BestEffort"],
  [`${KIND}/kubelet-kubepods-pod${SLICE_UID}.slice/cri-containerd-${ID}.scope`, "container", UID, ID, "Guaranteed"],
  [KIND, "pods", null, null, null],
  [`/kubepods/pod${UID}/${NODE_ID}/kubelet/kubepods`, "pods", null, null, null],
  ["/kubepods.slice/kubepods-burstable.slice", "pods", null, null, "Burstable"],
  [`/system.slice/docker-${ID}.scope`, undefined, null, ID, null],
])("the cgroup %s", (path, level, podUid, containerId, qos) => {
  expect([podCgroupLevel(path), identifyCgroup(path)]).toEqual([level, { podUid, containerId, qos }]);
});

test("records that a program wrote to /dev/kmsg are dropped", () => {
  expect(kmsgToText(["3,7,1500000,-;first\\x0asecond", "11,8,1600000,-;forged"])).toBe(
    "[    1.500000] first\nsecond\n",
  );
});

test("an old kernel's line about the limit gives both cgroups", () => {
  const [event] = parse("Task in /shop/cart killed as a result of limit of /shop", "Killed process 41 (cart)");
  expect(event).toMatchObject({ constraint: "memcg", limitCgroup: "/shop", victimCgroup: "/shop/cart" });
});
