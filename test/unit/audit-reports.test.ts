import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { renderAuditHtml } from "../../src/report/audit/html/page.ts";
import { renderAuditJunit } from "../../src/report/audit/junit.ts";
import { renderAuditMarkdown } from "../../src/report/audit/markdown.ts";
import { listProblems, RESTART_NOTE } from "../../src/report/audit/problems.ts";
import { renderAuditSarif } from "../../src/report/audit/sarif.ts";
import { renderAudit } from "../../src/report/audit/terminal.ts";
import { requireWritableReports, writeAuditReports } from "../../src/report/audit/write-reports.ts";
import { InputError } from "../../src/util/errors.ts";
import { GiB, MiB } from "../../src/util/quantity.ts";
import { visible } from "../../src/util/text.ts";
import {
  auditedNode,
  auditResult,
  auditWithText,
  FIX,
  finding,
  largeAudit,
  mistakenNode,
  regression,
  reservationGroup,
  unjudged,
} from "../support/audit-result.ts";
import { temporaryFolder } from "../support/cli.ts";

const terminal = (result, layout = {}) => renderAudit(result, { width: 200, isFull: false, ...layout }, visible);
const html = (result) => renderAuditHtml(result).replace(/<script>.*<\/script>/s, "");
const sarifResults = (result) => JSON.parse(renderAuditSarif(result)).runs[0].results;
const junitOutcomes = (result) =>
  Object.fromEntries(
    renderAuditJunit(result)
      .split("<testcase ")
      .slice(1)
      .map((text) => [/ name="(.*?)"/.exec(text)[1], /<(failure|error|skipped)/.exec(text)?.[1] ?? "pass"]),
  );

const WITH_BASELINE = auditResult({
  baseline: { file: "known.json", resolved: 3, isUpdated: false },
  findings: [
    finding("old", { isNew: false }),
    finding("spread", { isNew: false }),
    finding("spread", { isNew: true, node: "batch-2" }),
    finding("blurred", { isNew: false }),
  ],
  unjudged: [
    unjudged("never", { isLost: false }),
    unjudged("lost", { isLost: true }),
    unjudged("", { ownerContainer: "jobs/blurred/app", isLost: true }),
  ],
});

const TWO_FORMULAS = auditResult({
  formulas: ["legacy", "proposed"],
  nodes: [auditedNode("web-1", { passed: 1 }, { formulas: ["legacy", "proposed"] })],
  findings: [finding("mesh", { formula: "proposed" })],
  unjudged: [unjudged("postgres", { formula: "proposed" })],
  comparisons: [
    {
      ...{ formula: "proposed", against: "legacy", added: ["jobs/mesh-0/app"], removed: [], later: [] },
      ...{ earlierCount: 608, laterCount: 0 },
      earlier: [{ node: "web-1", container: "jobs/mesh-0/app", isProtected: true, from: 150, to: 3 }],
    },
  ],
});

const FORMATS = Object.entries({
  terminal,
  markdown: renderAuditMarkdown,
  html,
  junit: renderAuditJunit,
  sarif: renderAuditSarif,
});
const withFindings = (...findings) => auditResult({ findings, unjudged: [] });
const REGRESSED = auditResult({
  nodes: [auditedNode("web-1", { passed: 1 })],
  ...{ findings: [], unjudged: [] },
  regressions: [regression("scheduler"), regression("scheduler", { code: "limit-below-usage", to: "64Mi" })],
});

test("findings that share a runaway, or a burst on one node, are one problem, and the highest priority is first", () => {
  const burst = { scenario: "shared-burst", priority: 5 };
  const problems = listProblems(
    withFindings(
      finding("a"),
      finding("b", { ...burst, runaway: "jobs/x/app" }),
      finding("c", { node: "batch-2", priority: 1 }),
      finding("d", burst),
      finding("e", { ...burst, node: "batch-2" }),
      finding("f", { runaway: "jobs/x/app", priority: 2000 }),
    ),
  );
  expect(problems.map(({ findings }) => findings.map(({ owner }) => owner.at(-1)).join(""))).toEqual([
    "f",
    "ac",
    "bd",
    "e",
  ]);
});

