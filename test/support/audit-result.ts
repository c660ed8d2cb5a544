import { GiB, MiB, TiB } from "../../src/util/quantity.ts";

export const PATCH = {
  spec: { template: { spec: { containers: [{ name: "on", resources: { requests: { memory: "3095Mi" } } }] } } },
};

export const FIX = {
  ...{ summary: "request 3095Mi for app", reservedBytes: 4 * GiB, replicas: 2, patch: PATCH, alternatives: [] },
  ...{ holdsUpToBytes: 1200 * MiB, isAutoscaled: false },
};

function container(id, usageBytes, isProtected = false) {
  return {
    id,
    ownerContainer: id.replace(/-\w+\//, "/"),
    qos: "Burstable",
    requestBytes: GiB,
    limitBytes: null,
    usageBytes,
    processes: 1,
    isProtected,
  };
}

/** A node of 1Ti on which every container has an oom_score_adj of 999, so that only usage tells them apart. */
export function auditedNode(name, counts = {}, { formulas = ["legacy"], others = 2 } = {}) {
  const containers = [
    container("jobs/scheduler-0/app", 900 * MiB, true),
    ...Array.from({ length: others }, (_, index) => container(`web/shop-${index}/app`, (500 - index) * MiB)),
    container("jobs/worker-0/app", 100 * MiB),
  ];
  const predictions = formulas.map((formula) => ({
    formula,
    killOrder: containers.map(({ id }) => id),
    oomScoreAdjs: containers.map(() => 999),
    badnessBytes: containers.map(({ usageBytes }) => usageBytes + 0.999 * TiB),
    runaways: ["jobs/worker-0/app"],
    exemptRunaways: [],
    counts: { atRisk: 0, unjudged: 0, passed: 0, ...counts },
  }));
  const sizes = { capacityBytes: TiB, requestedBytes: 512 * GiB, usedBytes: 256 * GiB };
  const outside = { reservedBytes: null, systemBytes: null, runsOutFirst: null };
  return { name, ...sizes, ...outside, pods: containers.length, containers, predictions, mistakes: [] };
}

export function mistakenNode(name, mistake) {
  return { ...auditedNode(name), capacityBytes: null, predictions: [], mistakes: [mistake] };
}

export function finding(owner, overrides = {}) {
  return {
    ...{ node: "batch-1", formula: "legacy", owner: `jobs/${owner}`, ownerKind: "StatefulSet", priority: 1000 },
    ...{ container: `jobs/${owner}-0/app`, ownerContainer: `jobs/${owner}/app` },
    ...{ requestBytes: GiB, usageBytes: 900 * MiB, killsBefore: 0, marginBytes: 800 * MiB },
    ...{ scenario: "runaway", oomScoreAdj: 999, isAboveRequest: false, holdsBelowWorkerBytes: 850 * MiB },
    ...{ runaway: "jobs/worker/app", runawayContainers: ["jobs/worker-0/app"], runawayOomScoreAdj: 998 },
    ...{ otherRunaways: [], hasMoreRunaways: false, split: "The runaway adds workers of 32Mi." },
    fix: FIX,
    ...{ runawayLimitBytes: 20_479 * MiB, leavesSharedBurst: false, location: null, confirmed: null },
    ...overrides,
  };
}

export function unjudged(owner, overrides = {}) {
  return {
    ...{ node: "db-1", formula: "legacy", container: `data/${owner}-0/app`, ownerContainer: `data/${owner}/app` },
    ...{ cause: "processes", reason: "it depends on process counts; give --processes", location: null },
    ...overrides,
  };
}

export function regression(owner, overrides = {}) {
  const change = { code: "qos-falls", to: "BestEffort", reason: "its QoS class falls to BestEffort" };
  return { ownerContainer: `jobs/${owner}/app`, ...change, location: null, ...overrides };
}

export function reservationGroup(overrides = {}) {
  return {
    ...{ nodes: ["web-1", "db-1", "batch-1"], capacityBytes: TiB, reservedBytes: 5 * GiB, hugePageBytes: 0 },
    ...{ protectedUpToBytes: 1950 * MiB, atRisk: 2, unmeasured: 1 },
    worst: { node: "db-1", systemBytes: 6500 * MiB, systemBytesIsLowerBound: false },
    leakCommand: "oomlab leak --manifests dump.json --node db-1 --system-memory 6500Mi",
    ...overrides,
  };
}

/** As many for each node as its counts say. */
function listProtected(nodes) {
  const statuses = { atRisk: "at-risk", unjudged: "not-judged", passed: "passed" };
  return nodes.flatMap(({ name: node, predictions }) =>
    predictions.flatMap(({ formula, counts, killOrder }) =>
      Object.entries(statuses)
        .flatMap(([key, status]) => Array(counts[key]).fill(status))
        .map((status, index) => ({ node, formula, status, container: killOrder[index], safeUpToBytes: 777 * MiB })),
    ),
  );
}

export function auditResult(overrides = {}) {
  const result = {
    ...{ usageSources: ["usage.prom"], assumptions: [], regressions: [], reservations: [] },
    ...{ source: "cluster.json", formulas: ["legacy"], protects: "pods with a priority above 0", comparisons: [] },
    nodes: [
      auditedNode("web-1", { passed: 1 }),
      auditedNode("spare-1"),
      auditedNode("db-1", { unjudged: 1, passed: 1 }),
      auditedNode("batch-1", { atRisk: 1 }),
    ],
    findings: [finding("scheduler")],
    unjudged: [unjudged("postgres")],
    ...overrides,
  };
  return { protected: listProtected(result.nodes), ...result };
}

/** Each node has 100 pods, and findings of owners that no other node has. */
export function largeAudit(nodeCount, padding = "") {
  const names = Array.from({ length: nodeCount }, (_, index) => `node-${index}${padding}`);
  return auditResult({
    nodes: names.map((name) => auditedNode(name, { atRisk: 2, unjudged: 1 }, { others: 98 })),
    findings: names.flatMap((node) => ["a", "b"].map((owner) => finding(`${owner}-${node}`, { node }))),
    unjudged: names.map((node) => unjudged(`c-${node}`, { node, reason: `it depends on ${node}` })),
  });
}

/** Has `text` in every field that can hold a user's words, and in every section of a report. */
export function auditWithText(text) {
  const location = { file: text, line: 3 };
  const names = { node: text, formula: text, container: text, ownerContainer: text, location };
  const named = { ...names, owner: text, ownerKind: text, runaway: text, otherRunaways: [`${text}2`], split: text };
  const fix = { ...FIX, summary: text, patch: { name: text }, alternatives: [{ summary: text, reservedBytes: 0 }] };
  const move = { node: text, container: text, isProtected: true, from: 9, to: 1 };
  const node = auditedNode(text, { atRisk: 1 }, { formulas: [text] });
  node.containers[0].id = text;
  node.predictions[0].killOrder[0] = text;
  node.predictions[0].exemptRunaways = [text];
  return {
    ...{ source: text, protects: text, formulas: [text], nodes: [node, mistakenNode(`${text}2`, text)] },
    ...{ usageSources: [text], assumptions: [text] },
    reservations: [reservationGroup({ nodes: [text], worst: { node: text, systemBytes: GiB }, leakCommand: text })],
    protected: ["at-risk", "passed"].map((status) => ({ ...names, status, safeUpToBytes: GiB })),
    regressions: [regression("", { ownerContainer: text, to: text, reason: text, location })],
    findings: [
      finding("", { ...named, scenario: "shared-burst", runawayContainers: [text] }),
      finding("", {
        ...named,
        runawayContainers: [`${text}/app`],
        fix,
        isNew: true,
        confirmed: false,
        observation: text,
        kernelLogs: [{ stage: "before", file: text }],
      }),
      finding("", { ...named, fix: { patch: null, reason: `${text}2` } }),
    ],
    unjudged: [unjudged("", { ...names, reason: text })],
    comparisons: [
      {
        ...{ formula: text, against: text, added: [text], removed: [text] },
        ...{ earlier: [move], later: [move], earlierCount: 1, laterCount: 1 },
      },
    ],
    baseline: { file: text, resolved: 0, isUpdated: false },
    patches: [{ owner: text, file: text, command: text }],
  };
}
