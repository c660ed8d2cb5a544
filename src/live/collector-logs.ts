// Reads the process tables that the shipped DaemonSet prints to its pods' logs.

import { packagePath } from "../host/paths.ts";
import type { Field } from "../input/field.ts";
import { type ProcessTable, readProcessTables } from "../manifests/usage/process-table.ts";
import type { UsageFile } from "../manifests/usage/usage-file.ts";
import type { Context } from "../util/progress.ts";
import { plural } from "../util/text.ts";
import { type ApiServer, askEach } from "./api-server.ts";
import { textOf } from "./http-client.ts";

export const COLLECTOR_ROLE = packagePath("examples", "collector", "role.yaml");

/** A collector prints a table every five minutes. An older table than this is not today's usage. */
const OLDEST_TABLE_SECONDS = 660;
const LOG_SECONDS = 20;

/** Anybody can give a pod the label, but only an administrator can give it hostPID. */
function isCollector(pod: Field): boolean {
  return (
    pod.at("metadata", "labels", "app.kubernetes.io/name").value === "oomlab-collector" &&
    pod.at("spec", "hostPID").value === true &&
    pod.at("status", "phase").value === "Running"
  );
}

/** `nodes` has the names of the nodes that have a table. */
export async function readCollectorLogs(
  api: ApiServer,
  pods: readonly Field[],
  { progress }: Context,
): Promise<{ files: UsageFile[]; nodes: Set<string> }> {
  const collectors = pods.filter(isCollector);
  const tables = new Map<string, ProcessTable>();
  if (collectors.length === 0) return { files: [], nodes: new Set() };
  const { isDenied, failures } = await progress.step(`Read process tables in ${api.source}`, async (step) => {
    const outcome = await askEach(collectors, "collectors", step, async (pod) => {
      const [namespace = "", name = ""] = ["namespace", "name"].map((key) => String(pod.at("metadata", key).value));
      const subject = `the log of ${namespace}/${name}`;
      const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods/${encodeURIComponent(name)}/log`;
      const parameters = { container: "collector", sinceSeconds: String(OLDEST_TABLE_SECONDS) };
      const reply = await api.get({ path, parameters, subject, seconds: LOG_SECONDS });
      return {
        reply,
        async read() {
          const latest = (await readProcessTables([textOf(reply, subject, api.client)], subject)).at(-1);
          if (latest) tables.set(String(pod.at("spec", "nodeName").value), latest);
        },
      };
    });
    step.conclude(plural(tables.size, "node"));
    return outcome;
  });
  if (isDenied)
    progress.say(`warning: this user may not read the collectors' logs. Ask for the Role in ${COLLECTOR_ROLE}`);
  else if (failures.length > 0)
    progress.say(
      `warning: ${failures.length} of ${plural(collectors.length, "collector")} gave no process table. The first: ${failures[0]}`,
    );
  const file = { file: `the collectors of ${api.source}`, rows: [], tables: [...tables.values()] };
  return { files: tables.size > 0 ? [file] : [], nodes: new Set(tables.keys()) };
}