describe.each(FORMATS)("%s", (_, render) => {
  test("leads with the smallest limit of the runaway, and has none if one node has none", () => {
    const elsewhere = (runawayLimitBytes) =>
      render(withFindings(finding("a"), finding("b", { node: "batch-2", runawayLimitBytes })));
    expect(elsewhere(9001 * MiB)).toMatch(/9001Mi.*3095Mi/s);
    for (const limit of [9001 * MiB, null]) expect(elsewhere(limit)).not.toContain("20479Mi");
  });

  test("gives a finding's pods and figures, and its fix's", () => {
    const fix = { ...FIX, alternatives: [{ summary: "request 7Gi", reservedBytes: 6 * GiB }] };
    const text = render(withFindings(finding("scheduler", { fix })));
    const parts = "jobs/scheduler-0/app jobs/worker-0 900Mi 999 998 32Mi 850Mi 777Mi 3095Mi 1.172Gi 4Gi 7Gi 6Gi";
    expect(parts.split(" ").filter((part) => !text.includes(part))).toEqual([]);
  });

  test.each([
    { isAboveRequest: true },
    { usageBytes: null },
    { leavesSharedBurst: true },
    { hasMoreRunaways: true },
    { scenario: "shared-burst" },
    { fix: { ...FIX, isAutoscaled: true } },
  ])("tells a finding apart by its fields (%#)", (fields) => {
    const text = render(withFindings(finding("a", fields)));
    expect(text).not.toEqual(render(withFindings(finding("a"))));
    expect(text).not.toMatch(/null|undefined|NaN/);
  });

  test("says once what it was made from, and that a fix needs a restart", () => {
    const text = render({ ...largeAudit(2), assumptions: ["--processes 4"] });
    for (const part of ["cluster.json", "usage.prom", "--processes 4", RESTART_NOTE])
      expect(text.split(part)).toHaveLength(2);
  });

  test("has no tick where there is a regression", () => {
    expect(render(REGRESSED)).toContain("BestEffort");
    expect(render(REGRESSED)).not.toContain("✓");
  });
});

describe("the terminal", () => {
  test("lists the worst node first, and passes only a node on which something passed and nothing is in doubt", () => {
    const result = auditResult();
    result.nodes.push(mistakenNode("odd-1", "no Node gives its memory"));
    const rows = [...terminal(result, { isFull: true }).matchAll(/^(\w+-1) .* {2}([✗?✓–]) .*$/gm)];
    expect(rows.map(([, name, mark]) => name + mark)).toEqual(["batch-1✗", "db-1?", "odd-1?", "web-1✓", "spare-1–"]);
    expect(terminal(result)).toContain("odd-1: no Node gives its memory");
  });

  test("a node with no pods leaves the headline as it is", () => {
    const nodes = [auditedNode("web-1", { passed: 1 })];
    const empty = { ...auditedNode("new-1"), pods: 0, containers: [], predictions: [] };
    const headOf = (some) => terminal(auditResult({ nodes: some, findings: [], unjudged: [] })).split("\n")[0];
    expect(headOf([...nodes, empty])).toBe(headOf(nodes));
  });

  test("names the first protected container to die, with no usage at all", () => {
    const node = auditedNode("db-1", { unjudged: 1 });
    for (const container of node.containers) container.usageBytes = null;
    node.predictions[0].killOrder.reverse();
    expect(terminal(auditResult({ nodes: [node], findings: [] }))).toMatch(/scheduler-0\/app +999 +4 of 4 +db-1/);
  });

  test("orders the containers that passed by their room", () => {
    const result = auditResult({ nodes: [auditedNode("web-1", { passed: 3 })], findings: [], unjudged: [] });
    for (const [index, size] of [8000, 600, 1000].entries()) result.protected[index].safeUpToBytes = size * MiB;
    expect(terminal(result)).toMatch(/shop-0\/app +500Mi +600Mi.*\n.*shop-1.*1000Mi.*\n.*scheduler-0/);
  });

  test("a fix that works on one node does not hide that there is none on another", () => {
    const noFix = { container: "jobs/scheduler-1/app", fix: { patch: null, reason: "the node is full" } };
    const text = terminal(withFindings(finding("scheduler"), finding("scheduler", noFix)));
    expect(text).toMatch(/scheduler-0\/app: .*3095Mi.*\n.*scheduler-1\/app: .*the node is full/);
  });

  test.each([80, 120])("1,000 findings fit one screen of %i columns, which counts what it leaves out", (width) => {
    const text = terminal(largeAudit(500), { width });
    const lines = text.trimEnd().split("\n");
    expect(lines.findIndex((line) => line.startsWith("? "))).toBeLessThanOrEqual(40);
    expect(lines.filter((line) => line.length > width)).toEqual([]);
    expect(text).toMatch(/1,000 .* 996\s+more.* 497 more nodes/s);
  });

  test("long names are kept whole within the width", () => {
    const text = terminal(largeAudit(2, "x".repeat(90)), { width: 80 });
    expect(text.split("\n").filter((line) => line.length > 80)).toEqual([]);
    expect(text.replace(/\s/g, "")).toContain(`node-1${"x".repeat(90)}:`);
  });

  test("--full lists every node, fix and reason", () => {
    const text = terminal(largeAudit(30), { isFull: true });
    expect([/^node-\d+ /gm, /3095Mi/g, /it depends on/g].map((part) => text.match(part).length)).toEqual([30, 60, 30]);
    expect(text).not.toContain("…");
  });

  test("new findings come first", () => {
    expect(terminal(WITH_BASELINE)).toMatch(/1 new.* 3 known, 3 resolved.*NEW: jobs\/spread.*batch-2.*jobs\/old/s);
  });

  test("another formula's findings appear only in the comparison", () => {
    const text = terminal(TWO_FORMULAS);
    expect(text).toMatch(/^✓ /);
    expect(text).toMatch(/proposed.*legacy.*adds 1\b.*removes 0\b/);
    expect(text).toMatch(/jobs\/mesh-0\/app.*protected\D+150\D+3\D+web-1/);
    expect(text).not.toContain("StatefulSet");
  });

  test("a list of moves says how many containers it leaves out", () => {
    const [comparison] = TWO_FORMULAS.comparisons;
    const comparisons = [{ ...comparison, earlier: Array(10).fill(comparison.earlier[0]) }];
    expect(terminal(TWO_FORMULAS)).toContain("608");
    expect(terminal({ ...TWO_FORMULAS, comparisons }, { isFull: true })).toMatch(/608.*598/s);
  });

  test("a command to paste is never wrapped", () => {
    const command = `kubectl patch statefulset scheduler -n jobs --patch-file ${"patches/".repeat(9)}scheduler.yaml`;
    expect(
      terminal(auditResult({ patches: [{ owner: "jobs/scheduler", file: "", command }] }), { width: 80 }),
    ).toContain(command);
  });
});

