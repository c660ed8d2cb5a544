import fc from "fast-check";
import { expect, test } from "vitest";
import { MiB } from "../../src/util/quantity.ts";
import { auditOf, nodeObject, runningPod } from "../support/clusters.ts";

const SEED = 1;
const RUNS = Number(process.env.OOMLAB_PROPERTY_RUNS ?? 60);

const containerArbitrary = fc.record({
  request: fc.integer({ min: 64, max: 3000 }),
  limit: fc.constantFrom(undefined, 1, 1, 2, 8),
  usedPercent: fc.integer({ min: 20, max: 130 }),
  mappedPercent: fc.constantFrom(0, 0, 40),
  cachePercent: fc.constantFrom(0, 0, 30),
  processes: fc.constantFrom(1, 1, 2, 4, 12),
  cpu: fc.constantFrom(undefined, "request", "limit"),
});
const clusterArbitrary = fc.record({
  owners: fc.array(
    fc.record({
      containers: fc.array(containerArbitrary, { minLength: 1, maxLength: 2 }),
      replicas: fc.integer({ min: 1, max: 2 }),
      priority: fc.constantFrom(0, 10),
      podLimit: fc.constantFrom(undefined, undefined, undefined, 1.2),
    }),
    { minLength: 2, maxLength: 6 },
  ),
  size: fc.constantFrom(1.3, 2, 20),
  formula: fc.constantFrom("legacy", "legacy", "proposed"),
});

/** The objects of one node, whose size is a multiple of what its pods request or use. */
function objectsOf({ owners, size }) {
  let neededBytes = 0;
  const pods = owners.flatMap(({ containers, replicas, priority, podLimit }, index) =>
    Array.from({ length: replicas }, (_, replica) => {
      const requestBytes = containers.reduce((total, { request }) => total + request * MiB, 0);
      const podLimitBytes = podLimit && Math.ceil((requestBytes * podLimit) / MiB) * MiB;
      const used = {};
      const specs = containers.map(
        ({ request, limit, usedPercent, mappedPercent, cachePercent, processes, cpu }, place) => {
          const limitBytes = limit && !podLimit ? limit * request * MiB : undefined;
          const workingSet =
            Math.floor(Math.min((request * usedPercent) / 100, podLimit ? request : (limit ?? 9) * request) - replica) *
            MiB;
          const resident = workingSet * (1 - cachePercent / 100);
          const mappedFile = Math.floor((resident * mappedPercent) / 100);
          used[`c${place}`] = { rss: Math.floor(resident) - mappedFile, mappedFile, workingSet, processes };
          neededBytes += Math.max(request * MiB, workingSet);
          const limits = { memory: limitBytes, cpu: cpu === "limit" ? "100m" : undefined };
          return { name: `c${place}`, resources: { requests: { memory: request * MiB, cpu: cpu && "100m" }, limits } };
        },
      );
      const resources = podLimit && { requests: { memory: requestBytes }, limits: { memory: podLimitBytes } };
      return runningPod(`o${index}-${replica}`, specs, used, { priority, resources });
    }),
  );
  return [nodeObject("big", `${Math.ceil((neededBytes * size) / MiB) + 500}Mi`), ...pods];
}

const statusesOf = (result) => new Map(result.protected.map(({ container, status }) => [container, status]));

/** `change` is given each container's id and figures. */
function withFigures(objects, change) {
  return objects.map((object) => {
    const entries = Object.entries(object.used ?? {});
    const used = entries.map(([name, figures]) => [name, change(`jobs/${object.metadata.name}/${name}`, figures)]);
    return { ...object, used: Object.fromEntries(used) };
  });
}

const scaled = ({ processes, ...sizes }, factor) => ({
  processes,
  ...Object.fromEntries(Object.entries(sizes).map(([name, bytes]) => [name, Math.floor(bytes * factor)])),
});

