import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { lastLines } from "../../host/log-tail.ts";
import { MachineError } from "../../util/errors.ts";

/** Where a node's host processes run. */
export interface DaemonFolders {
  directory: string;
  /** The folder of the compiled C programs. */
  cPrograms: string;
}

interface DaemonOptions {
  env?: NodeJS.ProcessEnv;
  /** It gets this many socket pairs after its standard streams. */
  socketCount?: number;
}

const STANDARD_STREAMS = 3;
const KEPT_LOG_CHARACTERS = 64 * 1024;

/** A host process that lives as long as a node does, and never outlives oomlab. */
export class Daemon {
  readonly process: ChildProcessWithoutNullStreams;
  readonly sockets: Duplex[];
  readonly #ended = new AbortController();
  readonly #closed: Promise<unknown>;
  #log = "";

  constructor(
    name: string,
    command: string[],
    { directory, cPrograms }: DaemonFolders,
    { env = {}, socketCount = 0 }: DaemonOptions = {},
  ) {
    // In a process group of its own, so that Ctrl-C reaches only oomlab, which then stops things in order.
    this.process = spawn(join(cPrograms, "die-with-parent"), [String(process.pid), ...command], {
      cwd: directory,
      detached: true,
      stdio: Array<"pipe">(STANDARD_STREAMS + socketCount).fill("pipe"),
      // etcd would take ETCD_* variables as flags.
      env: { PATH: process.env.PATH, ...env },
    });
    this.process.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#log = (this.#log + text).slice(-KEPT_LOG_CHARACTERS);
    });
    this.process.stdout.resume();
    this.sockets = this.process.stdio.slice(STANDARD_STREAMS) as Duplex[];
    // A write to a process that has died adds nothing to the news of its death.
    for (const stream of [this.process.stdin, ...this.sockets]) stream.on("error", () => {});
    this.process.on("error", (error) => this.#ended.abort(new MachineError(`cannot start ${name}: ${error.message}`)));
    this.#closed = new Promise((resolve) => {
      this.process.on("close", (code, signal) => {
        const ending = `${name} ended with ${signal ?? `exit code ${code}`}`;
        this.#ended.abort(new MachineError(`${ending}\n${this.logTail()}`.trimEnd()));
        resolve(undefined);
      });
    });
  }

  /** Aborts, with the end of the log, when the process ends. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  logTail(): string {
    return lastLines(this.#log, 8);
  }

  /** It holds nothing worth saving, so it gets no time to. */
  async stop(): Promise<void> {
    this.process.kill("SIGKILL");
    for (const socket of this.sockets) socket.destroy();
    await this.#closed;
  }
}