describe.each(Object.entries({ terminal, markdown: renderAuditMarkdown, html }))("%s", (_, render) => {
  test("gives each group of nodes its reservation, what that protects, its worst node and the leak command", () => {
    const group = reservationGroup();
    const text = render(auditResult({ reservations: [group] }));
    for (const part of ["5Gi", "1.904Gi", "6.348Gi", group.leakCommand]) expect(text).toContain(part);
  });

  test("shows a kernel's disagreement even where its finding is left out, and no observation without one", () => {
    const result = largeAudit(300);
    expect(render(result)).not.toContain("Observed");
    const observation = "the runaway died first";
    Object.assign(result.findings.at(-1), { confirmed: false, observation });
    expect(render(result)).toMatch(new RegExp(`Observed.*DISAGREED.*${observation}`, "s"));
  });

  test.each([[[]], [[auditedNode("spare-1")]], [[mistakenNode("odd-1", "no memory")]]])(
    "has no pass where nothing was judged (%#)",
    (nodes) => {
      const text = render(auditResult({ nodes, findings: [], unjudged: [] }));
      expect(text).toContain("No protected container was judged");
      expect(text).not.toMatch(/✓|passed/);
    },
  );
});

test("no report lets a control character through", () => {
  const result = auditWithText("a\u001b[2J\u202e\u0000b");
  for (const render of [terminal, renderAuditMarkdown, renderAuditHtml, renderAuditJunit, renderAuditSarif])
    expect([...render(result)].filter((character) => "\u001b\u202e\u0000".includes(character))).toEqual([]);
});

