import type { Diagnostics } from "../../input/diagnostics.ts";
import { containerId, runningContainers } from "../../kubernetes/pod.ts";
import { sum } from "../../util/numbers.ts";
import type { NamedPod } from "../name-pods.ts";
import type { PodSource } from "../pod-source.ts";
import { describeDoubt, inNamespaceOf, sizesOf, type UsageRow } from "./usage-row.ts";

interface Controller {
  source: PodSource;
  namespace?: string;
  replicas: NamedPod[];
  /** The rows of each real pod. */
  measured: Map<string, UsageRow[]>;
}

/** Kubernetes leaves out vowels, and digits that look like them. */
const RANDOM = "[bcdfghjklmnpqrstvwxz2456789]";
const GENERATED_NAME = new RegExp(`^(.+)${RANDOM}{5}$`);
/** A longer prefix is cut, so that the name has 63 characters. */
const LONGEST_PREFIX = 58;
const CUT_INFIX = new RegExp(`^(${RANDOM}*|[\\d-]*)$`);
/**
 * The part of a pod's name between `CONTROLLER-` and the random suffix: a template's hash, a scheduled minute or a
 * job's index.
 */
const INFIXES = new Map([
  ["Deployment", new RegExp(`^${RANDOM}{6,10}-$`)],
  ["Rollout", new RegExp(`^${RANDOM}{6,10}-$`)],
  ["DeploymentConfig", /^\d+-$/],
  ["RayCluster", /^$/],
  ["Service", new RegExp(`^\\d{5}-deployment-${RANDOM}{6,10}-$`)],
  ["CronJob", /^\d{8,}-(\d+-)?$/],
  ["Job", /^(\d+-)?$/],
  ["DaemonSet", /^$/],
  ["ReplicaSet", /^$/],
  ["ReplicationController", /^$/],
]);

/**
 * Gives each replica the usage rows of one pod whose name its controller generated, starting with the largest pod.
 * Returns container ids.
 */
export function assignToReplicas(
  rows: readonly UsageRow[],
  pods: readonly NamedPod[],
  diagnostics: Diagnostics,
): Map<UsageRow, string> {
  const controllers = listControllers(pods);
  for (const row of rows) {
    const prefix = GENERATED_NAME.exec(row.pod)?.[1] ?? "";
    const [owner, other] = inNamespaceOf(
      row,
      controllers.filter(({ source }) => isPrefixOf(source, prefix) && hasContainer(source, row)),
    );
    if (!owner) continue;
    if (other) diagnostics.refuse(row.field, describeDoubt(describe(owner.source), describe(other.source)));
    const key = `${row.namespace}/${row.pod}`;
    owner.measured.set(key, [...(owner.measured.get(key) ?? []), row]);
  }
  return new Map(controllers.flatMap((controller) => pairUp(controller, diagnostics)));
}

function listControllers(pods: readonly NamedPod[]): Controller[] {
  const controllers = new Map<PodSource, Controller>();
  for (const replica of pods.filter(({ source }) => INFIXES.has(source.kind))) {
    const { source, identity } = replica;
    if (!controllers.has(source))
      controllers.set(source, { source, namespace: identity.namespace, replicas: [], measured: new Map() });
    controllers.get(source)?.replicas.push(replica);
  }
  return [...controllers.values()];
}

function isPrefixOf({ kind, identity }: PodSource, prefix: string): boolean {
  const start = `${identity.name}-`.slice(0, LONGEST_PREFIX);
  if (!prefix.startsWith(start)) return false;
  const infix = prefix.slice(start.length);
  const isCut = prefix.length === LONGEST_PREFIX && CUT_INFIX.test(infix);
  return isCut || INFIXES.get(kind)?.test(infix) === true;
}

function pairUp({ source, replicas, measured }: Controller, diagnostics: Diagnostics): [UsageRow, string][] {
  const rows = [...measured.values()].flat();
  const stranger = rows.find(({ namespace }) => namespace !== rows[0]?.namespace);
  if (stranger) {
    diagnostics.refuse(
      stranger.field,
      `${describe(source)} names no namespace, and both ${rows[0]?.namespace} and ${stranger.namespace} have such pods; use kubectl top with --namespace`,
    );
  } else if (measured.size > 0 && measured.size !== replicas.length) {
    const outcome =
      measured.size > replicas.length
        ? "oomlab takes the pods that use the most memory"
        : "the other replicas get no usage from this file";
    diagnostics.note(
      `warning: the usage lists ${measured.size} of the pods of ${describe(source)}, and the node runs ${replicas.length}; ${outcome}`,
    );
  }
  const bytesOf = (own: UsageRow[]): number => sum(own.map(({ figures }) => sizesOf(figures)?.kernelBytes ?? 0));
  const largestFirst = [...measured.values()].sort((a, b) => bytesOf(b) - bytesOf(a));
  return replicas.flatMap(({ pod }, index) =>
    (largestFirst[index] ?? []).map((row): [UsageRow, string] => [row, containerId(pod, { name: row.container })]),
  );
}

function hasContainer({ pod }: PodSource, { container }: UsageRow): boolean {
  return runningContainers(pod).some(({ name }) => name === container);
}

function describe({ kind, identity: { name, namespace } }: PodSource): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}
