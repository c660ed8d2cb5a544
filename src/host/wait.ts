import { setTimeout as sleep } from "node:timers/promises";
import { MachineError } from "../util/errors.ts";

export interface Deadline {
  seconds: number;
  signal: AbortSignal;
}

export class DeadlineError extends MachineError {}

/** Most waits on a node with no kubelet take milliseconds, so the pause starts short and grows with the wait. */
const PAUSE_PER_WAITED_TIME = 0.1;
const USUAL_PAUSE_MS = 100;
const LONGEST_EARLY_PAUSE_MS = 400;
/** A slow answer means that the node is busy, and frequent questions would slow it further. */
const PAUSE_PER_ANSWER_TIME = 3;

/** Waits for work that cannot itself be cancelled, but no longer than the deadline or the signal allows. */
export function within<Value>(awaited: string, { seconds, signal }: Deadline, work: Promise<Value>): Promise<Value> {
  let release: () => void;
  return new Promise<Value>((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    const timer = setTimeout(() => reject(new DeadlineError(`waited ${seconds} s for ${awaited}`)), seconds * 1000);
    signal.addEventListener("abort", abort);
    release = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    };
    if (signal.aborted) abort();
    work.then(resolve, reject);
  }).finally(() => release());
}

/** For work that can be cancelled: a signal that also aborts at the deadline. */
export function withTimeLimit(awaited: string, { seconds, signal }: Deadline): AbortSignal {
  const limit = new AbortController();
  setTimeout(() => limit.abort(new DeadlineError(`waited ${seconds} s for ${awaited}`)), seconds * 1000).unref();
  return AbortSignal.any([signal, limit.signal]);
}

/** Asks until the answer is neither undefined nor false. */
export async function waitFor<Value>(
  awaited: string,
  deadline: Deadline,
  ask: () => Promise<Value | undefined | false> | Value | undefined | false,
): Promise<Value> {
  const startedAt = performance.now();
  let waiting = true;
  const poll = async (): Promise<Value | undefined> => {
    while (waiting) {
      const askedAt = performance.now();
      const answer = await ask();
      if (answer !== undefined && answer !== false) return answer;
      await sleep(pauseMs(performance.now() - startedAt, performance.now() - askedAt));
    }
    return undefined;
  };
  try {
    // The poll returns no answer only after the deadline or an abort, when nobody waits for its result.
    return (await within(awaited, deadline, poll())) as Value;
  } finally {
    waiting = false;
  }
}

function pauseMs(waitedMs: number, answerMs: number): number {
  const shareMs = PAUSE_PER_WAITED_TIME * waitedMs;
  const forBusyNodeMs = Math.min(PAUSE_PER_ANSWER_TIME * answerMs, Math.max(LONGEST_EARLY_PAUSE_MS, shareMs));
  return Math.max(Math.min(shareMs, USUAL_PAUSE_MS), forBusyNodeMs);
}
