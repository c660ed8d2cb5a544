import { afterAll, beforeAll } from "vitest";
import { Cleanup } from "../../src/host/cleanup.ts";
import { judgeFolders } from "../../src/run/judge-folders.ts";
import { runMissingTrials } from "../../src/run/run-loop.ts";
import { runTrialOn } from "../../src/run/start-node.ts";
import { connectToNode } from "../../src/trial/connect-to-node.ts";
import { silentProgress } from "../../src/util/progress.ts";
import { sourceOf } from "./node-source.ts";
import { newRunFolder } from "./run-folder.ts";

export const quietContext = { progress: silentProgress, signal: new AbortController().signal };

/** One real node for all the tests of a file. */
export function useLiveNode(startNode) {
  const cleanup = new Cleanup();
  const live = {
    connection: undefined,
    /** Runs a plan to its verdict. `tamper` may replace methods of the real helper. */
    async judge(plan, tamper = () => ({}), trials = 1) {
      const real = live.connection.helper;
      const replaced = tamper(real);
      const helper = new Proxy(real, { get: (_, name) => replaced[name] ?? real[name].bind(real) });
      const folder = await newRunFolder([plan], trials);
      const node = {
        runTrial: (trial, step) => runTrialOn({ ...live.connection, helper }, trial, undefined, step),
        explain: async (error) => error,
        [Symbol.asyncDispose]: async () => {},
      };
      await runMissingTrials(
        folder,
        sourceOf(async () => node),
        quietContext,
      );
      return (await judgeFolders([folder], folder.directory)).result.results[0];
    },
  };
  beforeAll(async () => {
    const node = await startNode(cleanup);
    cleanup.defer(() => node[Symbol.asyncDispose]());
    live.connection = await connectToNode(node);
    cleanup.defer(() => live.connection[Symbol.dispose]());
  });
  afterAll(() => cleanup[Symbol.asyncDispose]());
  return live;
}
