import { expect, test } from "vitest";
import { fieldAt } from "../../src/input/field.ts";
import { effectiveMemoryRequest } from "../../src/kubernetes/pod.ts";
import { podsOn } from "../../src/manifests/node-pods.ts";
import { placePods } from "../../src/manifests/place-pods.ts";
import { dumpedPod, readInput, renderedDb } from "../support/cluster-state.ts";
import { container } from "../support/workloads.ts";

const namesOf = (count) => Array.from({ length: count }, (_, index) => `c${index}`);

function onePod(count) {
  const names = namesOf(count);
  const containers = names.map((name) => container(name, "1Mi"));
  const spec = { containers, resources: { requests: { memory: "1Ti" } } };
  const defaulted = names.map((name) => `memory request for container ${name}`).join("; ");
  const metadata = {
    annotations: { "kubernetes.io/limit-ranger": defaulted },
    managedFields: [{ subresource: "resize" }],
  };
  const status = { containerStatuses: names.map((name) => ({ name, state: { running: {} } })) };
  return [dumpedPod("db-0", { metadata, spec, status }), renderedDb(spec)];
}

function oneOwnerInEachNamespace(count) {
  const template = renderedDb({ containers: [container("app", "2Gi")] });
  return namesOf(count).flatMap((namespace) => [
    dumpedPod("db-0", { metadata: { namespace } }),
    { ...template, metadata: { name: "db", namespace } },
  ]);
}

/** The least CPU time of three readings, which other work on the machine hardly changes. */
async function microsecondsFor(objects) {
  const live = objects.map((one) => ({ kind: one.kind, field: fieldAt("test", one) }));
  let least = Infinity;
  for (let attempt = 0; attempt < 3; attempt += 1) {
    const before = process.cpuUsage();
    const { state, diagnostics, mistakes } = await readInput({ live });
    placePods(state, diagnostics);
    for (const { pod } of podsOn(state, {}, diagnostics).pods)
      for (const one of pod.containers) effectiveMemoryRequest(pod, one);
    least = Math.min(least, process.cpuUsage(before).user);
    expect(mistakes).toEqual([]);
  }
  return least;
}

// Quadratic work would take about 100 times as long.
test.each([
  ["containers in one pod", onePod, 1000],
  ["pods and templates on one node", oneOwnerInEachNamespace, 500],
])("ten times the %s take about ten times as long to read", { timeout: 120_000 }, async (_, objectsOf, count) => {
  const small = await microsecondsFor(objectsOf(count));
  expect((await microsecondsFor(objectsOf(10 * count))) / small).toBeLessThan(30);
});
