import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, isMapping, valueAt } from "../input/field.ts";
import { findLikelyMeant } from "../util/spelling.ts";
import { CONTROLLER_KINDS } from "./object-schemas.ts";

export interface ManifestObject {
  /** A custom kind that shares a built-in one's name has its group added. */
  kind: string;
  /** Of a custom kind. */
  group?: string;
  field: Field;
}

export const KINDS_READ = ["Pod", "Node", "PriorityClass", "LimitRange", "RuntimeClass", ...CONTROLLER_KINDS.keys()];
const LONGEST_LIST_PATH = 6;
/** A folder may hold other YAML too, such as a chart's values. */
const NO_KIND = "document with no kind";
const KUBELET_SUMMARY = "kubelet summary (--usage reads it)";
/** The labels that are used in place of a kind for a document that is not a Kubernetes object. */
export const NOT_OBJECTS = [NO_KIND, KUBELET_SUMMARY];
/** The API server's replies that name objects and leave out their specs. */
const SUMMARY_KINDS = ["Table", "PartialObjectMetadata", "PartialObjectMetadataList"];

/**
 * Client libraries leave the kind out. An object then gets the kind of the first row whose fields it all has. An API
 * server always fills in these fields.
 */
const KINDS_BY_FIELDS = [
  ["Pod", "spec.containers", "status.phase"],
  ["Pod", "spec.containers", "spec.nodeName"],
  ["Node", "status.nodeInfo"],
  ["Node", "status.capacity.memory"],
  ["CronJob", "metadata.uid", "spec.jobTemplate.spec.template"],
  ["Job", "metadata.uid", "spec.template.spec.containers", "spec.backoffLimit"],
  ["DaemonSet", "metadata.uid", "spec.template.spec.containers", "status.desiredNumberScheduled"],
  ["StatefulSet", "metadata.uid", "spec.template.spec.containers", "spec.podManagementPolicy"],
  ["Deployment", "metadata.uid", "spec.template.spec.containers", "spec.progressDeadlineSeconds"],
  ["ReplicaSet", "metadata.uid", "spec.template.spec.containers", "spec.selector.matchLabels", "spec.replicas"],
  ["PriorityClass", "metadata.uid", "value", "preemptionPolicy"],
  ["RuntimeClass", "metadata.uid", "handler"],
  ["LimitRange", "metadata.uid", "spec.limits.0.type"],
];
/** Python's client renames every field in `to_dict()`. */
const SNAKE_CASE_FIELDS = [
  ...["api_version", "metadata.resource_version", "metadata.owner_references", "metadata.creation_timestamp"],
  ...["spec.node_name", "spec.init_containers", "spec.priority_class_name"],
  ...["status.node_info", "status.container_statuses", "status.qos_class"],
];
const BEFORE_STATUS = ["apiVersion", "kind", "metadata", "spec"];
const ERROR_KEY = /^error(?: from server.*)?$/i;

