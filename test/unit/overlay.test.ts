import { expect, test } from "vitest";
import { readNodeManifests } from "../../src/analysis/explain/node-manifests.ts";
import { placePods } from "../../src/manifests/place-pods.ts";
import { GiB } from "../../src/util/quantity.ts";
import { loadManifests } from "../../src/workload/load-workload.ts";
import { temporaryFile } from "../support/cli.ts";
import { asYaml, dumpedPod, listOf, readInput, readItems, renderedDb } from "../support/cluster-state.ts";
import { container } from "../support/workloads.ts";

const TEMPLATE = renderedDb({ containers: [container("app", "3Gi")] }, { replicas: 2 });
const requestsOf = (pods) => pods.map(({ name, containers }) => [name, containers[0].resources.requests.memory / GiB]);
const quiet = () => {};

test("one node's workload, a whole cluster and an incident all get the rendered template", async () => {
  const dump = listOf([dumpedPod("db-0"), dumpedPod("db-1", { spec: { nodeName: "n2" } })]);
  const paths = [temporaryFile("dump.json", JSON.stringify(dump)), temporaryFile("db.yaml", asYaml(TEMPLATE))];
  const workload = await loadManifests(paths, { node: "n1", nodeMemory: 64 * GiB }, quiet);
  const { state, diagnostics } = await readInput({ paths });
  const incident = (await readNodeManifests({ paths }, { node: "n1" }, quiet))({
    victimCgroup: null,
    limitCgroup: null,
  });
  for (const pods of [
    workload.pods,
    placePods(state, diagnostics)
      .get("n1")
      .map(({ pod }) => pod),
    incident.pods.map(({ pod }) => pod),
  ])
    expect(requestsOf(pods)).toEqual([["db-0", 3]]);
});

test("a container that a webhook added keeps its memory-backed volume", async () => {
  const volumeMounts = [{ name: "run" }];
  const spec = {
    containers: ["app", "proxy"].map((name) => container(name, "1Gi", undefined, { volumeMounts })),
    volumes: [{ name: "run", emptyDir: { medium: "Memory" } }],
  };
  const { state } = await readItems([dumpedPod("db-0", { spec }), TEMPLATE]);
  expect([...state.sources[0].memoryVolumeBytes]).toEqual([["proxy", Infinity]]);
});
