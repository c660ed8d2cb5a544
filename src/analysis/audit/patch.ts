import { isDeepStrictEqual } from "node:util";
import {
  type Amounts,
  type Container,
  type Pod,
  RESOURCE_NAMES,
  type ResourceName,
  type Resources,
} from "../../kubernetes/pod.ts";
import { CONTROLLER_KINDS } from "../../manifests/object-schemas.ts";
import type { PodSource } from "../../manifests/pod-source.ts";
import { applyChange, type Fix } from "../../model/fix.ts";
import { groupBy } from "../../util/group-by.ts";
import { exactQuantity } from "../../util/quantity.ts";
import type { AuditContainer } from "./audit-node.ts";

/** The controllers in the input, by KIND/NAME. */
export type Templates = ReadonlyMap<string, PodSource[]>;

export interface PatchTarget {
  /** Why the change must be made by hand, and where. */
  whyNoPatch(fix: Fix): string | undefined;
  patchFor(fix: Fix): object;
}

const API_GROUPS = new Map([
  ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"].map((kind) => [kind, "apps/v1"] as const),
  ...["Job", "CronJob"].map((kind) => [kind, "batch/v1"] as const),
]);

/** The annotation by which a webhook marks a pod, and the containers that it adds. */
const INJECTORS = new Map([
  ["sidecar.istio.io/status", /^istio-(proxy|init|validation)$/],
  ["linkerd.io/proxy-version", /^linkerd-(proxy|init|network-validator)$/],
  ["vault.hashicorp.com/agent-inject-status", /^vault-agent(-init)?$/],
  ["dapr.io/enabled", /^daprd$/],
]);

export function listTemplates(sources: readonly PodSource[]): Templates {
  return groupBy(
    sources.filter(({ kind }) => kind !== "Pod"),
    ({ kind, identity }) => `${kind}/${identity.name}`,
  );
}

/** `pods` are all of its owner's. */
export function patchTargetOf(
  { owner, source }: AuditContainer,
  pods: readonly Pod[],
  templates: Templates,
): PatchTarget {
  const { kind, name, namespace } = owner;
  const template = templates
    .get(`${kind}/${name}`)
    ?.findLast(({ identity }) => (identity.namespace ?? namespace) === namespace);
  const annotations = source.field.at("metadata", "annotations");
  const inTemplate = new Set(template?.pod.containers.map((one) => one.name));
  const isInjected = (container: string): boolean =>
    template
      ? !inTemplate.has(container)
      : [...INJECTORS].some(([annotation, names]) => names.test(container) && annotations.at(annotation).value);
  const specPath = CONTROLLER_KINDS.get(kind)?.specPath;
  return {
    whyNoPatch(fix) {
      if (source.identity.staticUid) return "it is a static pod, so change its manifest on the node";
      if (!specPath && source.owners.length + Number(source.kind !== "Pod") > 0)
        return `${kind} ${name} creates these pods, so change the resources in that object`;
      const injected = [...changedResources(fix, pods).keys()].filter(isInjected);
      if (injected.length > 0 && isOneRevision(fix, pods))
        return `a webhook adds ${injected.join(" and ")}, so change the webhook's settings`;
      const hasOneRevision = isOneRevision(fix, pods) && (!template || lowersNothingIn(fix, pods, template.pod));
      return hasOneRevision
        ? undefined
        : "the pods belong to different revisions that need different patches, so wait for the rollout to finish, or make the change by hand";
    },
    patchFor(fix) {
      const changed = changedResources(fix, pods);
      const all = [
        ...groupBy(
          pods.flatMap((pod) => pod.containers),
          (one) => one.name,
        ).values(),
      ].map(([first]) => first);
      const entryOf = (one: Container): object => ({ name: one.name, ...changed.get(one.name) });
      const [init, regular] = [
        all.filter(({ role }) => role !== "regular"),
        all.filter(({ role }) => role === "regular"),
      ];
      const [pod] = pods;
      const spec = {
        ...(pod?.resources && toManifest(pod.resources, applyChange(pod, fix.change).resources ?? pod.resources)),
        // kustomize moves the containers that a patch lists to the front, and init containers must keep their order.
        ...(init.some((one) => changed.has(one.name)) && {
          initContainers: init.filter((one) => !isInjected(one.name)).map(entryOf),
        }),
        ...(regular.some((one) => changed.has(one.name)) && {
          containers: regular.filter((one) => changed.has(one.name)).map(entryOf),
        }),
      };
      const path = specPath ? [...specPath, "template", "spec"] : ["spec"];
      return {
        apiVersion: API_GROUPS.get(kind) ?? "v1",
        kind,
        metadata: { name, ...((template ?? source).identity.namespace && { namespace }) },
        ...path.reduceRight<object>((inner, key) => ({ [key]: inner }), spec),
      };
    },
  };
}

/** By container name, as a manifest has them. */
function changedResources({ change }: Fix, pods: readonly Pod[]): Map<string, object> {
  return new Map(
    pods.flatMap((pod) =>
      applyChange(pod, change).containers.flatMap(({ name, resources }, index) => {
        const manifest = toManifest(pod.containers[index]?.resources ?? resources, resources);
        return manifest ? [[name, manifest] as const] : [];
      }),
    ),
  );
}

/** Whether all pods have the same containers, and one patch gives each pod exactly the change that was checked. */
function isOneRevision(fix: Fix, pods: readonly Pod[]): boolean {
  const [first] = pods;
  const namesOf = ({ containers }: Pod): string =>
    containers
      .map(({ name }) => name)
      .sort()
      .join();
  const [names, changed] = [first && namesOf(first), changedResources(fix, pods)];
  return pods.every((pod) => namesOf(pod) === names && isDeepStrictEqual(changedResources(fix, [pod]), changed));
}

/** A template lacks what admission adds, so it need only have no amount that the patch would lower. */
function lowersNothingIn({ change }: Fix, [pod]: readonly Pod[], template: Pod): boolean {
  const inTemplate = new Map(template.containers.map(({ name, resources }) => [name, resources]));
  return (pod ? applyChange(pod, change).containers : []).every(({ name, resources }) => {
    const stated = change.has(name) ? inTemplate.get(name) : undefined;
    return (["requests", "limits"] as const).every((part) =>
      RESOURCE_NAMES.every((resource) => (stated?.[part][resource] ?? 0) <= (resources[part][resource] ?? Infinity)),
    );
  });
}

/** A new limit comes with its request, which a manifest that states none would otherwise take from it. */
function toManifest(before: Resources, after: Resources): { resources: object } | undefined {
  const names = RESOURCE_NAMES.filter(
    (name) => before.requests[name] !== after.requests[name] || before.limits[name] !== after.limits[name],
  );
  const quantitiesOf = (amounts: Amounts, some: readonly ResourceName[]): object =>
    Object.fromEntries(
      some.map((name) => [name, name === "cpu" ? `${amounts.cpu}m` : exactQuantity(amounts.memory ?? 0)]),
    );
  const limited = names.filter((name) => before.limits[name] !== after.limits[name]);
  const limits = limited.length > 0 && { limits: quantitiesOf(after.limits, limited) };
  return names.length > 0 ? { resources: { requests: quantitiesOf(after.requests, names), ...limits } } : undefined;
}
