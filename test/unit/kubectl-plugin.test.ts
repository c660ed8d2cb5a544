import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { oomlab, temporaryFolder } from "../support/cli.ts";

const readJson = (path) => JSON.parse(readFileSync(packagePath(path), "utf8"));
const { bin } = readJson("package.json");

/** The link that npm makes for a `bin` entry, and that kubectl finds on PATH. */
function installedLink(name) {
  const link = join(temporaryFolder(), name);
  symlinkSync(packagePath(bin[name]), link);
  return relative(packagePath(), link);
}

test("the lockfile has the package's commands", () => {
  expect(readJson("package-lock.json").packages[""].bin).toEqual(bin);
});

test.each(Object.values(bin))("%s can be started without naming node", (path) => {
  expect(readFileSync(packagePath(path), "utf8")).toMatch(/^#!\/usr\/bin\/env node\n/);
});

test.each([
  ["kubectl oomlab", () => installedLink("kubectl-oomlab")],
  ["kubectl oomlab", () => bin["kubectl-oomlab"]],
  ["oomlab", () => installedLink("oomlab")],
])("the help and the next command start with %s (%#)", async (name, findEntryPoint) => {
  const options = { entryPoint: findEntryPoint(), env: { npm_lifecycle_event: "" } };
  expect((await oomlab(["audit", "--help"], options)).stdout).toContain(`Usage: ${name} audit `);

  const file = join(temporaryFolder(), "kill.yaml");
  const log = packagePath("examples/explain/dmesg.txt");
  const { code, stdout } = await oomlab(["reproduce", log, "--write", file], options);
  expect([code, existsSync(file)]).toEqual([0, true]);
  expect(stdout).toContain(`: ${name} ${file} `);
});

test("the plugin passes on the exit code", async () => {
  expect((await oomlab(["--frobnicate"], { entryPoint: installedLink("kubectl-oomlab") })).code).toBe(2);
});
