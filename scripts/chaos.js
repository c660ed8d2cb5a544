// Runs the command from a checkout, in this process so that signals reach it.
import { existsSync } from "node:fs";

if (!existsSync(new URL("../node_modules/tsx", import.meta.url))) {
  console.error("error: the npm packages are not installed. Run: npm run setup");
  process.exit(4);
}
const { register } = await import("tsx/esm/api");
register();
await import("../src/cli/main.ts");
