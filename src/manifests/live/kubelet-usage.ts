import { fieldAt } from "../../input/field.ts";
import { InputError, MachineError } from "../../util/errors.ts";
import type { Step } from "../../util/progress.ts";
import { parsePrometheusText } from "../usage/prometheus.ts";
import type { UsageRow } from "../usage/usage-row.ts";
import type { ApiServer } from "./api-server.ts";
import { textOf } from "./replies.ts";

export interface KubeletUsage {
  rows: UsageRow[];
  /** RBAC let no request through. */
  isDenied: boolean;
  /** Why each kubelet that was asked gave nothing. */
  failures: string[];
}

const KUBELETS_AT_ONCE = 6;
const KUBELET_SECONDS = 20;
/** If this many fail before any answers, the API server most likely reaches none. */
const MOST_FAILURES_AT_FIRST = 12;

/** `podsByNode` has the NAMESPACE/NAME of each node's pods. */
export async function readKubelets(
  api: ApiServer,
  podsByNode: ReadonlyMap<string, ReadonlySet<string>>,
  step: Step,
): Promise<KubeletUsage> {
  const waiting = [...podsByNode.keys()];
  const answers = new Map<string, UsageRow[]>();
  const failures: string[] = [];
  let isDenied = false;

  const readNext = async (): Promise<void> => {
    const node = waiting.shift();
    if (node === undefined) return;
    step.update(`kubelets, ${answers.size + failures.length} of ${podsByNode.size}`);
    const subject = `the metrics of kubelet ${node}`;
    const path = `/api/v1/nodes/${encodeURIComponent(node)}/proxy/metrics/cadvisor`;
    const place = `${api.source}: kubelet ${node}`;
    try {
      const reply = await api.get({ path, subject, seconds: KUBELET_SECONDS });
      isDenied ||= reply.status === 403 && answers.size === 0;
      const rows = parsePrometheusText(textOf(reply, subject, api.client), place);
      // A kubelet still reports a pod for a while after its namesake has started on another node.
      const own = rows.filter(({ namespace, pod }) => podsByNode.get(node)?.has(`${namespace}/${pod}`));
      answers.set(
        node,
        own.map((row) => copyRow(row, place)),
      );
    } catch (error) {
      if (!(error instanceof InputError || error instanceof MachineError)) throw error;
      failures.push(error.message);
    }
  };
  const isHopeless = (): boolean => answers.size === 0 && (isDenied || failures.length >= MOST_FAILURES_AT_FIRST);

  // The first goes alone, so that a role without nodes/proxy causes one denial in the cluster's audit log.
  await readNext();
  await Promise.all(
    Array.from({ length: KUBELETS_AT_ONCE }, async () => {
      while (waiting.length > 0 && !isHopeless()) await readNext();
    }),
  );
  const rows = [...podsByNode.keys()].flatMap((node) => answers.get(node) ?? []);
  return { rows, isDenied: isDenied && answers.size === 0, failures };
}

/** A substring keeps the whole reply in memory, which is megabytes for each node. */
function copyRow({ field: _, ...row }: UsageRow, place: string): UsageRow {
  const copy = structuredClone(row);
  return { ...copy, field: fieldAt(place, undefined, [`${copy.namespace}/${copy.pod}/${copy.container}`]) };
}
