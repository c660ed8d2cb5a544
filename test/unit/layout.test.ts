import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/host/paths.ts";
import { temporaryFolder } from "../support/cli.ts";

const FOLDERS =
  "util host input kubernetes kernel model manifests live workload plan record verdict provider trial run analysis report cli".split(
    " ",
  );
const PURE = ["kubernetes", "kernel", "model", "plan", "verdict"];

/** The files that the project's own lint settings object to, each with its rule. */
function lint(files) {
  const root = temporaryFolder();
  copyFileSync(packagePath("biome.json"), join(root, "biome.json"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  const options = ["--vcs-enabled=false", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(packagePath("node_modules/.bin/biome"), ["lint", ...options], {
    cwd: root,
    encoding: "utf8",
  });
  return [...stdout.matchAll(/title=lint\/\w+\/(\w+),file=.*?(src\/[^,]+)/g)]
    .map(([, rule, file]) => `${file} ${rule}`)
    .sort();
}

test("every folder of src has a place in the import direction", () => {
  expect(readdirSync(packagePath("src")).sort()).toEqual([...FOLDERS, "index.ts"].sort());
});

test("the linter refuses exactly the imports that go against the direction", () => {
  const pairs = FOLDERS.flatMap((from) => FOLDERS.filter((to) => to !== from).map((to) => [from, to]));
  const isWrong = ([from, to]) =>
    FOLDERS.indexOf(to) > FOLDERS.indexOf(from) ||
    (PURE.includes(from) && to === "host") ||
    (from === "trial" && to === "verdict");
  const pathOf = ([from, to]) => `src/${from}/nested/to-${to}.ts`;
  const files = Object.fromEntries(pairs.map((pair) => [pathOf(pair), `export { x } from "../../${pair[1]}/x.ts";\n`]));
  expect(lint(files)).toEqual(
    pairs
      .filter(isWrong)
      .map((pair) => `${pathOf(pair)} noRestrictedImports`)
      .sort(),
  );
});

test("the linter refuses a cycle of files, even of types, and I/O in the model", () => {
  const files = {
    "src/run/a.ts": 'import type { B } from "./b.ts";\nexport type A = B[];\n',
    "src/run/b.ts": 'import type { A } from "./a.ts";\nexport type B = { a: A };\n',
    "src/plan/io.ts": 'export { readFile } from "node:fs/promises";\n',
  };
  expect(lint(files)).toEqual([
    "src/plan/io.ts noRestrictedImports",
    "src/run/a.ts noImportCycles",
    "src/run/b.ts noImportCycles",
  ]);
});
