import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { z } from "zod";
import type { Field } from "../../input/field.ts";
import { readTextFile } from "../../input/text-file.ts";
import { parseYaml } from "../../input/yaml-file.ts";
import { InputError } from "../../util/errors.ts";
import { suggest } from "../../util/spelling.ts";

/** A cluster, a user or a context of a kubeconfig. */
export interface Entry {
  field: Field;
  /** Its paths are relative to this. */
  folder: string;
}

export interface ChosenContext {
  name: string;
  cluster: Entry;
  user?: Entry;
}

const optionalName = z.string().nullish();
const contextSchema = z.looseObject({ cluster: z.string(), user: optionalName });

export function listKubeconfigFiles(): string[] {
  const { KUBECONFIG } = process.env;
  return KUBECONFIG ? KUBECONFIG.split(delimiter).filter(Boolean) : [join(homedir(), ".kube", "config")];
}

/**
 * Merges as kubectl does: a missing file is passed over, and the first to give a name or the current context wins.
 * The client library fails on a missing file and on a repeated name, and its errors quote the file with its tokens.
 * Returns nothing if there is no context, and none was asked for.
 */
export async function chooseContext(kubeconfig?: string, wanted?: string): Promise<ChosenContext | undefined> {
  const files = kubeconfig ? [kubeconfig] : listKubeconfigFiles().filter((file) => existsSync(file));
  const documents: Entry[] = [];
  for (const file of files)
    for (const field of parseYaml(await readTextFile(file), file, () => {}))
      documents.push({ field, folder: dirname(file) });

  const contexts = entriesOf(documents, "context");
  if (contexts.size === 0 && !wanted && !kubeconfig) return undefined;
  const place = files.join(", ") || listKubeconfigFiles().join(", ");
  const name = wanted || documents.map(({ field }) => field.at("current-context").parse(optionalName)).find(Boolean);
  if (!name)
    throw new InputError(
      contexts.size === 0
        ? `${place}: this is no kubeconfig, or it has no context. For a dump, use --manifests`
        : `${place}: no context is current, so give --context${suggest("", [...contexts.keys()])}`,
    );
  const find = (kind: string, key: string): Entry => {
    const entries = entriesOf(documents, kind);
    const entry = entries.get(key);
    if (entry) return entry;
    throw new InputError(`${place}: there is no ${kind} ${key}${suggest(key, [...entries.keys()])}`);
  };
  const { cluster, user } = find("context", name).field.parse(contextSchema);
  return { name, cluster: find("cluster", cluster), user: user ? find("user", user) : undefined };
}

function entriesOf(documents: readonly Entry[], kind: string): Map<string, Entry> {
  const entries = documents.flatMap(({ field, folder }) =>
    field
      .at(`${kind}s`)
      .items()
      .map((item): [string, Entry] => [String(item.at("name").value), { field: item.at(kind), folder }]),
  );
  return new Map(entries.filter(([name], index) => entries.findIndex(([other]) => other === name) === index));
}
