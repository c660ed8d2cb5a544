import { dirname, isAbsolute, join, parse } from "node:path";
import { Diagnostics, type Say } from "../input/diagnostics.ts";
import { type Field, fieldAt, isMapping } from "../input/field.ts";
import { findShipped } from "../input/shipped.ts";
import { STANDARD_INPUT } from "../input/text-file.ts";
import { parseYamlFile, readYamlFile } from "../input/yaml-file.ts";
import { readClusterState } from "../manifests/cluster-state.ts";
import { InputError } from "../util/errors.ts";
import type { Workload } from "./workload.ts";
import { type Overrides, workloadOn } from "./workload-on-node.ts";
import { outlineSchema } from "./workload-schema.ts";

interface Origin {
  name: string;
  document: Field;
  findManifest(path: string): string;
}

/** Takes a shipped name or a file, as it stands and without its warnings. */
export function loadWorkload(choice: string): Promise<Workload> {
  return loadWorkloadWith(choice, {}, () => {});
}

/** Any `manifests` take the place of the file's own. */
export async function loadWorkloadWith(
  choice: string,
  overrides: Overrides,
  say: Say,
  manifests: string[] = [],
): Promise<Workload> {
  const { name, path } = findShipped("workload", choice);
  const document = await readYamlFile(path);
  if (document.at("kind").value !== undefined && document.at("apiVersion").value !== undefined) {
    throw new InputError(`${path}: this is a Kubernetes manifest, not a workload; use --manifests ${path}`);
  }
  if (manifests.length > 0 && isMapping(document.value)) {
    if (document.at("manifests").value) say(`--manifests replaces the manifests that ${path} lists`);
    return toWorkload(
      { name, document: document.withValue({ ...document.value, manifests }), findManifest: (file) => file },
      overrides,
      say,
    );
  }
  const findManifest = (file: string): string => (isAbsolute(file) ? file : join(dirname(path), file));
  return toWorkload({ name, document, findManifest }, overrides, say);
}

/** A workload that oomlab itself has written, read as a user's would be. */
export function parseWorkload(text: string, name: string): Promise<Workload> {
  return toWorkload({ name, document: parseYamlFile(text, name), findManifest: (file) => file }, {}, () => {});
}

/** A workload of nothing but manifests, named after the first. */
export function loadManifests(paths: readonly string[], overrides: Overrides, say: Say): Promise<Workload> {
  const [first = STANDARD_INPUT] = paths;
  const name = first === STANDARD_INPUT ? "manifests" : parse(first).name;
  const document = fieldAt("--manifests", { manifests: paths });
  return toWorkload({ name, document, findManifest: (file) => file }, overrides, say);
}

async function toWorkload({ name, document, findManifest }: Origin, overrides: Overrides, say: Say): Promise<Workload> {
  const diagnostics = new Diagnostics(say);
  const outline = diagnostics.parse(document, outlineSchema);
  if (!outline) throw diagnostics.refusal();
  const input = {
    paths: (outline.manifests ?? []).map(findManifest),
    inline: document.at("pods").items(),
    usage: overrides.usage,
  };
  return workloadOn(await readClusterState(input, diagnostics), { name, document, outline }, overrides, diagnostics);
}
