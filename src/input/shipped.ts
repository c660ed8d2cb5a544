import { existsSync, readdirSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import { packagePath } from "../host/paths.ts";
import { InputError } from "../util/errors.ts";

export type ShippedKind = "workload" | "cluster" | "preset";

export interface NamedFile {
  name: string;
  path: string;
}

export function listShipped(kind: ShippedKind): NamedFile[] {
  const directory = packagePath(`${kind}s`);
  return readdirSync(directory)
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => ({ name: parse(file).name, path: join(directory, file) }))
    .sort((a, b) => a.name.localeCompare(b.name, "en"));
}

/** A shipped name takes precedence over a file of that name. `./NAME` still selects the file. */
export function findShipped(kind: ShippedKind, choice: string): NamedFile {
  const shipped = listShipped(kind);
  const found = shipped.find(({ name }) => name === choice);
  if (found) return found;
  if (existsSync(choice) && !statSync(choice).isDirectory()) return { name: parse(choice).name, path: choice };
  if (kind === "workload" && existsSync(choice))
    throw new InputError(`${choice} is a folder. For manifests, use --manifests ${choice}`);
  throw new InputError(
    `"${choice}" is neither a file nor a shipped ${kind} (${shipped.map(({ name }) => name).join(", ")})`,
  );
}
