import type { Diagnostics } from "../../input/diagnostics.ts";
import { containerId, runningContainers } from "../../kubernetes/pod.ts";
import { groupBy } from "../../util/group-by.ts";
import { listSome } from "../../util/spelling.ts";
import type { NamedPod } from "../name-pods.ts";
import { assignToReplicas } from "./generated-names.ts";
import type { UsageFile } from "./usage-file.ts";
import {
  describeDoubt,
  describeFigures,
  type Figures,
  inNamespaceOf,
  sizesOf,
  type UsageRow,
  withoutFalseZeros,
} from "./usage-row.ts";

export type Measurement = Pick<UsageRow, "field" | "figures" | "usual">;

/**
 * Returns the measurements by container id. Several files may give different metrics of one container, but not two
 * values for one size or count.
 */
export function matchUsage(
  files: readonly UsageFile[],
  pods: readonly NamedPod[],
  diagnostics: Diagnostics,
): Map<string, Measurement> {
  const measured = new Map<string, Measurement>();
  for (const [id, { field, figures, usual }] of files.flatMap((file) => [...matchFile(file, pods, diagnostics)])) {
    const earlier = measured.get(id);
    if (earlier && (disagree(earlier.figures, figures) || disagree(earlier.usual, usual)))
      diagnostics.refuse(earlier.field, `a later file gives ${id} another size`);
    // A figure from a single moment is both the peak and the usual value.
    const allUsual = usual
      ? merge(earlier?.usual ?? earlier?.figures, usual)
      : earlier?.usual && merge(figures, earlier.usual);
    measured.set(id, { field, figures: merge(earlier?.figures, figures), ...(allUsual && { usual: allUsual }) });
  }
  const sized = [...measured.values()].map(({ figures }) => figures).filter(sizesOf);
  if (sized.length > 0) diagnostics.note(`Usage: ${describeFigures(sized)}`);
  return measured;
}

function merge(earlier: Figures | undefined, later: Figures): Figures {
  const given = Object.entries(later).filter(([, value]) => value !== undefined);
  return withoutFalseZeros({ ...earlier, ...Object.fromEntries(given) });
}

/** CPU use differs between any two readings, and decides no verdict. */
function disagree(earlier: Figures = {}, later: Figures = {}): boolean {
  return Object.entries(later).some(
    ([name, value]) =>
      name !== "cpuMillicores" && value !== undefined && (Reflect.get(earlier, name) ?? value) !== value,
  );
}

/** A file may cover a whole cluster, so other pods are only counted. */
function matchFile(
  { file, rows, isPart }: UsageFile,
  pods: readonly NamedPod[],
  diagnostics: Diagnostics,
): Map<string, UsageRow> {
  const containers = pods.flatMap(({ pod, identity: { name, namespace } }) =>
    runningContainers(pod).map((one) => ({ key: `${name}/${one.name}`, id: containerId(pod, one), namespace })),
  );
  const byKey = groupBy(containers, ({ key }) => key);
  const namesakesOf = (row: UsageRow): typeof containers =>
    inNamespaceOf(row, byKey.get(`${row.pod}/${row.container}`) ?? []);
  const replicas = assignToReplicas(
    rows.filter((row) => namesakesOf(row).length === 0),
    pods,
    diagnostics,
  );

  const matched = new Map<string, UsageRow>();
  for (const row of rows) {
    const [id = replicas.get(row), other] = namesakesOf(row).map((one) => one.id);
    if (!id) continue;
    if (other) diagnostics.refuse(row.field, describeDoubt(id, other));
    else if (matched.has(id)) diagnostics.refuse(row.field, `an earlier line is also about ${id}`);
    else matched.set(id, row);
  }
  const strangers = rows.filter((row) => namesakesOf(row).length === 0 && !replicas.has(row));
  if (!isPart) reportStrangers({ file, rows }, strangers, () => [...byKey.keys()], diagnostics);
  return matched;
}

/** `strangers` are the rows that are about none of the containers. */
export function reportStrangers(
  { file, rows }: UsageFile,
  strangers: readonly UsageRow[],
  listContainers: () => string[],
  diagnostics: Diagnostics,
): void {
  const examples = listSome(
    strangers.map(({ pod, container }) => `${pod}/${container}`),
    1,
  );
  if (strangers.length === rows.length)
    diagnostics.add(
      `${file}: no line matches a container in the manifests. Those containers are ${listSome(listContainers())}`,
    );
  else if (strangers.length > 0)
    diagnostics.note(
      `Skipped in ${file}: ${strangers.length} of ${rows.length} containers, which match no running container here (${examples})`,
    );
}
