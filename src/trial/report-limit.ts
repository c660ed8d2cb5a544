import { setTimeout as sleep } from "node:timers/promises";

const REPORTS_PER_INTERVAL = 10;
/** The kernel's five seconds, and a few ticks of its clock. */
const INTERVAL_MS = 5020;

/** A kernel prints ten OOM reports in five seconds, and of further kills only a line. This keeps one node within that. */
export class ReportLimit {
  readonly #times: number[] = [];

  /** Runs work that causes one kill, as soon as the kernel would report it. */
  async spend<Value>(signal: AbortSignal, causeKill: () => Promise<Value>): Promise<Value> {
    const oldest = this.#times.length === REPORTS_PER_INTERVAL ? this.#times.shift() : undefined;
    const waitMs = oldest === undefined ? 0 : oldest + INTERVAL_MS - performance.now();
    if (waitMs > 0) await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    try {
      return await causeKill();
    } finally {
      this.#times.push(performance.now());
    }
  }
}
