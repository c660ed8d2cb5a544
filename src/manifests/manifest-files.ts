import { readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import type { Say } from "../input/diagnostics.ts";
import { readDocuments } from "../input/documents.ts";
import { type Field, isMapping, valueAt } from "../input/field.ts";
import { type Input, openInput } from "../input/text-file.ts";
import { InputError } from "../util/errors.ts";
import { GiB } from "../util/quantity.ts";

export const LARGEST_DUMP_BYTES = 4 * GiB;
/** The most pods that Kubernetes supports in one cluster. */
export const MOST_OBJECTS = 150_000;
const MANIFEST_FILE = /\.(ya?ml|json)$/i;
/** What `kubectl cluster-info dump` writes between and after its Lists. A log need not end with a line end. */
const LOG_MARK = /(^==== START logs for container .*|==== END logs for container .*|^Cluster info dumped to .*)/m;

/** Lists and mappings that make up most of a dump. Nothing reads them, and some hold secrets. */
const UNREAD_FIELDS = new Set([
  ...["data", "stringData", "binaryData", "images", "tolerations", "env", "envFrom", "args", "command", "ports"],
  ...["securityContext", "livenessProbe", "readinessProbe", "startupProbe"],
]);
/** This annotation repeats the whole object as text, secrets included. */
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** Nothing deeper is read, and copying it could overflow the stack. */
const DEEPEST_FIELD = 32;

/** What is read of each item of these lists. An unread item becomes null, so that messages give the right index. */
const READ_OF_ITEMS = new Map<string, (item: Record<string, unknown>) => unknown>([
  ["managedFields", (entry) => (entry.subresource === "resize" ? entry : null)],
  ["volumes", ({ name, emptyDir }) => (emptyDir ? { name, emptyDir } : null)],
  ["volumeMounts", ({ name, readOnly }) => ({ name, readOnly })],
  ["conditions", ({ type, status }) => ({ type, status })],
]);

/** For a folder, lists the YAML and JSON files below it, except hidden ones. */
export function listManifestFiles(path: string): string[] {
  if (!isFolder(path)) return [path];
  const files = readdirSync(path, { recursive: true, encoding: "utf8" })
    .filter((name) => MANIFEST_FILE.test(name) && !name.split(sep).some((part) => part.startsWith(".")))
    .sort()
    .map((name) => join(path, name))
    .filter((file) => !isFolder(file));
  if (files.length === 0) throw new InputError(`${path}: this folder has no .yaml, .yml or .json file`);
  return files;
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** It refuses a file that is empty or cut short, since pods may be missing from it. */
export async function readManifestFile(
  path: string,
  say: Say,
  { isLocated, signal }: { isLocated: boolean; signal?: AbortSignal },
): Promise<Field[]> {
  const input = openInput(path, LARGEST_DUMP_BYTES, signal);
  const onEndInLog = (): never => {
    throw new InputError(`${input.name}: this dump is cut short inside a container's log. Save the whole dump again`);
  };
  const documents = await readManifests(input, say, { isLocated, onEndInLog });
  if (documents.length > 0) return documents;
  throw new InputError(
    `${input.name}: it is empty, or has only comments. Check that the command that writes it succeeded. If it is meant to be empty, leave it out`,
  );
}

export function readManifests(
  input: Input,
  say: Say,
  { isLocated, onEndInLog }: { isLocated?: boolean; onEndInLog?: () => void } = {},
): Promise<Field[]> {
  let objectCount = 0;
  const { name } = input;
  const trim = (object: unknown): unknown => {
    objectCount += 1;
    if (objectCount > MOST_OBJECTS)
      throw new InputError(
        `${name}: it has more than ${MOST_OBJECTS} objects. Dump one node, with --field-selector spec.nodeName=NAME`,
      );
    return withoutUnreadFields(object);
  };
  return readDocuments(input, say, { trim, isLocated, filter: (lines) => withoutLogs(lines, onEndInLog) });
}

/** Every line keeps its number. */
async function* withoutLogs(chunks: AsyncIterable<string>, onEndInLog?: () => void): AsyncGenerator<string> {
  let isInLog = false;
  for await (const lines of chunks) {
    const hasMark = lines.includes(" logs for container ") || lines.includes("Cluster info dumped");
    for (const [index, part] of (hasMark ? lines.split(LOG_MARK) : [lines]).entries()) {
      if (index % 2 === 1) isInLog = part.startsWith("==== START");
      else yield isInLog ? part.replace(/[^\n]+/g, "") : part;
    }
  }
  if (isInLog) onEndInLog?.();
}

/** A copy in which the unread lists and mappings are null. Text stays, since a label or selector may have any key. */
export function withoutUnreadFields(object: unknown): unknown {
  return readPartOf(object, DEEPEST_FIELD);
}

function readPartOf(value: unknown, depthLeft: number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depthLeft === 0) return null;
  if (Array.isArray(value)) return value.map((item) => readPartOf(item, depthLeft - 1));
  const copy: Record<string, unknown> = {};
  for (const [key, part] of Object.entries(value)) {
    if (key === LAST_APPLIED || key === "__proto__") continue;
    const readOfItem = Array.isArray(part) && READ_OF_ITEMS.get(key);
    const read = readOfItem ? part.map((item) => (isMapping(item) ? readOfItem(item) : null)) : part;
    copy[key] = UNREAD_FIELDS.has(key) && typeof part === "object" ? null : readPartOf(read, depthLeft - 1);
    if (key === "securityContext" && valueAt(part, ["windowsOptions", "hostProcess"]) === true)
      copy[key] = { windowsOptions: { hostProcess: true } };
  }
  return copy;
}
