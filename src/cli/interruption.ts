import { constants } from "node:os";
import type { Context } from "../util/progress.ts";
import { terminalProgress } from "./terminal-progress.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const SIGNAL_EXIT_BASE = 128;

export class Interruption extends Error {
  readonly exitCode: number;

  constructor(signal: (typeof SIGNALS)[number]) {
    super(`stopped by ${signal}`);
    this.exitCode = SIGNAL_EXIT_BASE + constants.signals[signal];
  }
}

/** After this call, a signal stops the work cleanly. A second signal is ignored, because npm forwards Ctrl-C and so delivers it twice. */
export function interruptibleContext(): Context {
  const stop = new AbortController();
  for (const signal of SIGNALS) process.on(signal, () => stop.abort(new Interruption(signal)));
  return { progress: terminalProgress(process.stderr), signal: stop.signal };
}
