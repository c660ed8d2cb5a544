// Gives each process of a table to its container, by the container id in its cgroup.

import type { Diagnostics } from "../../input/diagnostics.ts";
import { fieldAt } from "../../input/field.ts";
import { badness, oomScoresOf, REFERENCE_KERNEL } from "../../kernel/badness.ts";
import { UNKILLABLE_ADJ } from "../../kernel/ranking.ts";
import { PAUSE_ADJ } from "../../kubernetes/oom-score-adj.ts";
import { effectiveMemoryLimit } from "../../kubernetes/pod.ts";
import type { Range } from "../../model/node.ts";
import { groupBy } from "../../util/group-by.ts";
import { highest, sum } from "../../util/numbers.ts";
import { formatBytes, MiB } from "../../util/quantity.ts";
import { listSome } from "../../util/spelling.ts";
import { plural } from "../../util/text.ts";
import type { NodeObject } from "../node-object.ts";
import type { PodSource } from "../pod-source.ts";
import { COLLECT_COMMAND, type ProcessTable, type TableProcess } from "./process-table.ts";
import type { UsageOption } from "./usage-option.ts";
import { type MeasuredNode, MOST_UNKNOWN_SHARE, type UsageRow } from "./usage-row.ts";

interface Owner {
  source: PodSource;
  container: string;
}

/** The processes of one container, or of one other cgroup. */
interface Group {
  /** An unknown container is in a known pod: it is ephemeral, or it restarted after the dump. */
  place: Owner | "outside" | "sandbox" | "unknown container" | "unknown pod";
  processes: TableProcess[];
}

/** CRI-O's monitor has a cgroup that is named after the container, but runs outside the container. */
const CONTAINER_IDS = /(?<![0-9a-f]|conmon-)[0-9a-f]{64}(?![0-9a-f])/g;
/** A container sees paths relative to its own cgroup, which may leave out `kubepods` and even the pod. */
const IN_PODS = /kubepods|\/pod[0-9a-f-]{32}|:\/\.\.\/[\w-]*[0-9a-f]{64}/;
const POD_UID = /pod([0-9a-f_-]{32,36})/;
/** A shell and `ps` hold less than this. */
const DEBUG_POD_BYTES = 32 * MiB;
/** A node with cgroup v2 may also mount a hierarchy that has only a name. */
const CGROUP_V1 = /^[1-9]\d*:(?!name=)/;
/** The kernel rounds twice, and a process may grow between two reads. */
const SCORE_TOLERANCE = 2;

/** Replaces the tables in `usage` with rows for containers, and with what the tables show of each node. */
export function matchTables(
  usage: UsageOption,
  sources: readonly PodSource[],
  nodes: ReadonlyMap<string, NodeObject>,
  diagnostics: Diagnostics,
): UsageOption {
  const withTables = usage.files.filter(({ tables }) => tables);
  if (withTables.length === 0) return usage;
  const owners = indexOwners(sources);
  const latest = new Map<string, { file: string; table: ProcessTable; groups: Group[] }>();
  const unmatched: string[] = [];
  for (const { file, tables = [] } of withTables) {
    for (const table of tables) {
      const groups = groupProcesses(table, owners);
      const [node] = nodesOf(groups);
      const earlier = latest.get(node ?? "");
      if (node === undefined) unmatched.push(table.place);
      else if (earlier && earlier.file !== file)
        diagnostics.add(
          `${earlier.file} and ${file} both have a process table of ${node || "one node"}. Give only one`,
        );
      else latest.set(node, { file, table, groups });
    }
  }
  if (latest.size === 0)
    diagnostics.add(
      `${unmatched[0]}: no cgroup in this process table has the id of a container in the manifests. Give the Pods with their status, from kubectl get pods --all-namespaces -o json. If ps cut the cgroups, collect the table with: ${COLLECT_COMMAND}`,
    );
  else if (unmatched.length > 0)
    diagnostics.note(
      `Skipped ${plural(unmatched.length, "process table")} with no known container (${listSome(unmatched, 1)})`,
    );

  const isOneNamespace = new Set([...owners.values()].map(({ source }) => source.identity.namespace)).size === 1;
  const measuredNodes = new Map<string, MeasuredNode>();
  const rows = [...latest].flatMap(([name, { table, groups }]) => {
    const node = nodes.get(name);
    const held = estimateHeldBytes(groups, table.meminfo.get("AnonPages") ?? node?.size?.bytes ?? Infinity);
    const rows = toRows(table, groups, held);
    const { oomScores, mismatch } = compareScores(table, groups, node);
    const fault = mismatch ?? describeUnknownPods(table, groups, isOneNamespace);
    // On kind, one table has the processes of all nodes, and the daemons belong to none of them.
    const names = nodesOf(groups);
    const at = (wanted: Group["place"]): Group[] =>
      groups.filter(({ place }) => names.length === 1 && place === wanted);
    const bytesAt = (place: Group["place"]): number => sum(at(place).map((group) => held(group).estimate));
    const unknownPodsBytes = bytesAt("unknown pod");
    for (const one of names)
      measuredNodes.set(one, {
        daemons: at("outside").flatMap(({ processes }) => processes),
        daemonBytes: bytesAt("outside"),
        unknownPodsBytes,
        ...(names.length === 1 && readMeminfo(table, rows, unknownPodsBytes)),
        isCgroupV1: [...table.byCgroup.keys()].some((cgroup) => CGROUP_V1.test(cgroup)),
        oomScores,
        fault,
      });
    return rows;
  });
  const [fault, ...others] = new Set([...measuredNodes.values()].flatMap((one) => one.fault ?? []));
  if (fault) diagnostics.note(`warning: ${fault}`);
  if (others.length > 0)
    diagnostics.note(`warning: ${plural(others.length, "more process table")} cannot be trusted either`);
  const names = withTables.map(({ file }) => file);
  const files = usage.files.filter(({ tables }) => !tables);
  if (rows.length > 0) files.push({ file: listSome(names, 1), sources: names, rows });
  return { ...usage, files, measuredNodes };
}

