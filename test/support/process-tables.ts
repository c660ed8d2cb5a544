import { createHash } from "node:crypto";
import { parseBytes } from "../../src/util/quantity.ts";
import { temporaryFile } from "./cli.ts";
import { runningPod } from "./clusters.ts";

const hashOf = (text) => createHash("sha256").update(text).digest("hex");
const uidOf = (name) => hashOf(name).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5");
export const idOf = (pod, container = "app") => hashOf(`${pod}/${container}`);
const slice = (pod) => `kubepods-burstable-pod${uidOf(pod).replaceAll("-", "_")}.slice`;

/** The cgroup of a container, as each runtime and cgroup driver names it. */
export const CGROUPS = {
  "containerd, systemd": (pod, id) =>
    `0::/kubepods.slice/kubepods-burstable.slice/${slice(pod)}/cri-containerd-${id}.scope`,
  "containerd, cgroupfs": (pod, id) => `0::/kubepods/burstable/pod${uidOf(pod)}/${id}`,
  "CRI-O with crun, systemd": (pod, id) =>
    `0::/kubepods.slice/kubepods-burstable.slice/${slice(pod)}/crio-${id}.scope/container`,
  "CRI-O, cgroupfs": (pod, id) => `0::/kubepods/burstable/pod${uidOf(pod)}/crio-${id}`,
  "cgroup v1": (pod, id) => `12:pids:/kubepods/burstable/pod${uidOf(pod)}/${id},11:memory:/kubepods/burs+`,
  "cgroup v1, cut by ps": (pod, id) =>
    ["12:cpu,cpuacct", "11:memory"]
      .map((controller) => `${controller}:/kubepods.slice/kubepods-burstable.slice/${slice(pod)}/docker-${id}.scope`)
      .join(";")
      .slice(0, 250),
  "kind, seen from its host": (pod, id) =>
    `0::/docker/${hashOf("node")}/kubelet.slice/kubelet-kubepods.slice/kubelet-${slice(pod)}/cri-containerd-${id}.scope`,
  "a Guaranteed static pod": (pod, id) => `0::/kubepods/pod${hashOf(pod).slice(0, 32)}/${id}`,
  "mixed drivers": (pod, id) => `0::/system.slice/containerd.service/${slice(pod)}:cri-containerd:${id}`,
  "seen from a pod": (pod, id) => `0::/../../burstable/pod${uidOf(pod)}/${id}`,
};

/** A running pod whose status has its containers' ids. */
export function podWithIds(name, containers, { used, ...more } = {}) {
  const pod = runningPod(name, containers, used, more);
  const containerStatuses = containers.map((one) => ({
    name: one.name,
    containerID: `containerd://${idOf(name, one.name)}`,
    state: { running: {} },
  }));
  return { ...pod, metadata: { ...pod.metadata, uid: uidOf(name) }, status: { phase: "Running", containerStatuses } };
}

/** Each row is [pod or cgroup, name, RSS, oom_score_adj, more]. A first cell that has a colon is a cgroup. */
function cellsOf(rows, cgroupOf) {
  return [["0::/init.scope", "systemd", "12Mi", 0], ...rows].map(([place, name, size, adj, more], index) => ({
    pid: index === 0 ? 1 : 100 + index,
    rss: parseBytes(size) / 1024,
    adj,
    cgroup: place.includes(":") ? place : cgroupOf(place, idOf(place)),
    name,
    ...more,
  }));
}

export function psText(rows, cgroupOf = CGROUPS["containerd, systemd"]) {
  const lines = cellsOf(rows, cgroupOf).map(
    ({ pid, rss, adj, cgroup, name }) => `${pid} ${rss} ${adj} ${cgroup} ${name}`,
  );
  return `${["PID RSS OOMADJ CGROUP COMMAND", ...lines].map((line) => `  ${line}`).join("\n")}\n`;
}

/** As `oomlab collect` prints it. Without a `score`, a row has the 0 of a process that is exiting. */
export function scriptText(rows, meminfo = {}, host = "big") {
  const cells = cellsOf(rows, CGROUPS["containerd, systemd"]);
  const lines = [
    `oomlab-table begin ${host}`,
    ...Object.entries(meminfo).map(([name, size]) => `oomlab-table meminfo ${name} ${parseBytes(size) / 1024}`),
    "PID NSPID RSS ANON SWAP PTE OOMADJ OOM CGROUP COMMAND",
    ...cells.map(({ pid, rss, anon = rss, swap = 0, pte = 40 + Math.floor(rss / 512), adj, score = 0, cgroup, name }) =>
      [pid, pid, rss, anon, swap, pte, adj, score, cgroup, name].join(" "),
    ),
    `oomlab-table end ${cells.length}`,
  ];
  return `${lines.join("\n")}\n`;
}

export const tableFile = (text) => temporaryFile("table.txt", text);
export const times = (count, row) => Array.from({ length: count }, () => row);