describe("Markdown", () => {
  test("users' text is only ever code", () => {
    const text = renderAuditMarkdown(auditWithText("@team"));
    expect(text).toContain("`@team`");
    expect(text.replace(/`[^`]*`/g, "")).not.toContain("@");
    expect(renderAuditMarkdown(auditWithText("`|<img>"))).not.toContain("<img");
  });

  test.each(["", "<".repeat(1000)])("fits a comment at any size (%#)", (padding) => {
    const worded = auditWithText(padding);
    const { nodes, findings, unjudged: inDoubt } = largeAudit(500, padding);
    const causes = ["usage", "processes", "total", "priority", "tie", "input"];
    const text = renderAuditMarkdown({
      ...worded,
      nodes: [...worded.nodes, ...nodes.map((node) => ({ ...node, mistakes: [node.name] }))],
      findings: findings.map((one) => ({ ...one, formula: padding, confirmed: true })),
      unjudged: inDoubt.map((one, index) => ({ ...one, formula: padding, cause: causes[index % 6] })),
      comparisons: Array(100).fill(worded.comparisons[0]),
    });
    expect(text.length).toBeLessThan(60_000);
    expect(text).toMatch(/\d more lines.*audit\.html/);
  });
});

describe("JUnit", () => {
  test("each regression fails, and its node does not pass", () => {
    expect(junitOutcomes(REGRESSED)).toEqual({
      "jobs/scheduler/app qos-falls BestEffort": "failure",
      "jobs/scheduler/app limit-below-usage 64Mi": "failure",
    });
  });

  test("a finding fails, what is not judged is an error, and only a clean node passes", () => {
    const result = auditResult();
    result.nodes.push(mistakenNode("odd-1", "no memory"));
    expect(junitOutcomes(result)).toEqual({
      "jobs/scheduler/app": "failure",
      "data/postgres/app": "error",
      "web-1": "pass",
      "spare-1": "skipped",
      "odd-1": "error",
    });
  });

  test("with a baseline, only new findings fail and only lost verdicts are errors", () => {
    expect(junitOutcomes({ ...WITH_BASELINE, nodes: [mistakenNode("odd-1", "no memory")] })).toEqual({
      "jobs/spread/app": "failure",
      "jobs/old/app": "skipped",
      "jobs/blurred/app": "error",
      "data/lost/app": "error",
      "data/never/app": "skipped",
      "odd-1": "error",
    });
  });

  test("a known finding fails if a real kernel contradicts it", () => {
    const result = {
      ...WITH_BASELINE,
      nodes: [],
      unjudged: [],
      findings: [finding("old", { isNew: false, confirmed: false })],
    };
    expect(junitOutcomes(result)).toEqual({ "jobs/old/app": "failure" });
    expect(sarifResults(result)).toMatchObject([{ level: "error", baselineState: "unchanged" }]);
  });

  test("a later formula fails nothing", () => {
    expect(junitOutcomes(TWO_FORMULAS)).toEqual({ "web-1": "pass" });
    expect(sarifResults(TWO_FORMULAS)).toEqual([]);
  });
});

describe("SARIF", () => {
  test("each regression is an error with a rule and a fingerprint of its own", () => {
    const results = sarifResults({ ...REGRESSED, findings: [finding("scheduler")] });
    expect(results.map(({ ruleId, level }) => `${ruleId} ${level}`)).toEqual([
      "qos-falls error",
      "limit-below-usage error",
      "dies-before-runaway error",
    ]);
    expect(new Set(results.map((one) => one.partialFingerprints.primaryLocationLineHash)).size).toBe(3);
  });

  test("every result has a relative, encoded file and a line", () => {
    const findings = [
      finding("a", { location: { file: resolve("deploy/my app#1.yaml"), line: 12 } }),
      finding("b", { location: { file: "./dump.json", line: null } }),
      finding("c"),
    ];
    const places = sarifResults(auditResult({ findings, unjudged: [] })).map(
      ({ locations: [{ physicalLocation }] }) =>
        `${physicalLocation.artifactLocation.uri} ${physicalLocation.region.startLine}`,
    );
    expect(places).toEqual(["deploy/my%20app%231.yaml 12", "dump.json 1", "cluster/jobs/c/app 1"]);
  });

  test("there is one result for each container of an owner, with its state against the baseline", () => {
    const summary = sarifResults(WITH_BASELINE).map(
      ({ locations, ruleId, level, baselineState }) =>
        `${locations[0].logicalLocations[0].fullyQualifiedName} ${ruleId} ${level} ${baselineState}`,
    );
    expect(summary).toEqual([
      "jobs/spread/app dies-before-runaway error new",
      "jobs/old/app dies-before-runaway note unchanged",
      "jobs/blurred/app dies-before-runaway warning new",
      "data/lost/app not-judged warning new",
      "data/never/app not-judged note unchanged",
    ]);
    expect(sarifResults(auditResult())[0]).not.toHaveProperty("baselineState");
  });

  test("a fingerprint outlasts the pod, the node and the line", () => {
    const fingerprintOf = (one) => sarifResults(auditResult({ findings: [one] }))[0].partialFingerprints;
    const moved = { node: "batch-9", container: "jobs/a-7/app", location: { file: "a.yaml", line: 9 } };
    expect(fingerprintOf(finding("a", moved))).toEqual(fingerprintOf(finding("a")));
    expect(fingerprintOf(finding("b"))).not.toEqual(fingerprintOf(finding("a")));
  });

  test("users' text makes no link or placeholder", () => {
    expect(sarifResults(auditWithText("[a](1){0}"))[0].message.text).toContain("\\[a\\](1){{0}}");
  });
});

describe("writing", () => {
  const NAMES = ["audit.html", "audit.junit.xml", "audit.md", "audit.sarif"];

  test("makes the folder, and may replace its own reports", async () => {
    const directory = join(temporaryFolder(), "new");
    await requireWritableReports(directory);
    await writeAuditReports(directory, auditResult());
    expect(readdirSync(directory).sort()).toEqual(NAMES);
    await expect(requireWritableReports(directory)).resolves.toBeUndefined();
  });

  test.each(NAMES)("refuses to replace another tool's %s", async (name) => {
    const directory = temporaryFolder();
    await writeAuditReports(directory, auditResult());
    const path = join(directory, name);
    writeFileSync(path, readFileSync(path, "utf8").replace(/oomlab|Which/g, "other"));
    const error = await requireWritableReports(directory).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    for (const mention of [path, "--out"]) expect(error.message).toContain(mention);
  });
});