/** Indexes containers by container id and by POD_UID/CONTAINER. A pod's uid alone gives one of its containers. */
function indexOwners(sources: readonly PodSource[]): Map<string, Owner> {
  const owners = new Map<string, Owner>();
  for (const source of sources) {
    for (const [id, container] of source.identity.containerNamesById) {
      const { namespace, name, uid = `${namespace}/${name}` } = source.identity;
      const key = `${uid}/${container}`;
      const owner = owners.get(key) ?? { source, container };
      owners.set(key, owner).set(id, owner).set(uid, owner);
    }
  }
  return owners;
}

function groupProcesses({ byCgroup, reader }: ProcessTable, owners: ReadonlyMap<string, Owner>): Group[] {
  const placeOf = (cgroup: string, processes: TableProcess[]): Group["place"] => {
    if (cgroup === reader?.cgroup) return owners.get(`${reader.podUid}/${reader.container}`) ?? "sandbox";
    // A pod may run containers of its own, and a node may itself be a container.
    const owner = (cgroup.match(CONTAINER_IDS) ?? []).map((id) => owners.get(id)).findLast(Boolean);
    if (owner) return owner;
    if (!IN_PODS.test(cgroup)) return "outside";
    const isRuntime = ({ name, oomScoreAdj = 0 }: TableProcess): boolean =>
      oomScoreAdj <= PAUSE_ADJ || /^(pause|pod|conmon)$/.test(name);
    // The pod of `kubectl debug` is newer than any dump.
    const isDebugPod = processes.some(({ name }) => name === "ps") && rssOf(processes) < DEBUG_POD_BYTES;
    if (isDebugPod || processes.every(isRuntime)) return "sandbox";
    return owners.has(POD_UID.exec(cgroup)?.[1]?.replaceAll("_", "-") ?? "") ? "unknown container" : "unknown pod";
  };
  const all = [...byCgroup].map(([cgroup, processes]) => ({ cgroup, processes, place: placeOf(cgroup, processes) }));
  return [...groupBy(all, ({ place, cgroup }) => (typeof place === "string" ? cgroup : place)).values()].map(
    (alike) => ({
      place: alike[0].place,
      processes: alike.flatMap(({ processes }) => processes),
    }),
  );
}

function rssOf(processes: readonly TableProcess[]): number {
  return sum(processes.map(({ rss }) => rss));
}

function nodesOf(groups: readonly Group[]): string[] {
  return [
    ...new Set(
      groups.flatMap(({ place }) => (typeof place === "string" ? [] : (place.source.identity.nodeName ?? ""))),
    ),
  ];
}

/**
 * Estimates the memory that each group holds. RSS counts a shared page once for each process that maps it. So the
 * estimate assumes that a group's processes map the same files. It also assumes that forked processes share just enough
 * to fit the node's anonymous memory.
 */
function estimateHeldBytes(groups: readonly Group[], anonymousBytes: number): (group: Group) => Range {
  const partsOf = ({ processes }: Group): { largest: number; rest: number; files: number } => {
    const sizes = processes.map(({ rss, anonymous = rss }) => anonymous);
    const files = highest(processes.map(({ rss, anonymous = rss }) => rss - anonymous));
    return { largest: highest(sizes), rest: sum(sizes) - highest(sizes), files };
  };
  const parts = groups.map(partsOf);
  const slackBytes = Math.max(0, anonymousBytes - sum(parts.map(({ largest }) => largest)));
  const share = Math.min(1, slackBytes / (sum(parts.map(({ rest }) => rest)) || 1));
  return (group) => {
    const { largest, rest, files } = partsOf(group);
    const least = largest + files;
    return { least, estimate: least + Math.floor(share * rest), most: least + Math.min(rest, slackBytes) };
  };
}

