import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, isMapping } from "../input/field.ts";
import { STANDARD_INPUT } from "../input/text-file.ts";
import { findLikelyMeant } from "../util/spelling.ts";
import { listManifestFiles, readManifestFile } from "./manifest-files.ts";
import { CONTROLLER_KINDS } from "./object-schemas.ts";

export interface ManifestObject {
  /** A custom kind that shares a built-in one's name has its group added. */
  kind: string;
  /** Of a custom kind. */
  group?: string;
  field: Field;
}

const KINDS_READ = ["Pod", "Node", "PriorityClass", "LimitRange", "RuntimeClass", ...CONTROLLER_KINDS.keys()];
const LONGEST_LIST_PATH = 6;
/** A folder may hold other YAML too, such as a chart's values. */
const NO_KIND = "document with no kind";
/** The API server's replies that name objects and leave out their specs. */
const SUMMARY_KINDS = ["Table", "PartialObjectMetadata", "PartialObjectMetadataList"];

export interface ReadOptions {
  signal?: AbortSignal;
}

/** Every object in the files, with Lists unpacked. */
export async function readObjects(
  paths: readonly string[],
  diagnostics: Diagnostics,
  { signal }: ReadOptions = {},
): Promise<ManifestObject[]> {
  const byFile = new Map<string, ManifestObject[]>();
  for (const path of paths) {
    const mistakesBefore = diagnostics.mistakeCount;
    const files = (await diagnostics.attempt(async () => listManifestFiles(path))) ?? [];
    for (const file of files.filter((one) => !byFile.has(one))) {
      const documents = await diagnostics.attempt(() =>
        readManifestFile(file, (text) => diagnostics.note(text), signal),
      );
      byFile.set(file, documents?.flatMap((document) => objectsIn(document, diagnostics)) ?? []);
    }
    if (diagnostics.mistakeCount > mistakesBefore) continue;
    const objects = files.flatMap((file) => byFile.get(file) ?? []);
    const name = path === STANDARD_INPUT ? "standard input" : path;
    // A cluster may really have no object of the kind that was asked for.
    if (objects.length === 0) diagnostics.note(`${name}: warning: it lists no object`);
    else if (objects.every(({ kind }) => kind === NO_KIND))
      diagnostics.add(`${name}: it has no Kubernetes object. Check that the command that writes it succeeded`);
  }
  return [...byFile.values()].flat();
}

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
  if (Array.isArray(value)) return unpack(field);
  if (!isMapping(value)) return refuse(field, "must be a Kubernetes object");
  const kind = value.kind ?? impliedKind;
  if (kind === undefined) {
    if ("pods" in value || "manifests" in value) return refuse(field, "is a workload, not a Kubernetes object");
    if ("items" in value)
      return refuse(field.at("kind"), "is missing. kubectl writes it last, so the file may be cut short");
    if ("Error" in value || "error" in value)
      return refuse(field, "is an error message, so the command that wrote this file failed. Run that command again");
    const isObject = ["apiVersion", "metadata", "spec"].some((key) => key in value);
    return isObject ? refuse(field.at("kind"), "is missing") : [{ kind: NO_KIND, field }];
  }
  if (typeof kind !== "string" || !/^[a-z][a-z0-9]*$/i.test(kind))
    return refuse(field.at("kind"), "must be a kind such as Pod");
  const group = /^([\w.-]+)\//.exec(typeof value.apiVersion === "string" ? value.apiVersion : "")?.[1] ?? "";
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
    if (field.at("metadata", "continue").value || field.at("metadata", "remainingItemCount").value)
      return refuse(
        field.at("metadata"),
        "this is only one page of a longer list. Dump all of it with kubectl get -o json, which fetches every page",
      );
    // Go writes an empty list as null.
    if (value.items !== null && !Array.isArray(value.items))
      return refuse(field.at("items"), "is missing or is not a list, so the file may be cut short");
    return unpack(field.at("items"), itemKind || undefined);
  }

  if (group.includes(".") && !["scheduling.k8s.io", "node.k8s.io"].includes(group))
    return [{ kind: KINDS_READ.includes(kind) ? `${kind}.${group}` : kind, group, field }];
  const meant = !KINDS_READ.includes(kind) && findLikelyMeant(kind, [...KINDS_READ, "List"]);
  return meant ? refuse(field.at("kind"), `there is no kind ${kind}; did you mean ${meant}?`) : [{ kind, field }];
}
