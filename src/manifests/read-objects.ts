import { readFileSync, statSync } from "node:fs";
import { Diagnostics } from "../input/diagnostics.ts";
import { STANDARD_INPUT } from "../input/text-file.ts";
import { listSome } from "../util/spelling.ts";
import { plural } from "../util/text.ts";
import { listManifestFiles, readManifestFile } from "./manifest-files.ts";
import { KINDS_READ, type ManifestObject, NOT_OBJECTS, objectsIn } from "./manifest-objects.ts";
import { withoutCopies, withoutReplaced } from "./object-copies.ts";
import { bundleAround, bundleByLayout, isListOfErrors, mayHoldPods } from "./support-bundle.ts";

/** The parser that gives each mistake a line and column is too slow for a larger folder. */
const MOST_LOCATED_FILES = 200;

export interface ReadOptions {
  signal?: AbortSignal;
}

interface ManifestFile {
  path: string;
  objects: ManifestObject[];
  mistakes: string[];
  warnings: string[];
}

/** Every object in the files and folders, once, with Lists unpacked. */
export async function readObjects(
  paths: readonly string[],
  diagnostics: Diagnostics,
  { signal }: ReadOptions = {},
): Promise<ManifestObject[]> {
  const byPath = new Map<string, ManifestFile>();
  const objects = new Set<ManifestObject>();
  for (const path of paths) {
    const names = await diagnostics.attempt(async () => listManifestFiles(path));
    if (!names) continue;
    const files: ManifestFile[] = [];
    for (const name of names) {
      const file = byPath.get(name) ?? (await readFile(name, names.length <= MOST_LOCATED_FILES, signal));
      byPath.set(name, file);
      files.push(file);
    }
    for (const object of await gather(path, files, diagnostics, signal)) objects.add(object);
  }
  return withoutCopies([...objects]);
}

async function readFile(path: string, isLocated: boolean, signal?: AbortSignal): Promise<ManifestFile> {
  const warnings: string[] = [];
  const own = new Diagnostics((warning) => warnings.push(warning));
  const documents = isNullList(path)
    ? []
    : await own.attempt(() => readManifestFile(path, (text) => own.note(text), { isLocated, signal }));
  const objects = documents?.flatMap((document) => objectsIn(document, own)) ?? [];
  if (isListOfErrors(path) && objects.some(({ field }) => Object.keys(Object(field.value)).length > 0))
    own.add(
      `${path}: the collector could not list some Pods or Nodes, and this file says why. Collect the bundle again, or remove this file to judge the rest`,
    );
  return { path, objects, mistakes: own.mistakes, warnings };
}

/** A collector that is written in Go saves an empty list as `null`. */
function isNullList(path: string): boolean {
  if (bundleByLayout(path) === undefined && !isListOfErrors(path)) return false;
  try {
    return statSync(path).size <= "null\n".length && readFileSync(path, "utf8").trim() === "null";
  } catch {
    // The later attempt to read the file reports why it cannot be read.
    return false;
  }
}

/** The objects of one file or folder. A support bundle has many files that are no manifests, so only some mistakes count. */
async function gather(
  path: string,
  files: readonly ManifestFile[],
  diagnostics: Diagnostics,
  signal?: AbortSignal,
): Promise<ManifestObject[]> {
  const name = path === STANDARD_INPUT ? "standard input" : path;
  const bundles = new Set(
    files.filter(({ objects }) => objects.some(isDumped)).flatMap((file) => bundleByLayout(file.path) ?? []),
  );
  const bundleOf = new Map<ManifestObject, string | undefined>();
  const unread: string[] = [];
  let hasMistakes = false;
  for (const file of files) {
    const bundle = bundleAround(file.path, bundles);
    const mistakes = [...file.mistakes];
    if (bundle && bundleByLayout(file.path) && file.objects.some(({ kind }) => NOT_OBJECTS.includes(kind)))
      mistakes.push(`${file.path}: this file should hold Pods or Nodes, but holds something else. Collect it again`);
    if (bundle && mistakes.length > 0 && !(await mayHoldPods(file.path, signal))) {
      unread.push(file.path);
      continue;
    }
    hasMistakes ||= mistakes.length > 0;
    for (const mistake of mistakes) diagnostics.add(mistake);
    for (const warning of file.warnings) diagnostics.note(warning);
    for (const object of file.objects) bundleOf.set(object, bundle);
  }
  if (unread.length > 0)
    diagnostics.note(
      `Skipped ${plural(unread.length, "unreadable file")} with no sign of a Pod or a Node: ${listSome(unread, 3)}`,
    );

  const objects = [...bundleOf.keys()];
  if (bundles.size > 0 && files.length > 1) noteNamespaces(name, objects, diagnostics);
  // A cluster may really have no object of the kind that was asked for.
  if (!hasMistakes && objects.length === 0) diagnostics.note(`${name}: warning: it lists no object`);
  else if (!hasMistakes && objects.every(({ kind }) => NOT_OBJECTS.includes(kind)))
    diagnostics.add(`${name}: it has no Kubernetes object. Check that the command that writes it succeeded`);

  const isRead = ({ kind }: ManifestObject): boolean => KINDS_READ.includes(kind);
  // Outside a bundle, Pods of one name on different nodes may come from different clusters.
  const clusterOf = (one: ManifestObject): unknown => bundleOf.get(one) ?? one.field.at("spec", "nodeName").value;
  const current = new Set(withoutReplaced(objects.filter(isRead), clusterOf, diagnostics));
  return objects.filter((object) => !isRead(object) || current.has(object));
}

function isDumped({ kind, field }: ManifestObject): boolean {
  return (kind === "Pod" || kind === "Node") && Boolean(field.at("metadata", "uid").value);
}

function noteNamespaces(name: string, objects: readonly ManifestObject[], diagnostics: Diagnostics): void {
  const pods = objects.filter(({ kind }) => kind === "Pod");
  const { size } = new Set(pods.map(({ field }) => field.at("metadata", "namespace").value));
  diagnostics.note(
    `${name}: this bundle has Pods of ${plural(size, "namespace")}. Pods that its collector left out are not judged`,
  );
}
