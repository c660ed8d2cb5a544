import { z } from "zod";
import { clusterSchema } from "../src/provider/cluster-file.ts";
import { workloadSchema } from "../src/workload/workload-schema.ts";

/** The text of each file in schemas/, by its path in the package. */
export function renderJsonSchemas(): [path: string, text: string][] {
  return Object.entries({ workload: workloadSchema, cluster: clusterSchema }).map(([name, schema]) => {
    const jsonSchema = z.toJSONSchema(schema, { io: "input", target: "draft-7" });
    return [`schemas/${name}.schema.json`, `${JSON.stringify({ title: `oomlab ${name}`, ...jsonSchema }, null, 2)}\n`];
  });
}
