import type { OomDomain, TestedDomain } from "../../kernel/oom-domain.ts";
import { LARGEST_NODE_BYTES, SMALLEST_NODE_BYTES } from "../../plan/capabilities.ts";
import { formatBytes, GiB, MiB } from "../../util/quantity.ts";
import type { Incident } from "../explain/incident.ts";
import type { Budget } from "./process-groups.ts";

/** The node on which a logged kill is repeated. */
export interface NodeChoice {
  domain: TestedDomain;
  /**
   * The factor by which the logged sizes are multiplied. If the total is multiplied too, the kill order stays the same.
   */
  factor: number;
  nodeMemoryBytes: number;
  /** The limit of the pods' cgroup or of the container. */
  limitBytes?: number;
  /** The budget is in the log's sizes, before `factor` is applied. */
  budget: Budget;
  notes: string[];
}

const SMALLEST_PODS_LIMIT_BYTES = GiB;
const LARGEST_CONTAINER_BYTES = 2 * GiB;
const NODE_OWN_BYTES = 640 * MiB;
const SMALLEST_PROCESS_BYTES = 1.25 * MiB;
/** A pods' limit may be scaled down to about this on kind, and its processes must still be large enough to run. */
const SCALED_LIMIT_BYTES = 2 * GiB;

export function isRunAsContainer(place: OomDomain): boolean {
  return place === "container" || place === "pod" || place === "cgroup";
}

export function chooseNode({ event, place, isAtOwnLimit, capacityBytes }: Incident): NodeChoice {
  const totalBytes = (event.totalPages ?? 0) * (event.pageSize ?? 0);
  const doublingsTo = (bytes: number): number => 2 ** Math.ceil(Math.log2(bytes / totalBytes));
  const scalingNotes = (factor: number): string[] =>
    factor === 1
      ? []
      : [
          `The logged total of ${formatBytes(totalBytes)} and all sizes are multiplied by ${factor} to fit a test node. That does not change the kill order.`,
        ];

  if (place === "node") {
    const factor =
      totalBytes > LARGEST_NODE_BYTES
        ? doublingsTo(LARGEST_NODE_BYTES / 2)
        : Math.max(1, doublingsTo(SMALLEST_NODE_BYTES));
    const swapNotes = event.swapBytes
      ? [
          `The node's size includes ${formatBytes(event.swapBytes)} of swap. On the test node, the swapped pages are resident.`,
        ]
      : [];
    const budget = { totalBytes: totalBytes - NODE_OWN_BYTES / factor, smallestBytes: SMALLEST_PROCESS_BYTES / factor };
    return {
      domain: "node",
      factor,
      nodeMemoryBytes: totalBytes * factor,
      budget,
      notes: [...scalingNotes(factor), ...swapNotes],
    };
  }

  const isOwnLimit = isRunAsContainer(place);
  const factor = isOwnLimit
    ? Math.min(1, doublingsTo(LARGEST_CONTAINER_BYTES / 2))
    : Math.max(1, doublingsTo(SMALLEST_PODS_LIMIT_BYTES));
  const limitBytes = totalBytes * factor;
  const hasCapacity =
    !isOwnLimit && factor === 1 && capacityBytes !== null && capacityBytes >= Math.max(limitBytes, SMALLEST_NODE_BYTES);
  return {
    domain: isOwnLimit ? "container" : "pods",
    factor,
    nodeMemoryBytes: hasCapacity ? capacityBytes : limitBytes + SMALLEST_NODE_BYTES,
    limitBytes,
    budget: {
      // In a kill at a container's own limit, the first-ranked process grows into the memory that the budget leaves
      // free.
      totalBytes: (isOwnLimit ? 0.85 : 0.9) * totalBytes,
      smallestBytes: (SMALLEST_PROCESS_BYTES * Math.max(1, limitBytes / SCALED_LIMIT_BYTES)) / factor,
    },
    notes: [
      ...scalingNotes(factor),
      ...(place === "pod" && !isAtOwnLimit
        ? [
            "The pod runs as one container, so its processes keep their logged oom_score_adj under every formula. To compare formulas, use explain.",
          ]
        : []),
      ...(hasCapacity
        ? []
        : [
            "The log does not give the node's size, so oomlab chose one. This kill depends only on the cgroup's limit.",
          ]),
    ],
  };
}