export function objectsIn(field: Field, diagnostics: Diagnostics, impliedKind?: string): ManifestObject[] {
  const refuse = (part: Field, message: string): [] => {
    diagnostics.refuse(part, message);
    return [];
  };
  const unpack = (list: Field, itemKind?: string): ManifestObject[] =>
    list.path.length > LONGEST_LIST_PATH
      ? refuse(list, "is nested too deeply")
      : list.items().flatMap((item) => (item.value === null ? [] : objectsIn(item, diagnostics, itemKind)));

  const { value } = field;
  if (Array.isArray(value)) {
    const isPlainData = value.length > 0 && !value.flat().some(isMapping) && field.path.length === 0;
    return isPlainData ? [{ kind: NO_KIND, field }] : unpack(field);
  }
  if (!isMapping(value)) return refuse(field, "must be a Kubernetes object");
  const group = /^([\w.-]+)\//.exec(typeof value.apiVersion === "string" ? value.apiVersion : "")?.[1] ?? "";
  const isCustom = group.includes(".") && !["scheduling.k8s.io", "node.k8s.io"].includes(group);
  if (
    !isCustom &&
    "metadata" in value &&
    SNAKE_CASE_FIELDS.some((path) => valueAt(value, path.split(".")) !== undefined)
  )
    return refuse(
      field,
      "has snake_case keys, as Python's to_dict() writes them. Save the result of ApiClient().sanitize_for_serialization() instead",
    );
  const kind = value.kind || impliedKind || (isCustom && !("items" in value) ? undefined : kindByFields(field));
  if (kind === undefined) {
    const mistake = findMistakeOfNoKind(field, value);
    return mistake ? refuse(...mistake) : [{ kind: isKubeletSummary(field) ? KUBELET_SUMMARY : NO_KIND, field }];
  }
  if (typeof kind !== "string" || !/^[a-z][a-z0-9]*$/i.test(kind))
    return refuse(field.at("kind"), "must be a kind such as Pod");
  if (kind === "Status" && group === "")
    return refuse(
      field,
      "is the API server's reply to a request that failed. Read its message, and dump the objects again",
    );
  if (group === "meta.k8s.io" && SUMMARY_KINDS.includes(kind))
    return refuse(field.at("kind"), `a ${kind} leaves out the objects' specs. Dump them with kubectl get -o json`);
  // The API server's own lists, such as PodList, leave the kind off their items.
  const itemKind = /^(.*)List$/.exec(kind)?.[1];
  if (itemKind !== undefined && (Array.isArray(value.items) || ["", ...KINDS_READ].includes(itemKind))) {
    // JavaScript's client renames the token, and Rancher's bundles write an empty one as "null".
    const marks = ["continue", "_continue", "remainingItemCount"].map((key) => field.at("metadata", key).value);
    if (marks.some((mark) => mark && mark !== "null"))
      return refuse(
        field.at("metadata"),
        "this is only one page of a longer list. Dump all of it with kubectl get -o json, which fetches every page",
      );
    // Go writes an empty list as null.
    if (value.items !== null && !Array.isArray(value.items))
      return refuse(field.at("items"), "is missing or is not a list, so the file may be cut short");
    return unpack(field.at("items"), itemKind || undefined);
  }

  if (isCustom) return [{ kind: KINDS_READ.includes(kind) ? `${kind}.${group}` : kind, group, field }];
  const meant = !KINDS_READ.includes(kind) && findLikelyMeant(kind, [...KINDS_READ, "List"]);
  return meant ? refuse(field.at("kind"), `there is no kind ${kind}; did you mean ${meant}?`) : [{ kind, field }];
}

function kindByFields(field: Field): string | undefined {
  const has = (path: string): boolean => (valueAt(field.value, path.split(".")) ?? null) !== null;
  // YAML that is cut short is still valid, but a List has then lost its metadata, which comes after the items.
  if (field.at("items").value !== undefined) return field.isFromJson || has("metadata") ? "List" : undefined;
  return KINDS_BY_FIELDS.find(([, ...paths]) => has("metadata") && paths.every(has))?.[0];
}

function isKubeletSummary(field: Field): boolean {
  return field.at("node", "nodeName").value !== undefined && field.at("pods").value !== undefined;
}

/** Undefined for a document that can be skipped without losing a pod. */
function findMistakeOfNoKind(field: Field, value: Record<string, unknown>): [Field, string] | undefined {
  const kind = field.at("kind");
  if (isKubeletSummary(field)) return undefined;
  if ("items" in value) return [kind, "is missing. kubectl writes it last, so the file may be cut short"];
  if (Object.keys(value).some((key) => ERROR_KEY.test(key)))
    return [field, "is an error message, so the command that wrote this file failed. Run that command again"];
  if (field.at("metadata", "uid").value) {
    // The status comes last, so YAML that has none may be a Pod or a Node that is cut short.
    const mayBeCut =
      !field.isFromJson && field.path.length === 0 && Object.keys(value).every((key) => BEFORE_STATUS.includes(key));
    return mayBeCut || field.at("spec", "containers").value ? [kind, "is missing"] : undefined;
  }
  if ([value.pods, value.manifests].some((part) => part !== undefined && typeof part !== "number"))
    return [field, "is a workload, not a Kubernetes object"];
  if (BEFORE_STATUS.some((key) => key !== "kind" && key in value)) return [kind, "is missing"];
  const text = JSON.stringify(value);
  return [/"spec":/i, /"containers":\[/i, /"node_?name":"[^"]/i].every((mark) => mark.test(text))
    ? [field, "holds Pods in a form that oomlab does not read. Dump them with kubectl get pods -A -o json"]
    : undefined;
}
