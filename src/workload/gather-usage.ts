import type { Field } from "../input/field.ts";
import type { Findings } from "../input/findings.ts";
import { containerId, longRunningContainers } from "../model/pod.ts";
import { KnownIds } from "./known-ids.ts";
import type { NodePods } from "./read-pods.ts";
import { readUsage, type StatedUsage } from "./read-usage.ts";
import { matchTable, type UsageOption } from "./usage-option.ts";

/** By container id. Sizes on the command line win over tables, and those over the file. */
export function gatherUsage(
  mapping: Field,
  option: UsageOption | undefined,
  nodePods: NodePods,
  findings: Findings,
): Map<string, StatedUsage> {
  const replicas = replicasById(nodePods);
  const known = new KnownIds(
    [...nodePods.containerIds, ...replicas.keys()],
    "long-running container",
    nodePods.unreadable,
  );
  const read = (entries: readonly [string, Field][]): StatedUsage[] => {
    for (const [id, field] of entries) known.check(id, field, findings);
    const stated = entries.map(([id, field]) => readUsage(id, field, findings));
    // What is said of one replica comes last, and so wins over what is said of all.
    return [
      ...stated.flatMap((one) => (replicas.get(one.id) ?? []).map((id) => ({ ...one, id }))),
      ...stated.filter(({ id }) => !replicas.has(id)),
    ];
  };
  const tables = nodePods.unreadable.length > 0 ? [] : (option?.tables ?? []);
  const all = [
    ...read(mapping.entries()),
    ...tables.flatMap((table) => matchTable(table, nodePods.pods, findings)),
    ...read(option?.sizes ?? []),
  ];
  return new Map(all.map((stated) => [stated.id, stated]));
}

/** CONTROLLER/CONTAINER stands for that container in every replica, unless it could mean something else too. */
function replicasById({ pods, containerIds }: NodePods): Map<string, string[]> {
  const replicas = new Map<string, string[]>();
  const ambiguous = new Set(containerIds);
  const sources = new Map<string, unknown>();
  for (const { pod, source } of pods.filter((one) => one.source.kind !== "Pod")) {
    for (const container of longRunningContainers(pod)) {
      const shared = containerId(source.pod, container);
      if ((sources.get(shared) ?? source) !== source) ambiguous.add(shared);
      sources.set(shared, source);
      const ids = replicas.get(shared) ?? [];
      ids.push(containerId(pod, container));
      replicas.set(shared, ids);
    }
  }
  return new Map([...replicas].filter(([id]) => !ambiguous.has(id)));
}
