import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { packagePath } from "../../host/paths.ts";

export const COLLECTOR_MANIFEST = packagePath("examples", "collector", "daemonset.yaml");

/** The POSIX script that prints a node's process table. The DaemonSet holds the only copy. */
export function readCollectScript(): string {
  const daemonSet = parseAllDocuments(readFileSync(COLLECTOR_MANIFEST, "utf8")).at(-1);
  return String(daemonSet?.getIn(["spec", "template", "spec", "containers", 0, "args", 0]));
}
