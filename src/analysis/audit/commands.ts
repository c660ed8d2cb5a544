// The commands that an audit or an explanation gives its reader to paste.

import { commandLine } from "../../host/paths.ts";
import { STANDARD_INPUT } from "../../input/text-file.ts";
import { roundUp } from "../../util/numbers.ts";
import { exactQuantity, MiB } from "../../util/quantity.ts";

export interface LeakSubject {
  node: string;
  capacityBytes: number;
  reservedBytes: number;
  /** All that is used outside pods, huge pages included. Null if nothing measured it. */
  systemBytes: number | null;
}

/** `manifests` are the files that describe the node. Without files that can be read again, the command gives its sizes. */
export function leakCommand(subject: LeakSubject, manifests: readonly string[]): string {
  const { node, capacityBytes, reservedBytes, systemBytes } = subject;
  const isPipe = (path: string): boolean => path === STANDARD_INPUT || /^\/(dev\/(fd\/|stdin$)|proc\/)/.test(path);
  const words =
    manifests.length > 0 && !manifests.some(isPipe)
      ? [...manifests.flatMap((path) => ["--manifests", path]), "--node", node]
      : ["--node-memory", exactQuantity(capacityBytes), "--reserved", exactQuantity(reservedBytes)];
  if (systemBytes !== null) words.push("--system-memory", exactQuantity(roundUp(systemBytes, MiB)));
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
