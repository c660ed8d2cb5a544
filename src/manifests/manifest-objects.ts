import type { Diagnostics } from "../input/diagnostics.ts";
import { type Field, isMapping } from "../input/field.ts";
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

export interface ReadOptions {
  /** For a gate, which a failed render would otherwise pass. */
  refusesEmptyFile?: boolean;
  signal?: AbortSignal;
}

/** Every object in the files, with Lists unpacked. */
export async function readObjects(
  paths: readonly string[],
  diagnostics: Diagnostics,
  { refusesEmptyFile, signal }: ReadOptions = {},
): Promise<ManifestObject[]> {
  const documents: Field[][] = [];
  const files: string[][] = [];
  for (const path of paths) files.push((await diagnostics.attempt(async () => listManifestFiles(path))) ?? []);
  for (const file of new Set(files.flat())) {
    const own = await diagnostics.attempt(() => readManifestFile(file, (warning) => diagnostics.note(warning), signal));
    if (refusesEmptyFile && own?.length === 0 && paths.includes(file))
      diagnostics.add(`${file}: it is empty. Did the command that writes it fail?`);
    documents.push(own ?? []);
  }
  return documents.flat().flatMap((document) => objectsIn(document, diagnostics));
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
    const isObject = ["apiVersion", "metadata", "spec"].some((key) => key in value);
    return isObject ? refuse(field.at("kind"), "is missing") : [{ kind: "document with no kind", field }];
  }
  if (typeof kind !== "string" || !/^[a-z][a-z0-9]*$/i.test(kind))
    return refuse(field.at("kind"), "must be a kind such as Pod");
  // The API server's own lists, such as PodList, leave the kind off their items.
  if (kind.endsWith("List") && Array.isArray(value.items))
    return unpack(field.at("items"), kind.slice(0, -"List".length) || undefined);

  const group = /^([\w.-]+)\//.exec(typeof value.apiVersion === "string" ? value.apiVersion : "")?.[1] ?? "";
  if (group.includes(".") && !["scheduling.k8s.io", "node.k8s.io"].includes(group))
    return [{ kind: KINDS_READ.includes(kind) ? `${kind}.${group}` : kind, group, field }];
  const meant = !KINDS_READ.includes(kind) && findLikelyMeant(kind, [...KINDS_READ, "List"]);
  return meant ? refuse(field.at("kind"), `there is no kind ${kind}; did you mean ${meant}?`) : [{ kind, field }];
}
