#!/usr/bin/env node
import { CommanderError } from "@commander-js/extra-typings";
import { InputError, MachineError } from "../util/errors.ts";
import { visible } from "../util/text.ts";
import { EXIT } from "./exit-code.ts";
import { Interruption } from "./interruption.ts";
import { runCommand } from "./program.ts";

function reportFailure(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.badInput;
  process.stderr.write(`error: ${describe(error).split("\n").map(visible).join("\n")}\n`);
  if (error instanceof Interruption) return error.exitCode;
  return error instanceof InputError ? EXIT.badInput : EXIT.machine;
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const isExpected = error instanceof InputError || error instanceof MachineError || error instanceof Interruption;
  return isExpected || "syscall" in error ? error.message : `this is a bug in oomlab: ${error.stack}`;
}

// Node's own code for a crash is 1, which here would say that an expectation was violated.
process.on("uncaughtException", (error) => process.exit(reportFailure(error)));
// A closed pipe must not crash oomlab before it has removed its test nodes.
process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE" && error.code !== "EIO")
    process.once("beforeExit", () => process.exit(reportFailure(error)));
});

process.exitCode = await runCommand(process.argv.slice(2)).catch(reportFailure);
