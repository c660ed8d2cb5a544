import { terminalProgress } from "../../src/cli/terminal-progress.ts";
import { openProvider } from "../../src/provider/choose-provider.ts";

/** Where there is a Docker engine, `npm run setup` prepares only kind. */
export default async function setUp() {
  const context = { progress: terminalProgress(process.stderr), signal: new AbortController().signal };
  await (await openProvider("vm")).setUp(context);
}
