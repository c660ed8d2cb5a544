import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { writePatches } from "../../src/analysis/audit/write-patches.ts";
import { packagePath } from "../../src/host/paths.ts";
import { yamlFileNamer } from "../../src/util/file-names.ts";
import { finding } from "../support/audit-result.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";

const findingsOf = (owners) => owners.map((owner) => finding("", { owner, fix: { patch: { owner } } }));
const readYaml = (path) => parse(readFileSync(path, "utf8"));
/** With a file size limit of 0, a file can be created but not written, as on a full disk. */
const FULL_DISK = { launcher: ["sh", "-c", 'ulimit -f 0 && exec "$@"', "sh"] };

test("each owner gets a file of its own inside the folder, whatever its name", async () => {
  const long = "é".repeat(300);
  const names = ["x/../../outside", "a\\b", "a\nb", "a\0b", "a_b", "web", "WEB", `${long}1`, `${long}2`, "(a"];
  const owners = [...names.map((name) => `jobs/${name}`), "../up", "-f/x", "jobs_a/b"];
  const parent = temporaryFolder();
  const directory = join(parent, "patches");
  const patches = await writePatches(directory, findingsOf(owners));

  const files = patches.map(({ file }) => basename(file));
  expect([readdirSync(parent), readdirSync(directory).sort()]).toEqual([
    ["patches"],
    [...files, "kustomization.yaml"].sort(),
  ]);
  expect(new Set(files.map((name) => name.toLowerCase())).size).toBe(owners.length);
  for (const name of files) expect(name).toMatch(/^\w[\w.-]{0,220}\.yaml$/);
  expect(files).toContain("jobs_web_statefulset.yaml");
  expect(patches.map(({ file }) => readYaml(file).owner)).toEqual(owners);
  const listed = readYaml(join(directory, "kustomization.yaml")).patches;
  expect(listed.map(({ path }) => path)).toEqual(files);
  for (const [index, name] of names.entries()) expect(name).toMatch(new RegExp(`^${listed[index].target.name}$`));
});

test("a reserved file name is never given out", () => {
  expect(yamlFileNamer(["kustomization.yaml"])("Kustomization")).toBe("Kustomization_2.yaml");
});

test("a failure removes the patches already written, and keeps a file that was there", async () => {
  const directory = temporaryFolder();
  writeFileSync(join(directory, "kustomization.yaml"), "mine");
  await expect(writePatches(directory, findingsOf(["jobs/a", "jobs/b"]))).rejects.toThrow("no patch was written");
  expect([readdirSync(directory), readYaml(join(directory, "kustomization.yaml"))]).toEqual([
    ["kustomization.yaml"],
    "mine",
  ]);
});

test.each(["empty", "empty/new/patches", "new/../empty"])("a full disk leaves nothing in %s", async (path) => {
  const parent = temporaryFolder();
  mkdirSync(join(parent, "empty"));
  const [cluster, usage] = ["cluster.yaml", "usage.prom"].map((name) => packagePath("examples/audit", name));
  const words = ["audit", "--manifests", cluster, "--usage", usage, "--write-patches", `${parent}/${path}`];
  expect(await oomlab(words, FULL_DISK)).toMatchObject({
    code: 4,
    stderr: expect.stringContaining("no patch was written"),
  });
  expect(readdirSync(parent, { recursive: true })).toEqual(["empty"]);
});

test("a full disk leaves no partial workload file", async () => {
  const directory = temporaryFolder();
  const words = [
    "hunt",
    "--formula",
    "legacy",
    "--samples",
    "2000",
    "--seed",
    "7",
    "--write",
    join(directory, "found.yaml"),
  ];
  expect((await oomlab(words, FULL_DISK)).stderr).toContain("--write: EFBIG");
  expect(readdirSync(directory)).toEqual([]);
});
