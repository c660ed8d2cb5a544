import { isDeepStrictEqual } from "node:util";
import type { Diagnostics } from "../input/diagnostics.ts";
import type { Field } from "../input/field.ts";
import { withDraClaims } from "../kubernetes/dra.ts";
import { type Pod, runningContainers, SYSTEM_PRIORITIES } from "../kubernetes/pod.ts";
import { type QosClass, qosClass, withStatusQosClass } from "../kubernetes/qos.ts";
import { labelsOf } from "./labels.ts";
import { type ContainerDefaults, withContainerDefaults } from "./limit-ranges.ts";
import type { ManifestObject } from "./manifest-objects.ts";
import { readMemoryVolumes } from "./memory-volumes.ts";
import {
  CONTROLLER_KINDS,
  controllerSchema,
  controllerSpecSchema,
  type Metadata,
  podSchema,
} from "./object-schemas.ts";
import type { PodGroup } from "./operators.ts";
import { listResizedInPlace, listRestartingAfterOom } from "./pod-history.ts";
import { findPodMistakes } from "./pod-mistakes.ts";
import { type PodSpec, toPod } from "./pod-schema.ts";
import { containerNamesById, draClaimsOf, type PodStatus, withStatus } from "./pod-status.ts";
import { findSkipReason, hasNothingToRun } from "./skip-reason.ts";
import { templateKeyOf } from "./template-key.ts";
import { type OperatingSystem, systemOfPod } from "./windows.ts";

/** The names and ids by which a cluster and its kernel logs identify a pod. */
export interface PodIdentity {
  name: string;
  namespace?: string;
  uid?: string;
  /** A static pod's cgroup has this uid, not that of its mirror in the API. */
  staticUid?: string;
  nodeName?: string;
  containerNamesById: ReadonlyMap<string, string>;
}

/** A Pod, or a controller that creates pods. */
export interface PodSource extends ManifestObject {
  specField: Field;
  pod: Pod;
  identity: PodIdentity;
  /** `isUnowned` marks an owner that, according to the dump, has no owner itself. */
  owners: { kind: string; name: string; isUnowned?: boolean }[];
  /** The pod's labels. For a controller, these are the labels of its template. */
  labels: Record<string, string>;
  count: number;
  firstOrdinal: number;
  /** Only a Pod from a cluster has one. */
  phase?: string;
  statedQos?: QosClass;
  /** Two pods of one owner have the same key only if they come from the same template. */
  templateKey: string;
  /** Containers that do not run now, were last OOMKilled, and will restart. */
  restartingAfterOom: string[];
  /** Running containers that may still have the `oom_score_adj` of an earlier memory request. */
  resizedInPlace: string[];
  /** False for a Pod that was dumped without `managedFields`, the only record of a resize. */
  showsResizes: boolean;
  /** By container, how much it can write to memory-backed volumes. A container with no such volume has no entry. */
  memoryVolumeBytes: Map<string, number>;
  /** The running pod as it was before a rendered template was applied to it. */
  beforeChange?: Pod;
  labelsBeforeChange?: Record<string, string>;
  unknownPriorityClass?: string;
  unknownRuntimeClass?: string;
  /** A LimitRange gave it resources. */
  isFilledIn: boolean;
  /** The only system that its spec lets it run on. */
  system?: OperatingSystem;
  /** Why it starts no pod on a Linux node. */
  skipReason?: string;
}

export interface Priorities {
  byClass: ReadonlyMap<string, number>;
  globalDefault: number;
}

/** The objects that an API server uses to complete a new pod. */
export interface Admission {
  priorities: Priorities;
  containerDefaults: ContainerDefaults[];
  /** By RuntimeClass. */
  overheadBytes: ReadonlyMap<string, number>;
  windowsRuntimes: ReadonlySet<unknown>;
}

