import type { Diagnostics } from "../../input/diagnostics.ts";
import { containerId, runningContainers } from "../../kubernetes/pod.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import { listSome, suggest } from "../../util/spelling.ts";
import type { NamedPod } from "../name-pods.ts";
import { topOwnerOf } from "../owners.ts";
import { assignToReplicas } from "./generated-names.ts";
import { reportStrangers } from "./match-usage.ts";
import type { UsageFile } from "./usage-file.ts";
import type { TypedUsage, UsageOption } from "./usage-option.ts";
import { describeDoubt, inNamespaceOf, MOST_UNKNOWN_SHARE, sizesOf, type UsageRow } from "./usage-row.ts";

interface PlacedContainer {
  node: string;
  /** On its node. */
  id: string;
  name: string;
  namespace?: string;
  pod: NamedPod;
}

/** Splits a whole cluster's usage by node, so that each node reads only its own part. */
export function splitUsage(
  { files, typed, processes, measuredNodes }: UsageOption,
  podsByNode: ReadonlyMap<string, readonly NamedPod[]>,
  diagnostics: Diagnostics,
): (node: string) => UsageOption {
  const containers = [...podsByNode].flatMap(([node, pods]) =>
    pods.flatMap((pod) =>
      runningContainers(pod.pod).map(({ name }) => {
        return { node, id: containerId(pod.pod, { name }), name, namespace: pod.identity.namespace, pod };
      }),
    ),
  );
  const byKey = groupBy(containers, ({ pod, name }) => `${pod.identity.name}/${name}`);
  const namespaces = new Set(
    [...podsByNode.values()].flat().flatMap(({ source, identity }) => (source.phase && identity.namespace) || []),
  );
  const fileParts = files.map((file) => ({ ...file, ...splitFile(file, byKey, podsByNode, namespaces, diagnostics) }));
  const typedParts = groupBy(resolveTyped(typed, containers, diagnostics), ({ node }) => node);
  const systemBytesOn = (node: string): number | undefined => {
    // A file that names no node is about the node that runs all of the file's containers.
    const measured = fileParts.flatMap(
      ({ systemBytes, parts }) =>
        systemBytes?.get(node) ?? (parts.size === 1 && parts.has(node) ? systemBytes?.get("") : undefined) ?? [],
    );
    return measured.length > 0 ? Math.max(...measured) : undefined;
  };
  return (node) => ({
    files: fileParts.flatMap(({ file, parts }) =>
      parts.has(node) ? { file, rows: (parts.get(node) ?? []).map(({ row }) => row), isPart: true } : [],
    ),
    measuredNodes,
    typed: typedParts.get(node) ?? [],
    processes,
    systemBytes: systemBytesOn(node),
    missingPods: fileParts.find(({ parts, missingPods }) => missingPods && parts.has(node))?.missingPods,
    isTypedCountOpen: true,
  });
}

function splitFile(
  file: UsageFile,
  byKey: ReadonlyMap<string, PlacedContainer[]>,
  podsByNode: ReadonlyMap<string, readonly NamedPod[]>,
  namespaces: ReadonlySet<string>,
  diagnostics: Diagnostics,
): { parts: Map<string, { row: UsageRow }[]>; missingPods: string | undefined } {
  const placed: { node: string; row: UsageRow }[] = [];
  const unnamed: UsageRow[] = [];
  for (const row of file.rows) {
    const namesakes = inNamespaceOf(row, byKey.get(`${row.pod}/${row.container}`) ?? []);
    if (namesakes.length === 0) unnamed.push(row);
    const doubt = findDoubt(namesakes);
    if (doubt) diagnostics.refuse(row.field, describeDoubt(...doubt));
    for (const { node } of namesakes) placed.push({ node, row });
  }
  const ofReplicas = new Set<UsageRow>();
  for (const [node, pods] of podsByNode) {
    if (pods.every(({ source }) => source.kind === "Pod")) continue;
    for (const row of assignToReplicas(unnamed, pods, diagnostics).keys()) {
      placed.push({ node, row });
      ofReplicas.add(row);
    }
  }
  const strangers = unnamed.filter((row) => !ofReplicas.has(row));
  reportStrangers(file, strangers, () => [...byKey.keys()], diagnostics);
  const parts = groupBy(placed, ({ node }) => node);
  const isOfOneNode = parts.size === 1 && file.systemBytes?.size === 1;
  const missing = listMissing(file.rows, strangers, namespaces, isOfOneNode);
  const names = listSome(
    missing.map(({ namespace, pod }) => `${namespace}/${pod}`),
    1,
  );
  const missingPods = `${file.file} measures pods that the dump lacks (${names}), and any of them could fill the node. Dump the pods with --all-namespaces, at the time of the metrics`;
  return { parts, missingPods: missing.length > 0 ? missingPods : undefined };
}

