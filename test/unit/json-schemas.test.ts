import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { renderJsonSchemas } from "../../scripts/json-schemas.ts";
import { packagePath } from "../../src/host/paths.ts";

test.each(renderJsonSchemas())("%s is what npm run schemas writes", (path, text) => {
  expect(readFileSync(packagePath(path), "utf8")).toBe(text);
});
