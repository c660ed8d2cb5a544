import type { TestNode } from "../provider/provider.ts";
import type { NodeFacts } from "../record/evidence.ts";
import type { Helper } from "./helper.ts";
import type { PodApi } from "./pod-api.ts";
/** A node with its helper pod running, ready for trials. */
export interface NodeConnection extends Disposable {
  node: TestNode;
  facts: NodeFacts;
  api: PodApi;
  helper: Helper;
  /** As the helper sees it. */
  podsCgroup: string;
  /** Aborts when the run is stopped, or the node or the helper dies. */
  signal: AbortSignal;
}
