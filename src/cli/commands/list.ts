import { readPresetFile } from "../../analysis/leak/presets.ts";
import { listShipped } from "../../input/shipped.ts";
import { BUILT_IN_FORMULAS } from "../../kubernetes/formulas/index.ts";
import { readClusterFile } from "../../provider/cluster-file.ts";
import { formatTable, type Paint } from "../../report/text.ts";
import { loadWorkload } from "../../workload/load-workload.ts";
import { type OutputOptions, print } from "../output.ts";

type Catalogue = Record<"workloads" | "formulas" | "clusters" | "presets", { name: string; description: string }[]>;

export async function list(options: OutputOptions): Promise<void> {
  const catalogue: Catalogue = {
    workloads: await Promise.all(
      listShipped("workload").map(async ({ name }) => ({ name, description: (await loadWorkload(name)).description })),
    ),
    formulas: BUILT_IN_FORMULAS.map(({ name, summary }) => ({ name, description: summary })),
    clusters: await Promise.all(
      listShipped("cluster").map(async ({ name, path }) => ({
        name,
        description: (await readClusterFile(path)).description,
      })),
    ),
    presets: await Promise.all(
      listShipped("preset").map(async ({ name, path }) => ({
        name,
        description: (await readPresetFile(path)).description,
      })),
    ),
  };
  print(catalogue, renderCatalogue, options);
}

function renderCatalogue(catalogue: Catalogue, paint: Paint): string {
  return Object.entries(catalogue)
    .map(([kind, entries]) => {
      const rows = entries.map(({ name, description }) => [`  ${name}`, description]);
      const [title = "", ...lines] = formatTable([{ title: kind }, { title: "" }], rows);
      return [paint(title, "bold"), ...lines, ""].join("\n");
    })
    .join("\n");
}
