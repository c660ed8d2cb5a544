// The commands that an audit or an explanation gives its reader to paste.

import { commandLine } from "../../host/paths.ts";
import { STANDARD_INPUT } from "../../input/text-file.ts";
import { roundUp } from "../../util/numbers.ts";
import { exactQuantity, MiB } from "../../util/quantity.ts";

export interface LeakSubject {
  node: string;
  capacityBytes: number;
  reservedBytes: number;
  /** As the Node states them. */
  hugePageBytes: number;
  /** What else is used outside pods. Null if nothing measured it. */
  systemBytes: number | null;
}

/** `manifests` are the files that describe the node. Without files that can be read again, the command gives its sizes. */
export function leakCommand(subject: LeakSubject, manifests: readonly string[]): string {
  const { node, capacityBytes, reservedBytes, hugePageBytes, systemBytes } = subject;
  const isPipe = (path: string): boolean => path === STANDARD_INPUT || /^\/(dev\/(fd\/|stdin$)|proc\/)/.test(path);
  const hasFiles = manifests.length > 0 && !manifests.some(isPipe);
  const words = hasFiles
    ? [...manifests.flatMap((path) => ["--manifests", path]), "--node", node]
    : ["--node-memory", exactQuantity(capacityBytes), "--reserved", exactQuantity(reservedBytes)];
  // `leak` adds the huge pages itself if it reads the Node.
  if (systemBytes !== null)
    words.push("--system-memory", exactQuantity(roundUp(systemBytes + (hasFiles ? 0 : hugePageBytes), MiB)));
  return commandLine("leak", ...words.map(shellWord));
}

export function patchCommand(ownerKind: string, file: string): string {
  // The API server refuses this change to a Job or a Pod, so the command patches the manifest instead.
  const target = ["Job", "Pod"].includes(ownerKind) ? "--local -o yaml -f MANIFEST" : `-f ${shellWord(file)}`;
  return `kubectl patch ${target} --patch-file ${shellWord(file)}`;
}

function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
