import { terminalProgress } from "../../src/cli/terminal-progress.ts";
import { openCluster } from "../../src/cluster/choose-cluster.ts";

/** Where there is a Docker engine, `npm run setup` prepares only kind. */
export default async function setUp() {
  const context = { progress: terminalProgress(process.stderr), signal: new AbortController().signal };
  await (await openCluster("vm")).setUp(context);
}
