import { accessSync } from "node:fs";
import { $, quote, which } from "zx/core";
import { MachineError } from "../util/errors.ts";
import { lastLines } from "./log-tail.ts";

export interface ProgramOptions {
  signal: AbortSignal;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
  /** Keeps the program on the user's terminal, and leaves stopping it to the terminal. */
  attached?: boolean;
}

/** A program ran, and failed. */
export class ProgramError extends MachineError {
  /** All that it printed. */
  readonly output: string;

  constructor(summary: string, output: string) {
    super(`${summary}\n${lastLines(output)}`);
    this.output = output;
  }
}

export function findProgram(name: string): string | undefined {
  return which.sync(name, { nothrow: true }) ?? undefined;
}

export function isAccessible(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** Runs a program to its end and returns what it printed. Stopping it stops its children too. */
export async function runProgram(command: string[], options: ProgramOptions): Promise<string> {
  const { signal, input = "", attached = false, ...place } = options;
  signal.throwIfAborted();
  const running = $({ ...place, input, detached: !attached, nothrow: true, quiet: true })`exec ${command}`;
  const stop = (): void => {
    if (running.child?.pid && running.child.exitCode === null) process.kill(-running.child.pid, "SIGTERM");
  };
  if (!attached) signal.addEventListener("abort", stop);
  const output = await running;
  signal.removeEventListener("abort", stop);
  signal.throwIfAborted();
  if (output.ok) return output.stdout;
  const ending = output.signal ?? `exit code ${output.exitCode}`;
  throw new ProgramError(`this command ended with ${ending}: ${command.map(quote).join(" ")}`, output.stdall);
}
