import { expect, test } from "vitest";
import { stringify } from "yaml";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { loadWorkloads } from "../../src/workload/load-workloads.ts";
import { temporaryFile } from "../support/cli.ts";

const range = (item, namespace = undefined) => ({
  kind: "LimitRange",
  metadata: { name: "defaults", namespace },
  spec: { limits: [{ type: "Container", ...item }] },
});
const pod = (resources = undefined, metadata = {}) => ({
  kind: "Pod",
  metadata: { name: "web", ...metadata },
  spec: { containers: [{ name: "app", resources }] },
});
const memory = (size) => ({ memory: size });

/** The container's memory request and limit, in Mi. */
async function admit(...objects) {
  const manifests = [temporaryFile("m.yaml", stringify(objects))];
  const [{ pods }] = await loadWorkloads([], { manifests, nodeMemory: 16 * GiB }, () => {});
  const { requests, limits } = pods[0].containers[0].resources;
  return [requests, limits].map(({ memory }) => memory && memory / MiB);
}

const BOTH = { default: memory("512Mi"), defaultRequest: memory("64Mi") };

test.each([
  ["both defaults", BOTH, undefined, [64, 512]],
  ["a default limit, which is the request too", { default: memory("512Mi"), min: memory("8Mi") }, {}, [512, 512]],
  ["a maximum, which is both", { max: memory("1Gi") }, undefined, [1024, 1024]],
  ["a minimum, which is the request", { min: memory("8Mi") }, undefined, [8, undefined]],
  ["a stated request", BOTH, { requests: memory("100Mi") }, [100, 512]],
  ["a stated limit, which is the request before admission", BOTH, { limits: memory("100Mi") }, [100, 100]],
  ["bounds for volumes", { type: "PersistentVolumeClaim", max: { storage: "2Gi" } }, undefined, [undefined, undefined]],
  [
    "other resources too",
    { default: { ...BOTH.default, "ephemeral-storage": "1Gi" }, maxLimitRequestRatio: { cpu: 10 } },
    undefined,
    [512, 512],
  ],
  ["bounds for pods", { type: "Pod", max: memory("1Gi") }, undefined, [undefined, undefined]],
])("a LimitRange with %s", async (_, item, resources, expected) => {
  expect(await admit(range(item), pod(resources))).toEqual(expected);
});

test("a LimitRange leaves alone another namespace, and a pod that a cluster has already admitted", async () => {
  const untouched = [undefined, undefined];
  expect(await admit(range(BOTH, "shop"), pod({}, { namespace: "shop" }))).toEqual([64, 512]);
  expect(await admit(range(BOTH, "shop"), pod({}, { namespace: "blog" }))).toEqual(untouched);
  expect(await admit(range(BOTH), pod({}, { uid: "1" }))).toEqual(untouched);
});

test("LimitRanges that disagree are refused only for a pod that leaves it to them", async () => {
  const ranges = [range(BOTH, "shop"), range({ max: memory("1Gi") }, "blog")];
  await expect(admit(...ranges, pod())).rejects.toThrow("several LimitRanges");
  expect(await admit(...ranges, pod({ limits: memory("100Mi") }))).toEqual([100, 100]);
});

test("a misspelt resource in a container's defaults is refused", async () => {
  await expect(admit(range({ default: { memroy: "1Gi" } }), pod())).rejects.toThrow("did you mean memory?");
});

test("a request above the default limit is refused, as the API server does", async () => {
  await expect(admit(range(BOTH), pod({ requests: memory("1Gi") }))).rejects.toThrow(/limit\D+512Mi.*LimitRange/);
});