test("more usage in a container never turns its finding into a pass", async () => {
  let findingCount = 0;
  const holds = async (cluster, factor) => {
    const [objects, formulas] = [objectsOf(cluster), [cluster.formula]];
    for (const { container } of (await auditOf(objects, { formulas })).findings.slice(0, 2)) {
      const grown = withFigures(objects, (id, figures) => (id === container ? scaled(figures, factor) : figures));
      expect(["at-risk", "not-judged"]).toContain(statusesOf(await auditOf(grown, { formulas })).get(container));
      findingCount += 1;
    }
  };
  await fc.assert(fc.asyncProperty(clusterArbitrary, fc.constantFrom(1.002, 1.1, 2, 5), holds), {
    seed: SEED,
    numRuns: RUNS,
  });
  expect(findingCount).toBeGreaterThan(RUNS / 4);
});

test("removing a series of memory figures, or a process count, never turns another answer into a pass", async () => {
  let lostPasses = 0;
  const series = fc.subarray(["rss", "mappedFile", "workingSet", "processes"], { minLength: 1 });
  const holds = async (cluster, removed, owner) => {
    const [objects, formulas] = [objectsOf(cluster), [cluster.formula]];
    // Owner 0 keeps its figures where all would go, since a file with no sample is refused.
    const isAffected = (id) => (owner ? id.includes(`/o${owner}-`) : !id.includes("/o0-") || removed.length === 1);
    const fewer = withFigures(objects, (id, figures) =>
      Object.fromEntries(Object.entries(figures).filter(([name]) => !isAffected(id) || !removed.includes(name))),
    );
    const [before, after] = [await auditOf(objects, { formulas }), await auditOf(fewer, { formulas })].map(statusesOf);
    expect([...after].filter(([id, status]) => status === "passed" && before.get(id) !== "passed")).toEqual([]);
    lostPasses += [...before].filter(([id, status]) => status === "passed" && after.get(id) !== "passed").length;
  };
  await fc.assert(fc.asyncProperty(clusterArbitrary, series, fc.nat(2), holds), { seed: SEED, numRuns: 2 * RUNS });
  expect(lostPasses).toBeGreaterThan(10);
});

const merged = (resources, patch) =>
  resources && {
    requests: { ...resources.requests, ...patch?.requests },
    limits: { ...resources.limits, ...patch?.limits },
  };

/** What a rollout of each patched Deployment would make of the pods. */
function patched(objects, patches) {
  return objects.map((object) => {
    const patch = patches.find(({ metadata }) => object.metadata.name.startsWith(`${metadata.name}-`))?.spec.template
      .spec;
    if (!patch) return object;
    const containers = object.spec.containers.map(({ name, resources }) => ({
      name,
      resources: merged(resources, patch.containers?.find((one) => one.name === name)?.resources),
    }));
    return {
      ...object,
      spec: { ...object.spec, containers, resources: merged(object.spec.resources, patch.resources) },
    };
  });
}

test("each patch alone, and all together, remove their findings at 1.25 times the usage and make no new finding", async () => {
  let patchCount = 0;
  const holds = async (cluster) => {
    const [objects, formulas] = [objectsOf(cluster), [cluster.formula]];
    const before = await auditOf(objects, { formulas });
    const fixed = before.findings.filter(({ fix }) => fix.patch);
    const owners = [...new Set(fixed.map(({ owner }) => owner))].map((owner) =>
      fixed.filter((one) => one.owner === owner),
    );
    patchCount += owners.length;
    for (const some of owners.length > 1 ? [...owners, fixed] : owners) {
      const [ids, patches] = [some.map(({ container }) => container), some.map(({ fix }) => fix.patch)];
      expect(JSON.stringify(patches)).not.toMatch(/"limits":\{[^}]*"cpu"/);
      const after = statusesOf(await auditOf(patched(objects, patches), { formulas }));
      expect(
        [...after].filter(([id, status]) => status === "at-risk" && statusesOf(before).get(id) !== status),
      ).toEqual([]);
      const grown = withFigures(patched(objects, patches), (id, figures) =>
        ids.includes(id) ? scaled(figures, 1.25) : figures,
      );
      const atHeadroom = await auditOf(grown, { formulas });
      expect([
        atHeadroom.nodes[0].mistakes,
        atHeadroom.findings.filter(({ container }) => ids.includes(container)),
      ]).toEqual([[], []]);
    }
  };
  await fc.assert(fc.asyncProperty(clusterArbitrary, holds), { seed: SEED, numRuns: RUNS });
  expect(patchCount).toBeGreaterThan(RUNS / 4);
});
