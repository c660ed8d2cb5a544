import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { placePods } from "../../src/manifests/place-pods.ts";
import { temporaryFolder } from "../support/cli.ts";
import { asYaml, dumpedPod, listOf, readInput, readItems, readText, YAML_PADDING } from "../support/cluster-state.ts";

const POD = dumpedPod("db-0");
const DUMP = JSON.stringify(listOf([POD]));

test.each([
  ["a page with a continue token", listOf([POD], { metadata: { continue: "next" } }), "one page of a longer list"],
  ["a page with items left", listOf([POD], { metadata: { remainingItemCount: 3 } }), "one page of a longer list"],
  ["a list with no items", { apiVersion: "v1", kind: "PodList" }, "items: is missing"],
  ["a refused request", { apiVersion: "v1", kind: "Status", status: "Failure" }, "a request that failed"],
  ["a table", { apiVersion: "meta.k8s.io/v1", kind: "Table", rows: [] }, "leaves out the objects' specs"],
  ["a chart's values", { replicas: 2 }, "no Kubernetes object"],
])("%s is refused beside a good dump, in every format", async (_, document, cause) => {
  for (const text of [JSON.stringify(document), asYaml(document), YAML_PADDING + asYaml(document)]) {
    const { mistakes, state } = await readText(DUMP, text);
    expect([mistakes, state.isWhole]).toEqual([[expect.stringContaining(cause)], false]);
  }
});

test.each([
  ["nothing", "", "it is empty"],
  ["comments", "---\n# Source: chart/templates/db.yaml\n---\n", "only comments"],
  ["an error after an object", `${asYaml(dumpedPod("db-1"))}---\nError: rendering failed\n`, "an error message"],
  ["a log with no end", `${DUMP}\n==== START logs for container a of pod b/c ====\nready\n`, "cut short"],
])("a file with %s is refused", async (_, text, cause) => {
  expect((await readText(DUMP, text)).mistakes).toEqual([expect.stringContaining(cause)]);
});

test("a folder may hold other YAML, but no empty file", async () => {
  const folder = temporaryFolder();
  const mistakesWith = async (name, text) => {
    writeFileSync(join(folder, name), text);
    return (await readInput({ paths: [folder] })).mistakes;
  };
  expect(await mistakesWith("values.yaml", "replicas: 2")).toEqual([expect.stringContaining("no Kubernetes object")]);
  expect(await mistakesWith("pods.json", DUMP)).toEqual([]);
  expect(await mistakesWith("db.yaml", "")).toEqual([expect.stringContaining("db.yaml: it is empty")]);
});

test.each([
  ["a last page", listOf([], { metadata: { continue: "", remainingItemCount: 0 } })],
  ["a list that Go wrote as null", { kind: "PodList", items: null }],
  ["a custom kind that ends in List", { apiVersion: "example.com/v1", kind: "AccessList" }],
  ["a Node with no pods", { kind: "Node", metadata: { name: "fresh" } }],
])("%s is no mistake", async (_, document) => {
  expect((await readText(DUMP, JSON.stringify(document))).mistakes).toEqual([]);
});

test("a rendered object whose pods oomlab cannot work out is named, also beside a dump", async () => {
  const saidOf = async (metadata) => {
    const prometheus = { apiVersion: "monitoring.coreos.com/v1", kind: "Prometheus", metadata };
    const { state, diagnostics, said } = await readItems([POD, prometheus]);
    placePods(state, diagnostics);
    return said.join("\n");
  };
  expect(await saidOf({ name: "main" })).toMatch(/Prometheus main.*left out/);
  expect(await saidOf({ name: "main", uid: "1" })).not.toContain("left out");
});
