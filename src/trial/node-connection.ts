import type { KubernetesNode, TestNode } from "../provider/provider.ts";
import type { NodeFacts } from "../record/evidence.ts";
import type { Helper } from "./helper.ts";
import type { PodApi } from "./kubernetes/pod-api.ts";
import type { ReportLimit } from "./report-limit.ts";
import type { Reserver } from "./reserver.ts";

/** A node with its helper running, ready for trials. */
export interface NodeConnection extends Disposable {
  node: TestNode;
  facts: NodeFacts;
  helper: Helper;
  /** Absent on an engine that cannot reserve memory. */
  reserver: Reserver | undefined;
  reportLimit: ReportLimit;
  /** Both as the helper sees them. */
  podsCgroup: string;
  helperCgroup: string;
  /** Aborts when the run is stopped, or the node or the helper dies. */
  signal: AbortSignal;
}

export interface KubernetesConnection extends NodeConnection {
  node: KubernetesNode;
  api: PodApi;
}

export function hasKubernetes(connection: NodeConnection): connection is KubernetesConnection {
  return "api" in connection;
}