/** `podGroup` is given for an operator's object, which may have several groups of pods. */
export function readPodSource(
  object: ManifestObject & { podGroup?: PodGroup },
  { priorities, containerDefaults, overheadBytes, windowsRuntimes }: Admission,
  diagnostics: Diagnostics,
): PodSource | undefined {
  const { kind, field, podGroup } = object;
  const toSource = (metadata: Metadata, spec: PodSpec, holder: Field, status: PodStatus = {}): PodSource => {
    const specField = holder.at("spec");
    const identity = identityOf(field, metadata, spec, status);
    const stated = toPod(identity.name, spec);
    const isAdmitted = kind === "Pod" && Boolean(identity.uid ?? status.phase);
    const pod = isAdmitted
      ? stated
      : withContainerDefaults(stated, { namespace: identity.namespace, field }, containerDefaults, diagnostics);
    const isFilledIn = pod !== stated && !isDeepStrictEqual(pod, stated);
    const proviso = isFilledIn ? ", with the defaults of a LimitRange in the manifests" : "";
    diagnostics.refuseAll(
      specField,
      findPodMistakes(pod).map(({ path, message }) => ({ path, message: message + proviso })),
    );
    const overheadMemoryBytes = spec.overhead?.memory ?? overheadBytes.get(spec.runtimeClassName ?? "");
    const statedQos = status.qosClass ?? undefined;
    const running = withStatusQosClass(withKubeletView(withStatus(pod, status), spec, status), statedQos);
    const restartingAfterOom = listRestartingAfterOom(field);
    const labels = labelsOf(holder.at("metadata", "labels"));
    const system = systemOfPod(specField, windowsRuntimes);
    // A Pod that is on a node runs on that node's system, whatever its spec asks for.
    const isForWindows = system === "windows" && !(isAdmitted && identity.nodeName);
    const skipReason = isAdmitted ? undefined : findSkipReason(field);
    // A pod is Pending until its last container has started.
    const hasStarted = status.phase === "Pending" && runningContainers(running).length + restartingAfterOom.length > 0;
    return {
      kind,
      field,
      specField,
      pod: {
        ...running,
        priority: priorityOf(spec, identity, priorities),
        ...(overheadMemoryBytes && { overheadMemoryBytes }),
      },
      identity,
      owners: (metadata.ownerReferences ?? []).map((owner) => ({ kind: owner.kind, name: owner.name })),
      labels,
      count: 1,
      firstOrdinal: 0,
      phase: hasStarted ? "Running" : (status.phase ?? undefined),
      unknownPriorityClass: isPriorityKnown(spec, priorities) ? undefined : (spec.priorityClassName ?? undefined),
      unknownRuntimeClass:
        overheadMemoryBytes === undefined && !isAdmitted ? (spec.runtimeClassName ?? undefined) : undefined,
      statedQos,
      templateKey: templateKeyOf(pod, labels) + (podGroup?.suffix ?? ""),
      restartingAfterOom,
      resizedInPlace: isAdmitted ? listResizedInPlace(field, running) : [],
      showsResizes: !isAdmitted || field.at("metadata", "managedFields").items().length > 0,
      memoryVolumeBytes: readMemoryVolumes(specField, diagnostics),
      isFilledIn,
      system,
      skipReason: isForWindows ? "for Windows" : skipReason,
    };
  };

  const controllerKind = CONTROLLER_KINDS.get(podGroup ? "Deployment" : kind);
  if (!controllerKind) {
    const pod = diagnostics.parse(field, podSchema);
    return pod && toSource(pod.metadata, pod.spec, field, pod.status ?? {});
  }
  const specField = podGroup?.spec ?? field.at(...controllerKind.specPath);
  const controller = diagnostics.parse(field, controllerSchema);
  const spec = diagnostics.parse(specField, controllerSpecSchema);
  if (!controller || !spec) return undefined;
  const name = `${controller.metadata.name ?? controller.metadata.generateName}${podGroup?.suffix ?? ""}`;
  return {
    ...toSource({ ...controller.metadata, name }, spec.template.spec, specField.at("template")),
    count: hasNothingToRun(field) ? 0 : controllerKind.podCount(spec),
    firstOrdinal: spec.ordinals?.start ?? 0,
  };
}

function identityOf(object: Field, metadata: Metadata, spec: PodSpec, status: PodStatus): PodIdentity {
  const mirrored = object.at("metadata", "annotations", "kubernetes.io/config.mirror").value;
  return {
    name: metadata.name ?? metadata.generateName ?? "",
    namespace: metadata.namespace || undefined,
    uid: metadata.uid || undefined,
    staticUid: typeof mirrored === "string" ? mirrored : undefined,
    nodeName: spec.nodeName || undefined,
    containerNamesById: containerNamesById(status),
  };
}

function withKubeletView(pod: Pod, spec: PodSpec, status: PodStatus): Pod {
  // On Kubernetes 1.34, even empty pod-level resources decide the QoS class. A dumped Pod's status shows whether its
  // cluster behaves so.
  const isDecidedByNothing =
    spec.resources &&
    !pod.resources &&
    qosClass(pod) !== "BestEffort" &&
    (status.qosClass ?? "BestEffort") === "BestEffort";
  return withDraClaims(
    { ...pod, ...(isDecidedByNothing && { resources: { requests: {}, limits: {} } }) },
    draClaimsOf(status),
  );
}

function isPriorityKnown({ priority, priorityClassName: name }: PodSpec, { byClass }: Priorities): boolean {
  return !name || typeof priority === "number" || SYSTEM_PRIORITIES.has(name) || byClass.has(name);
}

function priorityOf(spec: PodSpec, { staticUid }: PodIdentity, { byClass, globalDefault }: Priorities): number {
  const className = spec.priorityClassName;
  const priority =
    SYSTEM_PRIORITIES.get(className ?? "") ??
    spec.priority ??
    (className ? (byClass.get(className) ?? 0) : globalDefault);
  // The kubelet takes every static pod for a critical one.
  return staticUid ? Math.max(priority, Math.min(...SYSTEM_PRIORITIES.values())) : priority;
}
