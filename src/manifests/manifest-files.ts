import { readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import type { Say } from "../input/diagnostics.ts";
import { readDocuments } from "../input/documents.ts";
import { type Field, isMapping } from "../input/field.ts";
import { type Input, openInput } from "../input/text-file.ts";
import { InputError } from "../util/errors.ts";
import { GiB } from "../util/quantity.ts";

const LARGEST_DUMP_BYTES = 4 * GiB;
/** The most pods that Kubernetes supports in one cluster. */
export const MOST_OBJECTS = 150_000;
const MANIFEST_FILE = /\.(ya?ml|json)$/i;
/** What `kubectl cluster-info dump` writes between and after its Lists. A log need not end with a line end. */
const LOG_MARK = /(^==== START logs for container .*|==== END logs for container .*|^Cluster info dumped to .*)/m;

/** Most of a dump is in these. Nothing reads them, and some hold secrets. */
const UNREAD_FIELDS = new Set([
  ...["managedFields", "data", "stringData", "binaryData", "images", "volumes", "volumeMounts", "tolerations"],
  ...[
    "env",
    "envFrom",
    "args",
    "command",
    "ports",
    "securityContext",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
  ],
  ...["imageID", "lastProbeTime", "lastTransitionTime", "kubectl.kubernetes.io/last-applied-configuration"],
]);

/** A folder stands for the YAML and JSON files below it, but for hidden ones. */
export function listManifestFiles(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const files = readdirSync(path, { recursive: true, encoding: "utf8" })
    .filter((name) => MANIFEST_FILE.test(name) && !name.split(sep).some((part) => part.startsWith(".")))
    .sort()
    .map((name) => join(path, name));
  if (files.length === 0) throw new InputError(`${path}: this folder has no .yaml, .yml or .json file`);
  return files;
}

export function readManifestFile(path: string, say: Say, signal?: AbortSignal): Promise<Field[]> {
  return readManifests(openInput(path, LARGEST_DUMP_BYTES, signal), say);
}

export async function readManifests(input: Input, say: Say): Promise<Field[]> {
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
  const documents = await readDocuments(input, say, { trim, filter: withoutLogs });
  if (documents.length === 0) say(`${name}: warning: it is empty`);
  return documents;
}

/** Every line keeps its number. */
async function* withoutLogs(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let isInLog = false;
  for await (const lines of chunks) {
    const hasMark = lines.includes(" logs for container ") || lines.includes("Cluster info dumped");
    for (const [index, part] of (hasMark ? lines.split(LOG_MARK) : [lines]).entries()) {
      if (index % 2 === 1) isInLog = part.startsWith("==== START");
      else yield isInLog ? part.replace(/[^\n]+/g, "") : part;
    }
  }
}

/** With aliases, one value may be reached in very many ways, so each is copied once. */
export function withoutUnreadFields(value: unknown, copies = new Map<unknown, unknown>()): unknown {
  if (!Array.isArray(value) && !isMapping(value)) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = Array.isArray(value) ? [] : {};
  copies.set(value, copy);
  for (const [key, part] of Object.entries(value)) {
    if (UNREAD_FIELDS.has(key) || key === "__proto__") continue;
    // A label may have any name.
    Reflect.set(copy, key, key === "labels" ? part : withoutUnreadFields(part, copies));
  }
  return copy;
}
