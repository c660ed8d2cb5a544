import type { Diagnostics } from "../input/diagnostics.ts";
import { parseDocuments } from "../input/documents.ts";
import { type Field, isMapping } from "../input/field.ts";
import { readInput } from "../input/text-file.ts";
import { findLikelyMeant } from "../util/spelling.ts";
import { CONTROLLER_KINDS } from "./object-schemas.ts";

export interface ManifestObject {
  /** A custom kind that shares a built-in one's name has its group added. */
  kind: string;
  field: Field;
}

const KINDS_READ = ["Pod", "Node", "PriorityClass", "LimitRange", "RuntimeClass", ...CONTROLLER_KINDS.keys()];
/** An alias can put a List inside itself. */
const LONGEST_LIST_PATH = 6;

/** Every object in the files, with Lists unpacked. */
export async function readObjects(paths: readonly string[], diagnostics: Diagnostics): Promise<ManifestObject[]> {
  const files: Field[][] = [];
  for (const path of new Set(paths)) {
    await diagnostics.attempt(async () => {
      const { name, text } = await readInput(path);
      const documents = parseDocuments(text, name, (warning) => diagnostics.note(warning));
      if (documents.length === 0) diagnostics.note(`${name}: warning: it is empty`);
      files.push(documents);
    });
  }
  return files.flat().flatMap((document) => objectsIn(document, diagnostics));
}

function objectsIn(field: Field, diagnostics: Diagnostics, impliedKind?: string): ManifestObject[] {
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
    const isObject = ["apiVersion", "metadata", "spec", "items"].some((key) => key in value);
    return isObject ? refuse(field.at("kind"), "is missing") : [{ kind: "document with no kind", field }];
  }
  if (typeof kind !== "string" || !/^[a-z][a-z0-9]*$/i.test(kind))
    return refuse(field.at("kind"), "must be a kind such as Pod");
  // The API server's own lists, such as PodList, leave the kind off their items.
  if (kind.endsWith("List") && Array.isArray(value.items))
    return unpack(field.at("items"), kind.slice(0, -"List".length) || undefined);

  const group = /^([\w.-]+)\//.exec(typeof value.apiVersion === "string" ? value.apiVersion : "")?.[1] ?? "";
  if (group.includes(".") && !["scheduling.k8s.io", "node.k8s.io"].includes(group))
    return [{ kind: KINDS_READ.includes(kind) ? `${kind}.${group}` : kind, field }];
  const meant = !KINDS_READ.includes(kind) && findLikelyMeant(kind, [...KINDS_READ, "List"]);
  return meant ? refuse(field.at("kind"), `there is no kind ${kind}; did you mean ${meant}?`) : [{ kind, field }];
}
