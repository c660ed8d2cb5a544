import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { stringify } from "yaml";

const PODS_ON_A_NODE = 100;
const MARK = "99999999";

/** About 20 kB as JSON, most of it in `managedFields`, as from a real cluster. */
export function podOf(name: string, nodeName: string): object {
  const time = "2026-01-01T00:00:00Z";
  const names = Array.from({ length: 14 }, (_, index) => `SETTING_${index}`);
  const containers = ["app", "proxy"].map((container) => ({
    env: names.map((variable) => ({ name: variable, value: `${container}-${variable.toLowerCase()}` })),
    image: `example.invalid/${container}:1.2.3`,
    name: container,
    resources: { limits: { memory: "2Gi" }, requests: { cpu: "100m", memory: "512Mi" } },
    volumeMounts: [{ mountPath: "/var/run/secrets/kubernetes.io/serviceaccount", name: "token", readOnly: true }],
  }));
  const variables = Object.fromEntries(
    names.map((one) => [`k:{"name":"${one}"}`, { ".": {}, "f:name": {}, "f:value": {} }]),
  );
  const fields = Object.fromEntries(containers.map((one) => [`k:{"name":"${one.name}"}`, { "f:env": variables }]));
  const conditions = ["Initialized", "Ready", "ContainersReady", "PodScheduled"];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      annotations: { "example.invalid/revision": "7" },
      creationTimestamp: time,
      labels: { app: "web", "pod-template-hash": "7c5ddbdf54" },
      managedFields: [{ fieldsV1: { "f:spec": { "f:containers": fields } }, manager: "kube-controller-manager", time }],
      name,
      namespace: "shop",
      ownerReferences: [{ apiVersion: "apps/v1", controller: true, kind: "ReplicaSet", name: "web-7c5ddbdf54" }],
      uid: `uid-of-${name}`,
    },
    spec: { containers, nodeName, priority: 0, restartPolicy: "Always" },
    status: {
      conditions: conditions.map((type) => ({ lastProbeTime: null, lastTransitionTime: time, status: "True", type })),
      containerStatuses: containers.map((one) => ({
        containerID: `containerd://${one.name}-of-${name}`,
        image: one.image,
        lastState: {},
        name: one.name,
        ready: true,
        restartCount: 0,
        state: { running: { startedAt: time } },
      })),
      phase: "Running",
      qosClass: "Burstable",
    },
  };
}

/** A List as kubectl writes it, with a hundred pods on each of `node-0`, `node-1` and so on. */
export async function writeDump(path: string, podCount: number, format: "json" | "yaml"): Promise<void> {
  const pod = podOf(`web-${MARK}`, "NODE");
  const isJson = format === "json";
  const template = isJson
    ? JSON.stringify(pod, null, 4).replace(/^/gm, " ".repeat(8))
    : stringify([pod], { indentSeq: false, aliasDuplicateObjects: false });
  function* parts(): Generator<string> {
    yield isJson ? '{\n    "apiVersion": "v1",\n    "items": [\n' : "apiVersion: v1\nitems:\n";
    for (let index = 0; index < podCount; index += 1) {
      if (isJson && index > 0) yield ",\n";
      yield template.replaceAll(MARK, String(index)).replace("NODE", `node-${Math.floor(index / PODS_ON_A_NODE)}`);
    }
    yield isJson ? '\n    ],\n    "kind": "List"\n}\n' : "kind: List\n";
  }
  await pipeline(parts, createWriteStream(path));
}
