import { Readable } from "node:stream";
import { type Paint, painterFor } from "../report/text.ts";
import { toJsonInParts } from "../util/json.ts";
import { visible } from "../util/text.ts";

const PIPED_WIDTH = 120;
const NARROWEST_WIDTH = 40;

export interface OutputOptions {
  json?: boolean;
}

export function print<Value>(
  value: Value,
  render: (value: Value, paint: Paint) => string,
  { json }: OutputOptions,
): void {
  if (json) Readable.from(toJsonInParts(value)).pipe(process.stdout);
  else process.stdout.write(render(value, painterFor(process.stdout)));
}

export function terminalWidth(): number {
  return Math.max(NARROWEST_WIDTH, process.stdout.columns || Number(process.env.COLUMNS) || PIPED_WIDTH);
}

/** Prints a warning or a note on standard error, so that it stays out of piped output. */
export function say(message: string): void {
  process.stderr.write(`${visible(message)}\n`);
}
