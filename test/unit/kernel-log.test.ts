import { expect, test } from "vitest";
import { kmsgToText } from "../../src/kernel-log/kmsg.ts";
import { parseKernelLog } from "../../src/kernel-log/parse-log.ts";
import { parseTableHeader, parseTaskRow } from "../../src/kernel-log/task-table.ts";
import { recordedTrial } from "../support/recorded.ts";

test("a recorded report gives the domain, the total, the table and the victim", async () => {
  const [event, ...others] = parseKernelLog((await recordedTrial("legacy")).evidence.kernelLog);
  expect(others).toEqual([]);
  expect(event).toMatchObject({ constraint: "global", pageSize: 4096, totalPages: 2 ** 28, alsoKilled: [] });
  expect(event.victim).toMatchObject({ pid: 309, name: "orchestrato-hv0", oomScoreAdj: 999 });
  expect(event.victimCgroup).toMatch(/^\/kubepods\/burstable\/pod/);
  expect(event.tasks.filter((task) => task.oomScoreAdj === 999)).toHaveLength(13);
});

test("a group kill is one event, and its victim is counted once", async () => {
  const events = parseKernelLog((await recordedTrial("proposed")).evidence.kernelLog);
  expect(events.map((event) => event.alsoKilled.length)).toEqual([11]);
});

test("columns are read by the header, and a name may hold digits and spaces", () => {
  const columns = parseTableHeader(
    "[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name",
  );
  expect(
    parseTaskRow("[     42]     0    42      900      300    45056        7          -998 7 of 9", columns),
  ).toEqual({
    pid: 42,
    name: "7 of 9",
    virtualPages: 900,
    residentPages: 300,
    pageTableBytes: 45056,
    swapPages: 7,
    oomScoreAdj: -998,
  });
});

test("records that a program wrote to /dev/kmsg are dropped", () => {
  expect(kmsgToText(["3,7,1500000,-;first\\x0asecond", "11,8,1600000,-;forged"])).toBe(
    "[    1.500000] first\nsecond\n",
  );
});
