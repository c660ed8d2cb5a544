import { resolve, sep } from "node:path";
import { openInput } from "../input/text-file.ts";
import { InputError } from "../util/errors.ts";
import { LARGEST_DUMP_BYTES } from "./manifest-files.ts";

/** Where each collector keeps Pods and Nodes, from the top of its bundle. */
const LAYOUTS = [
  // must-gather and oc adm inspect
  "namespaces/[^/]+/(?:core/pods|pods/[^/]+/[^/]+)",
  "cluster-scoped-resources/core/nodes(?:/[^/]+)?",
  // Insights
  "config/(?:node|pod/[^/]+)/[^/]+",
  // troubleshoot.sh
  "cluster-resources/(?:nodes|pods/[^/]+)",
  // Rancher, Harvester and Longhorn
  "yamls/(?:cluster|namespaced/[^/]+)/(?:v1|kubernetes)/(?:nodes|pods)",
];
const IN_LAYOUT = new RegExp(`/(?:${LAYOUTS.join("|")})\\.(?:json|ya?ml)$`);
/** A Pod's own folder holds the Pod under its name, and may hold other files beside it. */
const BESIDE_A_POD = /\/namespaces\/[^/]+\/pods\/([^/]+)\/(?!\1\.\w+$)[^/]+$/;
/** troubleshoot.sh writes these when the API server refuses a list. */
const LIST_ERRORS = /\/(?:pods|nodes)-errors\.json$/;

/** A file's first kind tells what it holds. Later ones may be owners. */
const KIND = /\bkind["']?\s*:\s*["']?(?!List\b)(\w+)/;
const MARKS = {
  event: /\b(?:involvedObject|regarding)["']?\s*:/,
  spec: /\bspec["']?\s*:/i,
  containers: /\bcontainers["']?\s*:/i,
  nodeInfo: /\bnode_?info["']?\s*:/i,
};
const LONGEST_MARK = 64;

function fullPathOf(file: string): string {
  return resolve(file).replaceAll(sep, "/");
}

/** The top folder of the bundle, if a collector would keep Pods or Nodes at this path. */
export function bundleByLayout(file: string): string | undefined {
  const path = fullPathOf(file);
  const match = IN_LAYOUT.exec(path);
  return match && !BESIDE_A_POD.test(path) ? path.slice(0, match.index) : undefined;
}

/** The innermost of the bundles that holds the file. */
export function bundleAround(file: string, bundles: ReadonlySet<string>): string | undefined {
  const path = fullPathOf(file);
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1))
    if (bundles.has(path.slice(0, end))) return path.slice(0, end);
  return undefined;
}

export function isListOfErrors(file: string): boolean {
  return LIST_ERRORS.test(fullPathOf(file));
}

/** Whether a bundle's file that has mistakes may hold Pods, Nodes or a pod template, by its path or by its text. */
export async function mayHoldPods(file: string, signal?: AbortSignal): Promise<boolean> {
  const found = new Set<string>();
  let text = "";
  let firstKind: string | undefined;
  try {
    for await (const chunk of openInput(file, LARGEST_DUMP_BYTES, signal).chunks) {
      text = text.slice(-LONGEST_MARK) + chunk;
      firstKind ??= KIND.exec(text)?.[1];
      for (const [name, mark] of Object.entries(MARKS)) if (mark.test(text)) found.add(name);
    }
  } catch (error) {
    if (error instanceof InputError) return true;
    throw error;
  }
  return (
    bundleByLayout(file) !== undefined ||
    isListOfErrors(file) ||
    found.has("nodeInfo") ||
    (found.has("spec") && found.has("containers")) ||
    // An Event names the kind of the object that it is about.
    (/^(Pod|Node)(List)?$/.test(firstKind ?? "") && !found.has("event"))
  );
}
