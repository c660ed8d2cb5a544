import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../../src/host/paths.ts";

const read = (path) => readFileSync(packagePath(path), "utf8");

test("the Actions example in the audit docs can upload its results to code scanning", () => {
  const { on, permissions, jobs } = parse(/```yaml\n(on:.*?)```/s.exec(read("docs/audit.md"))[1]);
  expect(Object.keys(on)).toEqual(["pull_request", "push"]);
  expect(permissions).toEqual({ actions: "read", contents: "read", "security-events": "write" });
  expect(jobs.audit.steps.map(({ uses }) => uses)).toContain("github/codeql-action/upload-sarif@v4");
});

test("no page lets npx install a package named oomlab", () => {
  const pages = readdirSync(packagePath("docs"), { recursive: true }).filter((name) => name.endsWith(".md"));
  const text = ["README.md", ...pages.map((name) => `docs/${name}`)].map(read).join("\n");
  expect(new Set(text.match(/npx (-\S+ )*oomlab/g))).toEqual(new Set(["npx --no -- oomlab"]));
});
