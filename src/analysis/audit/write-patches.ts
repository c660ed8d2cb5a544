import { existsSync } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { InputError, messageOf } from "../../util/errors.ts";
import { groupBy } from "../../util/group-by.ts";
import type { AuditResult, Finding } from "./audit-result.ts";

const LONGEST_STEM = 200;
/** A cluster refuses the change, so it goes into their manifests. */
const IMMUTABLE_KINDS = ["Job", "Pod"];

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
    ({ owner, ownerKind }) => `${owner.replace("/", "_")}_${ownerKind.toLowerCase()}`,
  );
  const patches = [...byOwner].map(([stem, [{ owner, ownerKind, fix }]], index) => {
    const name = `${stem.length > LONGEST_STEM ? `${stem.slice(0, LONGEST_STEM)}_${index}` : stem}.yaml`;
    return { owner, ownerKind, name, patch: fix.patch };
  });
  // Kubernetes reads YAML 1.1, in which a name such as `on` is no string.
  const write = (name: string, value: unknown): Promise<void> =>
    writeFile(join(directory, name), stringify(value, { version: "1.1" }), { flag: "wx" });
  const namesakes = groupBy(patches, ({ owner, ownerKind }) => `${ownerKind}/${owner.split("/")[1]}`);
  // With a target, a patch passes over a base that lacks its owner. kustomize takes an object with no namespace for one in `default`.
  const targetOf = (owner: string, kind: string): object => {
    const [namespace, name = ""] = owner.split("/");
    const isUnique = namesakes.get(`${kind}/${name}`)?.length === 1;
    return {
      kind,
      name: name.replaceAll(".", "\\."),
      namespace: isUnique && namespace !== "default" ? `${namespace}|default` : namespace,
    };
  };
  await mkdir(directory, { recursive: true });
  for (const { name, patch } of patches) await write(name, patch);
  if (patches.length > 0)
    await write("kustomization.yaml", {
      apiVersion: "kustomize.config.k8s.io/v1alpha1",
      kind: "Component",
      patches: patches.map(({ name, owner, ownerKind }) => ({ path: name, target: targetOf(owner, ownerKind) })),
    });
  return patches.map(({ owner, ownerKind, name }) => {
    const file = join(directory, name);
    const word = /^[\w./-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
    return {
      owner,
      ownerKind,
      file,
      command: `kubectl patch ${IMMUTABLE_KINDS.includes(ownerKind) ? "--local -o yaml -f MANIFEST" : `-f ${word}`} --patch-file ${word}`,
    };
  });
}
