import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { InputError } from "../../src/util/errors.ts";
import { loadWorkload } from "../../src/workload/load-workload.ts";
import { temporaryFile } from "../support/cli.ts";

const CLEAN = readFileSync(packagePath("workloads/orchestrator-executor.yaml"), "utf8");
const load = async (content) => ({ ...(await loadWorkload(temporaryFile("w.yaml", content))), nodeMemorySource: "" });

async function mistakesIn(content) {
  const error = await load(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  return error.message.split("\n").map((line) => line.slice(line.indexOf("w.yaml")));
}

test.each([
  ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["CR alone", CLEAN.replaceAll("\n", "\r")],
  ["no-break spaces", CLEAN.replaceAll("  ", "\u00a0 ")],
  ["a Markdown fence", `\`\`\`yaml\n${CLEAN}\`\`\`\n`],
  ["a BOM", `\ufeff${CLEAN}`],
  ["empty documents", `---\n# nothing\n---\n${CLEAN}---\n`],
  ["an indent", CLEAN.replace(/^/gm, "    ")],
  [
    "anchors",
    CLEAN.replace("requests: {", "requests: &same {").replace("limits: { memory: 500Mi }", "limits: { <<: *same }"),
  ],
  [
    "other fields of a manifest",
    CLEAN.replace("- name: executor", "- name: executor\n          env: [{ name: TOKEN, value: secret }]"),
  ],
])("a file with %s reads like the clean one", async (_, content) => {
  expect(await load(content)).toEqual(await load(CLEAN));
});

test.each([
  ["memory: 1Ti", "memory: 1TB", /w\.yaml:5:3: node\.memory: "1TB".*1Ti/],
  ["  memory: 1Ti", "  {}", "w.yaml:4:1: node.memory: is missing"],
  ["usage:", "    expect: {}\nusage:", /pods\[0\]\.expect: .*\btop\b/],
  ["      containers:", "      priorityClass: high\n      containers:", "did you mean priorityClassName?"],
  ["expect:", "expects:", /w\.yaml:23:1: expects: .*\bexpect\b/],
  ["resources:", "resource:", /w\.yaml:12:11: pods\[0\]\.spec\.containers\[0\]\.resource: .*resources/],
  ["requests:", "request:", /w\.yaml:13:13: pods\[0\]\.spec\.containers\[0\]\.resources\.request: .*requests/],
  ["resources:", "resources: {}\n          limits:", /limits: .*under resources/],
  ["{ memory: 32Gi }", "{ memroy: 32Gi }", /memroy: .*memory/],
  [
    "{ memory: 32Gi }",
    "{ memory: 32Mi }",
    /w\.yaml:17:25: pods\[0\]\.spec\.containers\[1\]\.resources\.requests\.memory: 500Mi.*limit.*32Mi/,
  ],
  ["200Mi", "200MB", 'w.yaml:20:3: usage.job/orchestrator: "200MB" is not'],
  ["200Mi", "[1]", "usage.job/orchestrator: must be a quantity"],
  ["200Mi", "600Mi", /600Mi.*limit.*500Mi/],
  ["processes: 12", "processes: 0", "w.yaml:22:51: usage.job/executor.processes: must be at least 1"],
  ["burstTo: 1536Mi", "burstTo: 100Mi", "burstTo, 100Mi, is below memory, 480Mi"],
  ["burstTo", "burst", "usage.job/executor.burst: is not a field here"],
  ["[job/executor]", "[job/executer]", /w\.yaml:25:12: expect\.victim\[0\]: job\/executer.*job\/executor/],
  ["[job/executor]", "[job/orchestrator]", "is also expected to survive"],
  ["- name: executor", "- name: orchestrator", /already.*orchestrator/],
  ["node:", "name: again\nnode:", "w.yaml:4:1: Map keys must be unique"],
  ["  memory: 1Ti", "\tmemory: 1Ti", "w.yaml:5:1: Tabs are not allowed"],
])("%j written as %j is refused with its place and cause", async (right, wrong, message) => {
  expect((await mistakesIn(CLEAN.replace(right, wrong))).join("\n")).toMatch(message);
});

test("several mistakes are reported at once", async () => {
  expect(await mistakesIn(CLEAN.replace("1Ti", "1 Ti").replace("32Gi", "32GB").replace("12 }", "many }"))).toHaveLength(
    3,
  );
});

test.each([
  ["", "the file is empty"],
  ["just words", "the document: must be a mapping"],
  [`${CLEAN}---\n${CLEAN}`, "may hold only one"],
])("a file that is no workload gets one line (%#)", async (content, message) => {
  expect(await mistakesIn(content)).toEqual([expect.stringContaining(message)]);
});

test("a file that PowerShell saved reads the same", async () => {
  expect((await load(Buffer.from(`\ufeff${CLEAN}`, "utf16le"))).pods).toEqual((await load(CLEAN)).pods);
});

test("aliases that multiply are refused", async () => {
  const levels = Array.from({ length: 9 }, (_, level) => `a${level + 1}: &a${level + 1} [${`*a${level},`.repeat(9)}]`);
  expect(await mistakesIn(["a0: &a0 [x]", ...levels].join("\n"))).toEqual([expect.stringContaining("YAML aliases")]);
});
