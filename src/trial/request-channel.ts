import { createInterface } from "node:readline";
import { DeadlineError, within } from "../host/wait.ts";
import type { ProgramStreams } from "../provider/provider.ts";
import { MachineError } from "../util/errors.ts";

interface Answer {
  lines: string[];
  error?: string;
}

const ANSWER_SECONDS = 60;
const LONGEST_REQUEST_SHOWN = 300;

/** The host's end of a stress program that answers one request per line. Requests may overlap, and are answered in order. */
export class RequestChannel {
  readonly #streams: ProgramStreams;
  readonly #waiting: ((answer: Answer) => void)[] = [];
  /** Every later request would wait behind one that got no answer. */
  #missedDeadline: DeadlineError | undefined;

  constructor(streams: ProgramStreams) {
    this.#streams = streams;
    const lines: string[] = [];
    createInterface({ input: streams.output }).on("line", (line) => {
      if (line.startsWith(" ")) lines.push(line.slice(1));
      else
        this.#waiting.shift()?.({
          lines: lines.splice(0),
          ...(line !== "ok" && { error: line.replace(/^error /, "") }),
        });
    });
  }

  async ask(
    request: string,
    { excused, extraSeconds = 0 }: { excused?: RegExp; extraSeconds?: number } = {},
  ): Promise<string[]> {
    this.#streams.signal.throwIfAborted();
    if (this.#missedDeadline) throw this.#missedDeadline;
    const answer = new Promise<Answer>((resolve) => this.#waiting.push(resolve));
    this.#streams.input.write(`${request}\n`);
    const shown = request.slice(0, LONGEST_REQUEST_SHOWN);
    const deadline = { seconds: ANSWER_SECONDS + extraSeconds, signal: this.#streams.signal };
    const { lines, error } = await within(`the helper to answer "${shown}"`, deadline, answer).catch(
      (cause: unknown) => {
        if (cause instanceof DeadlineError) this.#missedDeadline = cause;
        throw cause;
      },
    );
    if (error && !excused?.test(error)) throw new MachineError(`the helper could not "${shown}": ${error}`);
    return lines;
  }
}
