import type { KernelLine } from "./line-filter.ts";
import type { Message } from "./message.ts";
import { parseSummary } from "./summary-line.ts";

const ORDER_OF_KILL_LINES = ["summary", "chosen", "killed", "reaped"];

/**
 * Reverses a log that has its newest line first. The order is detected from pairs of lines that the kernel always
 * prints in one order, since timestamps can jump or be missing.
 */
export function oldestFirst(lines: readonly KernelLine[]): readonly KernelLine[] {
  let forwardVotes = 0;
  for (const [index, { message }] of lines.entries()) {
    const next = lines[index + 1]?.message;
    if (next) forwardVotes += Number(comesBefore(message, next)) - Number(comesBefore(next, message));
  }
  return forwardVotes < 0 ? lines.toReversed() : lines;
}

function comesBefore(first: Message, second: Message): boolean {
  if (first.kind === "header") return second.kind === "row";
  const step = ORDER_OF_KILL_LINES.indexOf(first.kind);
  if (step < 0 || ORDER_OF_KILL_LINES.indexOf(second.kind) <= step || !("kill" in second)) return false;
  if (first.kind === "summary") return parseSummary(first.text).victim?.pid === second.kill.pid;
  return "kill" in first && first.kill.pid === second.kill.pid;
}