function toRows({ place: file }: ProcessTable, groups: readonly Group[], held: (group: Group) => Range): UsageRow[] {
  const containers = groups.flatMap((group) => (typeof group.place === "string" ? [] : { ...group.place, group }));
  return [...groupBy(containers, ({ source }) => source)].flatMap(([{ pod, beforeChange, identity }, own]) => {
    const running = beforeChange ?? pod;
    const podLimitBytes = running.resources?.limits.memory || Infinity;
    const podShare = Math.min(1, podLimitBytes / sum(own.map(({ group }) => held(group).estimate)));
    return own.map(({ container, group }) => {
      const spec = running.containers.find(({ name }) => name === container);
      const limitBytes = (spec && effectiveMemoryLimit(running, spec)) ?? Infinity;
      const range = held(group);
      const estimate = Math.min(limitBytes, Math.floor(podShare * range.estimate));
      const resident = { least: Math.min(range.least, estimate), estimate, most: Math.min(limitBytes, range.most) };
      const { processes } = group;
      const swapBytes = processes[0]?.swap === undefined ? undefined : sum(processes.map(({ swap = 0 }) => swap));
      const field = fieldAt(file, undefined, [`${identity.name}/${container}`]);
      const table = { processes, resident, swapBytes };
      return { namespace: identity.namespace, pod: identity.name, container, field, figures: { table } };
    });
  });
}

function readMeminfo(
  { meminfo }: ProcessTable,
  rows: readonly UsageRow[],
  unknownPodsBytes: number,
): Pick<MeasuredNode, "systemBytes" | "swapBytes"> {
  const usedBytes =
    Number(meminfo.get("MemTotal")) - Number(meminfo.get("MemAvailable")) - (meminfo.get("Hugetlb") ?? 0);
  const podsBytes = unknownPodsBytes + sum(rows.map(({ figures }) => figures.table?.resident.estimate ?? 0));
  const systemBytes = Math.max(0, usedBytes - podsBytes);
  return { systemBytes: Number.isNaN(systemBytes) ? undefined : systemBytes, swapBytes: meminfo.get("SwapTotal") };
}

/**
 * A few unknown pods are tolerated, since pods start and end between a dump and a table. None is tolerated beside a
 * dump of one namespace, since that dump lacks long-running pods too.
 */
function describeUnknownPods(
  table: ProcessTable,
  groups: readonly Group[],
  isOneNamespace: boolean,
): string | undefined {
  const bytesOf = (some: readonly Group[]): number => rssOf(some.flatMap(({ processes }) => processes));
  const unknown = groups.filter(({ place }) => place === "unknown container" || place === "unknown pod");
  const mostBytes = isOneNamespace
    ? 0
    : MOST_UNKNOWN_SHARE * bytesOf(groups.filter(({ place }) => place !== "outside"));
  return bytesOf(unknown) > mostBytes
    ? `${table.place} has ${formatBytes(bytesOf(unknown))} in ${plural(unknown.length, "container")} that the dump lacks, and such a container could fill the node. A container gets a new id when it restarts. Dump the pods at the time of the table: kubectl get nodes,pods --all-namespaces --show-managed-fields -o json > cluster.json`
    : undefined;
}

/** Computes each process's `oom_score` from the model's badness, and compares it with the kernel's. */
function compareScores(
  { meminfo, place }: ProcessTable,
  groups: readonly Group[],
  node: NodeObject | undefined,
): Pick<MeasuredNode, "oomScores"> & { mismatch?: string } {
  const { pageBytes } = REFERENCE_KERNEL;
  const totalBytes =
    (meminfo.get("MemTotal") ?? node?.size?.bytes ?? Number.NaN) + (meminfo.get("SwapTotal") ?? node?.swapBytes ?? 0);
  const totalPages = Math.floor(totalBytes / pageBytes);
  const compared = groups
    .flatMap(({ processes }) => processes)
    .flatMap(({ pid, name, rss, swap = 0, pageTables = rss / 512, oomScoreAdj, oomScore }) => {
      if (oomScoreAdj === undefined || oomScore === undefined || !totalPages) return [];
      if (pid === 1 || oomScoreAdj === UNKILLABLE_ADJ) return [];
      const pages = badness((rss + swap + pageTables) / pageBytes, oomScoreAdj, totalPages);
      return { pid, name, oomScore, modelled: oomScoresOf(pages, totalPages) };
    });
  const differingOn = (scale: 0 | 1): typeof compared =>
    compared.filter(({ oomScore, modelled }) => Math.abs(oomScore - modelled[scale]) > SCORE_TOLERANCE);
  // Distributions backport the newer scale, so a kernel's release does not say which scale it has.
  const scale = differingOn(0).length <= differingOn(1).length ? 0 : 1;
  // The kernel gives 0 to a process that is exiting, or that is in the middle of a vfork.
  const differing = differingOn(scale).filter(({ oomScore }) => oomScore > 0);
  const [first] = differing;
  return {
    oomScores: { compared: compared.length, differing: differing.length },
    mismatch:
      first &&
      `${place}: the kernel's oom_score differs from oomlab's for ${differing.length} of ${plural(compared.length, "process", "processes")}. Process ${first.pid} (${first.name}) has ${first.oomScore}, and oomlab computes ${first.modelled[scale]}. Collect the table again with: ${COLLECT_COMMAND}. If the scores still differ, oomlab's model does not fit this kernel`,
  };
}
