import { readdirSync, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MOST_REPORT_LINES } from "../../src/kernel/log/line-filter.ts";
import type { OomEvent } from "../../src/kernel/log/oom-event.ts";
import { MOST_EVENTS, parseKernelLog } from "../../src/kernel/log/parse-log.ts";
import { modelAgrees, rankTasks } from "../../src/kernel/log/rank-tasks.ts";
import { readKernelLog } from "../../src/kernel/log/read-log.ts";
import { decodeText } from "../../src/util/decode.ts";
import { InputError } from "../../src/util/errors.ts";

const FIXTURES = new URL("../fixtures/run-format-1/", import.meta.url);
const RECORDED = readdirSync(FIXTURES, { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith("kernel.log") && path.includes("orchestrator-executor"))
  .map((path) => readFileSync(new URL(path, FIXTURES), "utf8"));
const KILL = "Out of memory: Killed process 41 (cart) total-vm:900kB, anon-rss:700kB, file-rss:0kB";

function read(content: string | Buffer, chunkBytes = 1000) {
  const bytes = Buffer.from(content);
  const starts = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) => index * chunkBytes);
  return readKernelLog(decodeText(Readable.from(starts.map((start) => bytes.subarray(start, start + chunkBytes)))));
}
const placeless = (events: OomEvent[]) =>
  events.map((event) => ({ ...event, timestamp: 0, firstLine: 0, lastLine: 0 }));
const messagesOf = (log: string) => log.split("\n").map((line) => line.replace(/^\[ *\d+\.\d+\] /, ""));

test("each recorded report is one complete event that the model agrees with", () => {
  expect(RECORDED.length).toBeGreaterThan(1);
  for (const log of RECORDED) {
    const [event, ...others] = parseKernelLog(log);
    expect(others).toEqual([]);
    expect(event).toMatchObject({ constraint: "global", pageSize: 4096, totalPages: 2 ** 28, hasBadnessFloor: false });
    expect(event).toMatchObject({ tableIsComplete: true, tableHasAllColumns: true, swapBytes: 0, swapInUse: false });
    expect(event.killedPids).toEqual([...new Set(log.match(/(?<=Killed process )\d+/g))].map(Number));
    expect(modelAgrees(event)).toBe(true);
  }
});

test.each<[string, string | null, (message: string) => string]>([
  ["no prefix", null, (m) => m],
  ["a caller id", "5.000000", (m) => `[    5.000000][  T123] ${m}`],
  ["dmesg -T", "水  3月  4 09:00:00 2026", (m) => `[水  3月  4 09:00:00 2026] ${m}`],
  ["dmesg -x", "5.000000", (m) => `kern  :warn  : [    5.000000] ${m}`],
  ["dmesg -r", "5.000000", (m) => `<4>[    5.000000] ${m}`],
  ["journalctl", "Mär 04 09:00:00", (m) => `Mär 04 09:00:00 n1 kernel: ${m}\nMär 04 09:00:00 n1 cron[3]: Loading...`],
  ["short-iso", "2026-03-04T09:00:00+0100", (m) => `2026-03-04T09:00:00+0100 n1 kernel: ${m}`],
  ["short-full", "Wed 2026-03-04 09:00:00 UTC", (m) => `Wed 2026-03-04 09:00:00 UTC n1 kernel: ${m}`],
  ["short-monotonic", "5.000000", (m) => `[    5.000000] n1 kernel: ${m}`],
  ["JSON", "17", (m) => JSON.stringify({ _TRANSPORT: "kernel", __REALTIME_TIMESTAMP: "17", MESSAGE: m })],
  ["JSON bytes", null, (m) => JSON.stringify({ _TRANSPORT: "kernel", MESSAGE: [...Buffer.from(m)] })],
  ["grep of syslog", "Mar  4 09:00:00", (m) => `/var/log/syslog:Mar  4 09:00:00 n1 kernel: [    5.000000] ${m}`],
  ["folded syslog", "Mar  4 09:00:00", (m) => `Mar  4 09:00:00 n1 kernel: #012${m}`],
  ["Talos", "2026-03-04T09:00:00.1Z", (m) => `10.5.0.2: kern: warning: [2026-03-04T09:00:00.1Z]: ${m}`],
  ["kmsg", "5000000", (m) => `4,77,5000000,-,caller=T1;${m}\\x0a`],
  ["a quoted paste", "5.000000", (m) => `\uFEFF  > > [    5.000000] ${m}  \r`],
  ["colours", "5.000000", (m) => `\x1b[32m[    5.000000] \x1b[0m\x1b[31m${m}\x1b[0m`],
  ["NULs", null, (m) => `\0\0\0${m}`],
])("a recorded log reads the same with %s", async (_, timestamp, dress) => {
  for (const log of RECORDED) {
    const { events } = await read(messagesOf(log).map(dress).join("\n"));
    expect(placeless(events)).toEqual(placeless(parseKernelLog(log)));
    expect(events[0].timestamp).toBe(timestamp);
  }
});

test.each(["\r", "\r\n"])("a recorded log reads the same, on the same lines, with the line end %j", async (end) => {
  const [log] = RECORDED;
  const saved = log.replaceAll("\n", end);
  for (const chunkBytes of [1, 1000]) expect(await read(saved, chunkBytes)).toEqual(await read(log));
  expect(parseKernelLog(saved)).toEqual(parseKernelLog(log));
});