/**
 * The rows that show that the dump lacks pods. A few pods always start or end, and a history includes every pod that
 * has ended.
 */
function listMissing(
  rows: readonly UsageRow[],
  strangers: readonly UsageRow[],
  namespaces: ReadonlySet<string>,
  isOfOneNode: boolean,
): readonly UsageRow[] {
  const present = strangers.filter(({ usual }) => !usual);
  if (namespaces.size === 0 || (namespaces.size > 1 && !isOfOneNode)) return [];
  const bytesOf = (some: readonly UsageRow[]): number =>
    sum(some.map(({ figures }) => sizesOf(figures)?.evictionBytes ?? 0));
  return isOfOneNode && bytesOf(present) > MOST_UNKNOWN_SHARE * bytesOf(rows)
    ? present
    : present.filter(({ namespace }) => namespace && !namespaces.has(namespace));
}

/**
 * An id is [NAMESPACE/]POD/CONTAINER, where POD may be an owner's name. An entry for a pod is applied last, so it
 * overrides an entry for its owner.
 */
function resolveTyped(
  typed: readonly TypedUsage[],
  containers: readonly PlacedContainer[],
  diagnostics: Diagnostics,
): (TypedUsage & { node: string })[] {
  if (typed.length === 0) return [];
  const indexBy = (nameOf: (pod: NamedPod) => string): Map<string, { one: PlacedContainer }[]> =>
    groupBy(
      containers.flatMap((one) => {
        const [name, { namespace = "default" }] = [nameOf(one.pod), one];
        return [name, `${namespace}/${name}`, `${name}.${namespace}`].map((start) => ({
          key: `${start}/${one.name}`,
          one,
        }));
      }),
      ({ key }) => key,
    );
  const [byPod, byOwner] = [indexBy(({ identity }) => identity.name), indexBy(({ source }) => topOwnerOf(source).name)];
  return typed
    .toSorted((a, b) => Number(byPod.has(a.id)) - Number(byPod.has(b.id)))
    .flatMap((entry) => {
      const named = (byPod.get(entry.id) ?? byOwner.get(entry.id) ?? []).map(({ one }) => one);
      const doubt = findDoubt(named);
      if (doubt) diagnostics.refuse(entry.field, `this may be ${doubt.join(" or ")}. Start the id with NAMESPACE/`);
      if (named.length === 0) {
        const known = [...byOwner.keys()].filter((id) => id.split("/").length === 3);
        diagnostics.refuse(entry.field, `${entry.id} is not a running container${suggest(entry.id, known)}`);
      }
      return named.map(({ node, id }) => ({ ...entry, node, id }));
    });
}

function findDoubt([first, ...others]: readonly PlacedContainer[]): [string, string] | undefined {
  const other = others.find(({ namespace }) => namespace !== first?.namespace);
  const fullId = ({ namespace = "default", pod, name }: PlacedContainer): string =>
    `${namespace}/${pod.identity.name}/${name}`;
  return first && other && [fullId(first), fullId(other)];
}
