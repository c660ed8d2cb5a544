import type { TestNode } from "../provider/provider.ts";
import type { NodeFacts } from "../record/evidence.ts";
import type { Helper } from "./helper.ts";
import type { PodApi } from "./pod-api.ts";
import type { Reserver } from "./reserver.ts";
/** A node with its helper pod running, ready for trials. */
export interface NodeConnection extends Disposable {
  node: TestNode;
  facts: NodeFacts;
  api: PodApi;
  helper: Helper;
  /** Absent on an engine that cannot reserve memory. */
  reserver: Reserver | undefined;
  /** Both as the helper sees them. */
  podsCgroup: string;
  helperCgroup: string;
  /** Aborts when the run is stopped, or the node or the helper dies. */
  signal: AbortSignal;
}
