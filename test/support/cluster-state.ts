import { stringify } from "yaml";
import { Diagnostics } from "../../src/input/diagnostics.ts";
import { readClusterState } from "../../src/manifests/cluster-state.ts";
import { temporaryFile } from "./cli.ts";
import { container } from "./workloads.ts";

export const listOf = (items, more = {}) => ({ apiVersion: "v1", items, kind: "List", ...more });
export const asYaml = (value) => stringify(value, { indentSeq: false, aliasDuplicateObjects: false });

/** Above 512Ki, YAML goes to the streaming parser. */
export const YAML_PADDING = `# ${"-".repeat(100)}\n`.repeat(5200);

/** A running Pod of StatefulSet db on node n1. */
export function dumpedPod(name, { metadata, spec, status } = {}) {
  const ownerReferences = [{ kind: "StatefulSet", name: "db" }];
  return {
    kind: "Pod",
    metadata: { name, namespace: "shop", uid: `uid-${name}`, ownerReferences, ...metadata },
    spec: { nodeName: "n1", containers: [container("app", "1Gi")], ...spec },
    status: { phase: "Running", ...status },
  };
}

export function renderedDb(podSpec, more = {}) {
  const spec = { template: { spec: podSpec }, ...more };
  return { kind: "StatefulSet", metadata: { name: "db", namespace: "shop" }, spec };
}

export async function readInput(input) {
  const said = [];
  const diagnostics = new Diagnostics((message) => said.push(message));
  const state = await readClusterState({ paths: [], ...input }, diagnostics);
  const mistakes = [...diagnostics.mistakes, ...state.faultyObjects.flatMap(({ mistakes }) => mistakes)];
  return { state, diagnostics, said, mistakes };
}

export const readText = (...texts) => readInput({ paths: texts.map((text) => temporaryFile("objects", text)) });
export const readItems = (items) => readText(JSON.stringify(listOf(items)));
