import { GiB, MiB } from "../../src/util/quantity.ts";

export const POD_UID = "0a1b2c3d-1111-2222-3333-444455556666";
export const CONTAINER_ID = "c0ffee".padEnd(64, "0");
export const podCgroup = (qos) => `/kubepods/${qos}/pod${POD_UID}`;

const PAGE_BYTES = 4096;

/** A made-up report in the format of Linux 6.1. Each row is [name, MiB, score], and its pid is 100 plus its index. */
export function kernelReport({
  rows,
  victim = 0,
  totalGib = 16,
  qos = "burstable",
  limitCgroup = undefined,
  kernel = "6.1.0",
  cpu = 0,
  /** Lines such as `anon 4096`. The default says that the rows are all that processes held. */
  statistics = undefined,
}) {
  const pagesOf = (mib) => (mib * MiB) / PAGE_BYTES;
  const [name, mib, adj] = rows[victim];
  const cgroup = qos ? `${podCgroup(qos)}/${CONTAINER_ID}` : "/system.slice/some.service";
  const totalKib = (totalGib * GiB) / 1024;
  const heldPages = rows.reduce((pages, row) => pages + pagesOf(row[1]), 0);
  const totals = limitCgroup
    ? [`memory: usage ${totalKib}kB, limit ${totalKib}kB, failcnt 1`, "swap: usage 0kB, limit 0kB, failcnt 0"]
    : ["Free swap  = 0kB", "Total swap = 0kB", `${totalKib / 4 + 1000} pages RAM`, "1000 pages reserved"];
  return [
    "filler invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0",
    `CPU: ${cpu} PID: 99 Comm: filler Not tainted ${kernel} #1`,
    ...(limitCgroup ? [] : (statistics ?? [`active_anon:${heldPages} inactive_anon:0`, "mapped:0 shmem:0"])),
    ...totals,
    ...(limitCgroup ? (statistics ?? [`anon ${heldPages * PAGE_BYTES}`]) : []),
    "Tasks state (memory values in pages):",
    "[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name",
    ...rows.map(
      (row, index) =>
        `[    ${100 + index}]     0   ${100 + index} ${pagesOf(row[1])} ${pagesOf(row[1])} ${40960 + row[1] * 2048} 0 ${row[2]} ${row[0]}`,
    ),
    `oom-kill:constraint=CONSTRAINT_${limitCgroup ? "MEMCG" : "NONE"},nodemask=(null),cpuset=/,mems_allowed=0,${limitCgroup ? `oom_memcg=${limitCgroup}` : "global_oom"},task_memcg=${cgroup},task=${name},pid=${100 + victim},uid=0`,
    `${limitCgroup ? "Memory cgroup out" : "Out"} of memory: Killed process ${100 + victim} (${name}) total-vm:${mib * 1024}kB, anon-rss:${mib * 1024}kB, file-rss:0kB, shmem-rss:0kB, UID:0 pgtables:40kB oom_score_adj:${adj}`,
  ]
    .map((line) => `[  100.000000] ${line}\n`)
    .join("");
}