test("a recorded log reads the same newest first", () => {
  for (const log of RECORDED)
    expect(placeless(parseKernelLog(log.split("\n").reverse().join("\n")))).toEqual(placeless(parseKernelLog(log)));
});

test("chunks may end anywhere, even within a character or an endless line", async () => {
  expect((await read(KILL.replace("cart", "käse"), 1)).events[0].victim.name).toBe("käse");
  expect((await read(`${"x".repeat(500_000)}\n${KILL}`)).events).toMatchObject([{ firstLine: 2 }]);
});

test("echoes count once, and only where the kernel's own line is missing", async () => {
  const detector = `Mar  4 09:00:00 n1 npd[9]: Reason:OOMKilling Message:${KILL}}]`;
  const kubelet = "Mar  4 09:00:00 n1 kubelet[8]: System OOM encountered, victim process: cart, pid: 41";
  expect((await read([detector, KILL, kubelet].join("\n"))).events).toMatchObject([{ firstLine: 2 }]);
  expect((await read([detector, kubelet].join("\n"))).events).toMatchObject([{ victim: { pid: 41, line: KILL } }]);
});

test.each([
  ["empty", " \n"],
  ["binary", gzipSync(RECORDED[0])],
  ["binary", Buffer.alloc(5000)],
  ["text", `${"\0".repeat(50_000)}Mar  4 09:00:00 n1 systemd[1]: Started systemd-oomd.service\n`],
])("a file with no kill is %s", async (content, bytes) => {
  expect(await read(bytes)).toEqual({ events: [], content, hints: [] });
});

test.each([
  ["systemd-oomd", "systemd-oomd[5]: Killed /shop.slice due to memory pressure"],
  ["earlyoom", 'earlyoom[5]: sending SIGTERM to process 41 uid 0 "cart"'],
  ["eviction", "The node was low on resource: memory."],
  ["exit-137", "Exit Code:    137"],
  ["probe", "Container cart failed liveness probe"],
  ["talos", "[talos] OOM controller triggered"],
  ["no-killable", "cart invoked oom-killer: order=0\nOut of memory and no killable processes..."],
  ["unfinished-report", "cart invoked oom-killer: order=0"],
])("a log hints at %s", async (hint, text) => {
  expect(await read(text)).toEqual({ events: [], content: "text", hints: [hint] });
});

test("too many kills or rows are refused", async () => {
  const kills = Array.from({ length: MOST_EVENTS + 1 }, (_, pid) => `Killed process ${pid} (a)\n`);
  await expect(read(kills.join(""))).rejects.toThrow(InputError);
  await expect(read("[ 1] 0\n".repeat(MOST_REPORT_LINES + 1))).rejects.toThrow(InputError);
});

test("a damaged log gives whole numbers or nulls, and never a crash", async () => {
  const piece = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("\n", "0", "-", "9".repeat(400), "#012", "{"));
  const edit = fc.record({ at: fc.nat(), removed: fc.nat(300), added: piece, copiedFrom: fc.option(fc.nat()) });
  const property = fc.asyncProperty(
    fc.constantFrom(...RECORDED),
    fc.array(edit, { maxLength: 12 }),
    async (log, edits) => {
      const damaged = edits.reduce((text, { at, removed, added, copiedFrom }) => {
        const start = at % text.length;
        const inserted = copiedFrom === null ? added : log.slice(copiedFrom % log.length).slice(0, 400);
        return text.slice(0, start) + inserted + text.slice(start + removed);
      }, log);
      for (const event of (await read(damaged)).events) {
        expect(event.killedPids[0]).toBe(event.victim.pid);
        const figures = [
          ...event.killedPids,
          event.totalPages ?? 0,
          ...(rankTasks(event) ?? []).map(({ badness }) => badness),
        ];
        expect(figures.every(Number.isInteger)).toBe(true);
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("a log with no-break spaces reads like the plain one", () => {
  const factsOf = (log: string) => placeless(parseKernelLog(log));
  expect(factsOf(RECORDED[0].replaceAll(" ", "\u00a0"))).toEqual(factsOf(RECORDED[0]));
});

test.each([
  ["cut", (line: string, width: number) => line.slice(0, width)],
  ["cut by a pager", (line: string, width: number) => (line.length > width ? `${line.slice(0, width - 1)}>` : line)],
  ["wrapped", (line: string, width: number) => line.replace(new RegExp(`.{${width}}(?=.)`, "g"), "$&\n")],
])("a log that is %s at any width loses facts, and invents none", (_, narrow) => {
  const factsOf = ({ constraint, totalPages, pageSize, victim, tasks }: OomEvent) =>
    [
      ...Object.entries({ constraint, totalPages, pageSize, victim: victim.pid, score: victim.oomScoreAdj }),
      ...tasks.map(({ pid, residentPages, oomScoreAdj }) => [pid, `${residentPages} pages at ${oomScoreAdj}`]),
    ].flatMap(([name, value]) => (value === null ? [] : `${name}: ${value}`));
  const [log] = RECORDED;
  const facts = new Set(parseKernelLog(log).flatMap(factsOf));
  const invented = Array.from({ length: 180 }, (_, index) => 40 + index).flatMap((width) =>
    parseKernelLog(log.replace(/.+/g, (line) => narrow(line, width)))
      .flatMap(factsOf)
      .filter((fact) => !facts.has(fact))
      .map((fact) => `at ${width}, ${fact}`),
  );
  expect(invented).toEqual([]);
});
