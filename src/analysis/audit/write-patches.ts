import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { writeNewFiles } from "../../host/new-files.ts";
import { InputError, MachineError, messageOf } from "../../util/errors.ts";
import { yamlFileNamer } from "../../util/file-names.ts";
import { groupBy } from "../../util/group-by.ts";
import type { AuditResult, Finding } from "./audit-result.ts";
import { patchCommand } from "./commands.ts";

const KUSTOMIZATION_FILE = "kustomization.yaml";

/** A patch from an earlier audit could undo or outdate one of this audit's. */
export async function requireEmptyFolder(directory: string): Promise<void> {
  const names = existsSync(directory)
    ? await readdir(directory).catch((error: unknown) =>
        Promise.reject(new InputError(`--write-patches: ${messageOf(error)}`)),
      )
    : [];
  if (names.length > 0)
    throw new InputError(`--write-patches: ${directory} is not empty, and oomlab overwrites nothing`);
}

/** One for each owner, and a kustomize component that lists them. */
export async function writePatches(
  directory: string,
  findings: readonly Finding[],
): Promise<NonNullable<AuditResult["patches"]>> {
  const byOwner = groupBy(
    findings.filter(({ fix }) => fix.patch),
    ({ owner, ownerKind }) => JSON.stringify([owner, ownerKind]),
  );
  const nameFile = yamlFileNamer([KUSTOMIZATION_FILE]);
  const patches = [...byOwner.values()].map(([{ owner, ownerKind, fix }]) => ({
    owner,
    ownerKind,
    name: nameFile(`${owner}_${ownerKind.toLowerCase()}`),
    patch: fix.patch,
  }));
  const nameOf = (owner: string): string => owner.slice(owner.indexOf("/") + 1);
  const namesakes = groupBy(patches, ({ owner, ownerKind }) => `${ownerKind}/${nameOf(owner)}`);
  // With a target, a patch passes over a base that lacks its owner. kustomize takes an object with no namespace for one in `default`.
  const targetOf = (owner: string, kind: string): object => {
    const namespace = escapePattern(owner.split("/")[0] ?? "");
    const isUnique = namesakes.get(`${kind}/${nameOf(owner)}`)?.length === 1;
    return {
      kind,
      name: escapePattern(nameOf(owner)),
      namespace: isUnique && namespace !== "default" ? `${namespace}|default` : namespace,
    };
  };
  const documents = new Map<string, unknown>(patches.map(({ name, patch }) => [name, patch]));
  if (patches.length > 0)
    documents.set(KUSTOMIZATION_FILE, {
      apiVersion: "kustomize.config.k8s.io/v1alpha1",
      kind: "Component",
      patches: patches.map(({ name, owner, ownerKind }) => ({ path: name, target: targetOf(owner, ownerKind) })),
    });
  await writeNewFiles(
    directory,
    // Kubernetes reads YAML 1.1, in which a name such as `on` is no string.
    [...documents].map(([name, value]) => [name, stringify(value, { version: "1.1" })]),
  ).catch((error: unknown) => {
    throw new MachineError(`--write-patches: no patch was written to ${directory}: ${messageOf(error)}`);
  });
  return patches.map(({ owner, ownerKind, name }) => {
    const file = join(directory, name);
    return { owner, ownerKind, file, command: patchCommand(ownerKind, file) };
  });
}

/** kustomize reads a target's name and namespace as regular expressions. */
function escapePattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
