import { KiB } from "../../util/quantity.ts";
import type { Kill } from "./oom-event.ts";

/** The lines between a report's first and its table. Each pattern takes one value. */
const DETAILS = {
  kernelVersion: /^(?:CPU: \d+|Pid: \d+,) .*(?:Not tainted|Tainted:).*? (\d+\.\d+\.\d+\S*)/,
  cpu: /^CPU: (\d+) /,
  x86Register: /^([RE]IP): /,
  allowedNodes: /^(?:.{0,15} )?cpuset=\S+ mems_allowed=([\d,-]+)$/,
  smallestBlockKib: /^(?:Node \d+ )?\w+: \d+\*(\d+)kB /,
  hugePageNode: /^Node (\d+) hugepages_total=/,
  hugePagePool: /^(Node \d+ hugepages_total=\d+ .*hugepages_size=\d+kB)/,
  pageCachePages: /^(\d+) total pagecache pages$/,
  swapCachePages: /^(\d+) pages in swap cache$/,
  freeSwapKib: /^Free swap += (-?\d+)kB/,
  swapKib: /^Total swap = (\d+)kB/,
  ramPages: /^(\d+) pages RAM\b/,
  reservedPages: /^(\d+) pages reserved\b/,
  victimCgroup: /^Task in (\/.*?)(?: killed as a result of limit of.*)?$/,
  limitCgroup: /^(?:Task in .* )?killed as a result of limit of (\/.*)$/,
  limitKib: /^memory: usage \d+kB, limit (\d+)kB/,
  usageKib: /^memory: usage (\d+)kB/,
  usageWithSwapKib: /^memory\+swap: usage (\d+)kB/,
  kernelKib: /^kmem: usage (\d+)kB/,
  swapUsageKib: /^swap: usage (\d+)kB/,
  swapLimitKib: /^swap: usage \d+kB, limit (\d+)kB/,
  statisticsCgroup: /^Memory cgroup stats for (\/.*?):(?: |$)/,
  // Cgroup v1 prints one line for each cgroup, and v2 one for each figure. Mem-Info counts pages.
  cgroupStatistics: /^Memory cgroup stats for \/.*?: (cache:\d+KB .*)/,
  statistic: /^(?:Memory cgroup stats for \/.*?: )?([a-z_]+ \d+)$/,
  machineStatistics: /^((?:[a-z_]+:\d+ ?)+)$/,
};
const DETAIL_PATTERNS = Object.entries(DETAILS);

export type Details = Partial<Record<keyof typeof DETAILS, string>>;

/** A line that names a process as the killer's target. `cause` is the part before its colon, such as "Out of memory". */
export interface KillLine {
  kill: Kill;
  cause: string | null;
  virtualKib: number | null;
  score: number | null;
}

export type Message =
  | { kind: "invoked" | "header" | "row" | "summary" | "summary-rest" | "group"; text: string }
  | { kind: "details"; details: Details }
  | ({ kind: "chosen" | "killed" | "skipped" | "sharer" | "reaped" } & KillLine)
  | { kind: "cut" | "no-killable" | "suppressed" };

const CAUSE =
  "(?:(?<cause>(?:Memory cgroup o|O)ut of memory(?: \\([\\w ]+\\))?|No available memory \\(MPOL_BIND\\)): )?";
const KILL_LINES = (
  [
    [
      "killed",
      `${CAUSE}Killed process (?<pid>\\d{1,7})(?:, UID \\d+,)? \\((?<name>.*)\\)(?<rest>,? (?:UID|total-vm:).*)`,
    ],
    // The oldest kernels, and pastes cut at the right edge, give no sizes.
    ["killed", `${CAUSE}Killed process (?<pid>\\d{1,7})(?:, UID \\d+,)? \\((?<name>.*)\\)(?:[ ,.].*)?`],
    ["chosen", `${CAUSE}[Kk]ill process (?<pid>\\d{1,7}) \\((?<name>.*)\\) score (?<score>\\d+) or.*`],
    ["skipped", `${CAUSE}OOM victim (?<pid>\\d{1,7}) \\((?<name>.*)\\) is already exiting.*`],
    ["sharer", "Kill process (?<pid>\\d{1,7}) \\((?<name>.*)\\) sharing same memory"],
    ["reaped", "oom_reaper: reaped process (?<pid>\\d{1,7}) \\((?<name>.*)\\), now .*"],
  ] as const
).map(([kind, pattern]) => [kind, new RegExp(`^${pattern}$`, "s")] as const);
const WITH_TEXT = [
  ["row", /^\[ *\d+\](?: +\d|$)/],
  ["header", /^\[ *pid *\] +uid /],
  ["summary", /^oom-kill:constraint=/],
  ["summary-rest", /^,(?:cpuset=|oom_memcg=|global_oom|task_memcg=|task=)/],
  ["group", /^Tasks in .* are going to be killed due to memory\.oom\.group set/],
  ["invoked", /^(?:.{0,32} )?invoked oom-killer: /s],
] as const;
const WITHOUT_TEXT = [
  ["no-killable", /^Out of memory and no killable processes|^Kernel panic - not syncing: Out of memory and no kill/],
  ["suppressed", /^(?:oom_kill_process|dump_header): \d+ callbacks suppressed/],
  ["cut", /^\W{0,9}(?:\.\.|\. \.|…|⋮)|^\W{0,9}(?:\w+ ){0,4}(?:snip|snipped|omitted|truncated|skipped|removed)\b/i],
  ["cut", /^\W{0,9}\d+ (?:more (?:lines|rows|processes)|printk messages dropped)/],
] as const;
const RESIDENT = /anon-rss:(\d+)kB, file-rss:(\d+)kB(?:, shmem-rss:(\d+)kB|$)/;

/** Every pattern is anchored at the start, since a process's name may look like any part of a report. */
export function recognise(text: string): Message | undefined {
  for (const [kind, pattern] of WITH_TEXT) if (pattern.test(text)) return { kind, text };
  for (const [kind, pattern] of KILL_LINES) {
    const parts = pattern.exec(text)?.groups;
    if (parts) return { kind, ...toKillLine(text, parts) };
  }
  for (const [kind, pattern] of WITHOUT_TEXT) if (pattern.test(text)) return { kind };
  const details = DETAIL_PATTERNS.flatMap(([name, pattern]) => {
    const value = pattern.exec(text)?.[1];
    return value === undefined ? [] : [[name, value]];
  });
  return details.length > 0 ? { kind: "details", details: Object.fromEntries(details) } : undefined;
}

export function numberOrNull(digits: string | undefined): number | null {
  return digits === undefined || !Number.isFinite(Number(digits)) ? null : Number(digits);
}

function toKillLine(
  line: string,
  { cause, pid, name = "", score, rest = "" }: Partial<Record<string, string>>,
): KillLine {
  const [, anonymous, file, shared = 0] = RESIDENT.exec(rest) ?? [];
  const residentBytes = anonymous ? (Number(anonymous) + Number(file) + Number(shared)) * KiB : null;
  const oomScoreAdj = numberOrNull(/ oom_score_adj:(-?\d+)(?![\d>])/.exec(rest)?.[1]);
  return {
    kill: { pid: Number(pid), name, oomScoreAdj, residentBytes, line },
    cause: cause ?? null,
    virtualKib: numberOrNull(/total-vm:(\d+)kB/.exec(rest)?.[1]),
    score: numberOrNull(score),
  };
}
