// Runs the kind tests. vitest takes no options of a project's own, so --full travels in the environment.
import { spawnSync } from "node:child_process";

const options = process.argv.slice(2);
const { status } = spawnSync("vitest", ["run", "--project", "kind", ...options.filter((word) => word !== "--full")], {
  stdio: "inherit",
  env: { ...process.env, ...(options.includes("--full") && { OOMLAB_TEST_FULL: "1" }) },
});
process.exit(status ?? 1);
