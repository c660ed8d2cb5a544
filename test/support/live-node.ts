import { afterAll, beforeAll } from "vitest";
import { Cleanup } from "../../src/host/cleanup.ts";
import { silentProgress } from "../../src/progress.ts";
import { judgeFolders } from "../../src/report/judge-folder.ts";
import { RunFolder } from "../../src/report/run-folder.ts";
import { runTrials } from "../../src/run/run-trials.ts";
import { openSession } from "../../src/trial/session.ts";
import { temporaryFolder } from "./cli.ts";

export const quietContext = { progress: silentProgress, signal: new AbortController().signal };

/** One real node for all the tests of a file. */
export function useLiveNode(startNode) {
  const cleanup = new Cleanup();
  const live = {
    session: undefined,
    /** Runs a plan to its verdict. `tamper` may replace methods of the real helper. */
    async judge(plan, tamper = () => ({}), trials = 1) {
      const real = live.session.helper;
      const replaced = tamper(real);
      const helper = new Proxy(real, { get: (_, name) => replaced[name] ?? real[name].bind(real) });
      const folder = await RunFolder.create(temporaryFolder(), { cells: [plan], wantedTrials: trials });
      await runTrials({ ...live.session, helper }, [plan], { ...quietContext, folder });
      return (await judgeFolders([folder], folder.directory)).result.results[0];
    },
  };
  beforeAll(async () => {
    const node = await startNode(cleanup);
    cleanup.defer(() => node[Symbol.asyncDispose]());
    live.session = await openSession(node);
    cleanup.defer(() => live.session[Symbol.dispose]());
  });
  afterAll(() => cleanup[Symbol.asyncDispose]());
  return live;
}
