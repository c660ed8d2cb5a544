import { type Field, isMapping } from "../input/field.ts";
import type { ManifestObject } from "./manifest-objects.ts";

/** Pods that are alike, as the spec of a Deployment would give them. */
export interface PodGroup {
  /** Added to the object's name. */
  suffix: string;
  spec: Field;
}

/** The objects of one name, of any kind and in any namespace. */
type ObjectsByName = ReadonlyMap<unknown, readonly ManifestObject[]>;

/** Undefined where the manifests lack something that the pods are made from. */
type PodGroupsOf = (object: Field, byName: ObjectsByName) => PodGroup[] | undefined;

/** Knative adds it to every pod. With its default request and no limit, no such pod is Guaranteed. */
const QUEUE_PROXY = { name: "queue-proxy", resources: { requests: { cpu: "25m" } } };

const OPERATORS = new Map<string, PodGroupsOf>([
  ["Rollout.argoproj.io", rolloutPods],
  ["DeploymentConfig.apps.openshift.io", (object) => [{ suffix: "", spec: object.at("spec") }]],
  ["RayCluster.ray.io", (object) => rayPods(object.at("spec"))],
  ["RayJob.ray.io", (object) => rayPods(object.at("spec", "rayClusterSpec"))],
  ["RayService.ray.io", (object) => rayPods(object.at("spec", "rayClusterConfig"))],
  ["Service.serving.knative.dev", knativePods],
]);

/** These make pods, though their specs may not show it. */
const MAKES_PODS =
  /^(Prometheus(Agent)?|Alertmanager|ThanosRuler|HelmRelease|HelmChart|InferenceService|VirtualMachine|Application|PipelineRun|TaskRun|CatalogSource|OpenTelemetryCollector|RabbitmqCluster|Grafana|Jaeger)$/;
const POD_FIELDS = ["containers", "container", "podTemplate", "replicas", "instances", "nodeSets", "numberOfInstances"];
/** Caches, scanners and policies name an image too. An image makes pods only if one of these says how to run it. */
const RUN_FIELDS = [
  ...["resources", "env", "envFrom", "args", "command", "port", "ports", "size", "storage", "persistence"],
  ...["volumes", "nodeSelector", "affinity", "tolerations", "securityContext"],
];
/** These kinds mention pods in their specs, but create none. */
const MAKES_NO_PODS =
  /((apiextensions|admissionregistration|networking)\.k8s\.io|kyverno\.io|gatekeeper\.sh|keda\.sh|^autoscaling.*|cluster\.x-k8s\.io|machine\.openshift\.io)$/;
/** These describe an image, or pods that only another object starts. */
const DESCRIBES_PODS = /Image(Cache|Catalog|Policy|Repository|Stream)?$|Template$|^(Cluster)?(Task|ServingRuntime)$/;
const DEEPEST_POD_FIELD = 5;

/** Undefined for an object whose pods oomlab cannot work out. */
export function podGroupsOf({ kind, group, field }: ManifestObject, byName: ObjectsByName): PodGroup[] | undefined {
  // OpenShift also takes its DeploymentConfig with no group.
  return OPERATORS.get(`${kind}.${group ?? "apps.openshift.io"}`)?.(field, byName);
}

export function seemsToMakePods({ kind, group, field }: ManifestObject): boolean {
  if (field.at("spec", "template", "spec", "containers").items().length > 0) return true;
  if (group === undefined || MAKES_NO_PODS.test(group) || DESCRIBES_PODS.test(kind)) return false;
  const has = (keys: readonly string[]): boolean => hasField(field.at("spec").value, keys, DEEPEST_POD_FIELD);
  return (
    MAKES_PODS.test(kind) || OPERATORS.has(`${kind}.${group}`) || has(POD_FIELDS) || (has(["image"]) && has(RUN_FIELDS))
  );
}

function hasField(value: unknown, keys: readonly string[], depth: number): boolean {
  if (depth === 0 || typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, part]) => keys.includes(key) || hasField(part, keys, depth - 1));
}

/** A copy of the spec with some fields replaced. It keeps the original's location for messages. */
function specWith(spec: Field, fields: object): Field {
  return spec.withValue({ ...(isMapping(spec.value) && spec.value), ...fields });
}

function findReferred(rollout: Field, byName: ObjectsByName): ManifestObject | undefined {
  const reference = rollout.at("spec", "workloadRef");
  const namespaceOf = (object: Field): unknown => object.at("metadata", "namespace").value;
  return byName
    .get(reference.at("name").value)
    ?.find(
      ({ kind, field }) =>
        kind === reference.at("kind").value &&
        (!namespaceOf(field) || !namespaceOf(rollout) || namespaceOf(field) === namespaceOf(rollout)),
    );
}

function rolloutPods(rollout: Field, byName: ObjectsByName): PodGroup[] | undefined {
  const spec = rollout.at("spec");
  if (!spec.at("workloadRef").value) return [{ suffix: "", spec }];
  const referred = findReferred(rollout, byName);
  const template = referred?.kind === "PodTemplate" ? referred.field : referred?.field.at("spec");
  return template && [{ suffix: "", spec: specWith(template, { replicas: spec.at("replicas").value }) }];
}

/** The controllers from which a Rollout takes its template, and which it then scales to zero. */
export function listScaledDown(byName: ObjectsByName): Set<ManifestObject> {
  const scalesDown = ({ kind, field }: ManifestObject): boolean =>
    kind === "Rollout" &&
    ["onsuccess", "progressively"].includes(String(field.at("spec", "workloadRef", "scaleDown").value));
  return new Set(
    [...byName.values()]
      .flat()
      .filter(scalesDown)
      .flatMap(({ field }) => findReferred(field, byName) ?? []),
  );
}

function rayPods(cluster: Field): PodGroup[] | undefined {
  const head = cluster.at("headGroupSpec");
  if (!head.value) return undefined;
  const workers = cluster
    .at("workerGroupSpecs")
    .items()
    .map((group) => {
      const figure = (name: string, fallback: number): number => Number(group.at(name).value ?? fallback);
      const least = figure("minReplicas", 0);
      const replicas = Math.min(Math.max(figure("replicas", least), least), figure("maxReplicas", Infinity));
      const count = group.at("suspend").value === true ? 0 : replicas * figure("numOfHosts", 1);
      return { suffix: `-${group.at("groupName").value}-worker`, spec: specWith(group, { replicas: count }) };
    });
  return [{ suffix: "-head", spec: specWith(head, { replicas: 1 }) }, ...workers];
}

/** A Service that is scaled to zero has one pod as soon as it is used. */
function knativePods(service: Field): PodGroup[] {
  const template = service.at("spec", "template");
  const annotations = template.at("metadata", "annotations");
  const [leastScale = 1] = ["min-scale", "minScale"].flatMap(
    (name) => annotations.at(`autoscaling.knative.dev/${name}`).value ?? [],
  );
  const own = template.at("spec", "containers").items();
  const named = own.map((one, index) => ({
    name: `user-container${own.length > 1 ? `-${index}` : ""}`,
    ...Object(one.value),
  }));
  const podSpec = specWith(template.at("spec"), { containers: own.length > 0 ? [...named, QUEUE_PROXY] : [] });
  const fields = {
    replicas: Math.max(1, Number(leastScale)),
    template: specWith(template, { spec: podSpec.value }).value,
  };
  return [{ suffix: "", spec: specWith(service.at("spec"), fields) }];
}
