import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import type { NodeChoice } from "../manifests/choose-pods.ts";
import type { ClusterState } from "../manifests/cluster-state.ts";
import { type NodePods, podsOn } from "../manifests/node-pods.ts";
import type { UsageOption } from "../manifests/usage/usage-option.ts";
import { groupBy } from "../util/group-by.ts";
import { listSome } from "../util/spelling.ts";
import { checkExpectation } from "./expect-mistakes.ts";
import { gatherUsage } from "./gather-usage.ts";
import { noteUnusedSettings } from "./kubelet-memory.ts";
import { checkLimits } from "./limit-mistakes.ts";
import { listDaemons } from "./measured-processes.ts";
import { readNodeSettings } from "./node-settings.ts";
import { listReplicas } from "./owner-names.ts";
import { readPinnedFormulas } from "./pinned-formulas.ts";
import { readProcesses } from "./read-usage.ts";
import type { Pressure, Workload } from "./workload.ts";
import type { Outline } from "./workload-schema.ts";
/** What the command line gives. It overrides the workload file. */
export interface Overrides extends NodeChoice {
  usage?: UsageOption;
  nodeMemory?: number;
  pressure?: Pressure;
  /** Such a node has no expectations. A template may set a limit below its measured usage, which `audit` reports. */
  isOneOfCluster?: boolean;
}

/** A workload file. When only manifests are given, the file is otherwise empty. */
export interface WorkloadFile {
  name: string;
  document: Field;
  outline: Outline;
}

/** One node of a cluster as a workload. It throws all the mistakes that `diagnostics` then holds. */
export function workloadOn(
  state: ClusterState,
  file: WorkloadFile,
  overrides: Overrides,
  diagnostics: Diagnostics,
): Workload {
  return workloadOf(podsOn(state, overrides, diagnostics), file, { ...overrides, usage: state.usage }, diagnostics);
}

export function workloadOf(
  nodePods: NodePods,
  { name, document, outline }: WorkloadFile,
  overrides: Overrides & { usage: UsageOption },
  diagnostics: Diagnostics,
): Workload {
  if (nodePods.containerIds.length === 0 && nodePods.unreadable.length === 0) {
    if (outline.manifests) diagnostics.refuse(document.at("manifests"), "there is no running pod in them");
    else diagnostics.refuse(document.at("pods"), "give at least one pod, here or through manifests");
    nodePods.unreadable.push("");
  }
  const leaks =
    overrides.usage.typed.some(({ leakRate }) => leakRate) ||
    document
      .at("usage")
      .entries()
      .some(([, field]) => field.at("leakRate").value !== undefined);
  const pressure = overrides.pressure ?? outline.pressure ?? (leaks ? "live" : "sudden");
  const isLive = pressure === "live";
  const { isDomainOpen, ...node } = readNodeSettings(
    outline,
    document,
    { ...overrides, isLive },
    nodePods,
    diagnostics,
  );
  if (!overrides.isOneOfCluster)
    noteUnusedSettings(pressure, node.kubeletMemory ?? {}, leaks, (text) =>
      diagnostics.note(`warning: ${outline.name ?? name}: ${text}`),
    );

  const mistakesBeforeUsage = diagnostics.mistakeCount;
  const { stated, processCounts } = gatherUsage(
    document.at("usage"),
    overrides.usage,
    nodePods,
    diagnostics,
    node.nodeMemoryBytes,
  );
  const isUsageWhole = diagnostics.mistakeCount === mistakesBeforeUsage && nodePods.unreadable.length === 0;
  const checked = nodePods.pods.filter(({ source }) => !(overrides.isOneOfCluster && source.beforeChange));
  const { overruns } = checkLimits(checked, stated, isLive ? "container" : node.domain, diagnostics);
  if (node.domain === "container" && !isLive && isUsageWhole && !overruns)
    diagnostics.refuse(
      document.at("domain"),
      "the value container needs a container whose burstTo is above its own memory limit",
    );

  const outside = readProcesses(document.at("outside"), diagnostics);
  if (outside.length > 0 && node.domain !== "node")
    diagnostics.refuse(
      document.at("outside"),
      `processes outside pods can be killed only with domain: node, not ${node.domain}`,
    );
  if (outside.length > 0 && isLive)
    diagnostics.refuse(
      document.at("outside"),
      "under live pressure the pods' cgroup runs out, and these processes are outside it",
    );
  const pinnedFormulas = readPinnedFormulas(document.at("formulas"), nodePods, diagnostics);
  const expect = outline.expect ?? {};
  const owned = overrides.isOneOfCluster
    ? new Map()
    : checkExpectation(expect, document, nodePods, stated, diagnostics);
  if (diagnostics.mistakeCount > 0) throw diagnostics.refusal();

  const stale = [...stated].flatMap(([id, { usage }]) =>
    usage?.staleAdj ? `${id} (${usage.staleAdj.oomScoreAdj})` : [],
  );
  if (stale.length > 0 && !overrides.isOneOfCluster)
    diagnostics.note(
      `warning: the measured oom_score_adj of ${listSome(stale)} differs from the value that the request gives. legacy keeps the measured value, and another formula replaces it`,
    );
  const nodeName = nodePods.pods.find(({ identity }) => identity.nodeName)?.identity.nodeName ?? "";
  const measuredNode = overrides.usage.measuredNodes?.get(nodeName);
  const swapBytes = outline.node?.swap ?? measuredNode?.swapBytes ?? node.swapBytes;
  const hasDaemons = measuredNode && outside.length === 0 && node.domain === "node" && !isLive;
  return {
    name: outline.name ?? name,
    description: outline.description ?? "",
    ...node,
    swapBytes,
    groupKill: outline.node?.groupKill ?? (node.groupKill && !measuredNode?.isCgroupV1),
    ...(measuredNode && { measuredNode }),
    ...(isDomainOpen && {
      hugePageBytes: nodePods.node?.hugePageBytes,
      systemBytes: systemBytesInFiles(nodePods, overrides.usage),
    }),
    pressure,
    pods: nodePods.pods.map(({ pod }) => pod),
    usage: new Map([...stated].flatMap(([id, { usage }]) => (usage ? [[id, usage] as const] : []))),
    processCounts,
    replicas: listReplicas(nodePods.pods),
    owned,
    namespaces: new Map(
      nodePods.pods.flatMap(({ pod, identity: { namespace } }) => (namespace ? [[pod.name, namespace]] : [])),
    ),
    unknownPriorityClasses: [...new Set(nodePods.pods.flatMap(({ source }) => source.unknownPriorityClass ?? []))],
    unknownRuntimeClasses: listUnknownRuntimeClasses(nodePods),
    outside: hasDaemons ? listDaemons(measuredNode.daemons, node.nodeMemoryBytes + swapBytes) : outside,
    pinnedFormulas,
    ...(Object.keys(expect).length > 0 && { expect }),
  };
}

function listUnknownRuntimeClasses({ pods }: NodePods): Workload["unknownRuntimeClasses"] {
  const byClass = groupBy(pods, ({ source }) => source.unknownRuntimeClass);
  return new Map([...byClass].flatMap(([name, own]) => (name ? [[name, own.map(({ pod }) => pod.name)]] : [])));
}

/** A file that names no node is about the node whose containers it measures. */
export function systemBytesInFiles({ node }: NodePods, { systemBytes, files }: UsageOption): number | undefined {
  const names = [node?.name ?? "", ""];
  return systemBytes ?? files.flatMap((file) => names.flatMap((name) => file.systemBytes?.get(name) ?? [])).at(-1);
}
