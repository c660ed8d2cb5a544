import { writeFileSync } from "node:fs";
import { packagePath } from "../src/host/paths.ts";
import { renderJsonSchemas } from "./json-schemas.ts";

for (const [path, text] of renderJsonSchemas()) writeFileSync(packagePath(path), text);
