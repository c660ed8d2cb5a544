import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { DeadlineError, within } from "../host/wait.ts";
import { kmsgToText } from "../kernel/log/kmsg.ts";
import { SQUEEZE_ENDS, type SqueezeEnd } from "../record/evidence.ts";
import { MachineError } from "../util/errors.ts";

export interface NodeProcess {
  /** In the node's PID namespace, which need not be the kernel's. */
  pid: number;
  name: string;
  cgroup: string;
  residentBytes: number;
  oomScoreAdj: number;
}

export interface SqueezeOrder {
  /** The cgroup to fill, whose limit must be the cap. Without one, the whole machine is filled. */
  cgroup?: string;
  capBytes: number;
  seconds: number;
}

interface Answer {
  lines: string[];
  error?: string;
}

const ANSWER_SECONDS = 60;
/** A process may end between being listed and being written to. */
const PROCESS_IS_GONE = /^No such (process|file)/;

/** The host's end of `stress serve`. Requests may overlap, and are answered in order. */
export class Helper {
  readonly #requests: Writable;
  readonly #signal: AbortSignal;
  readonly #waiting: ((answer: Answer) => void)[] = [];
  /** Every later request would wait behind one that got no answer. */
  #missedDeadline: DeadlineError | undefined;

  constructor(requests: Writable, answers: Readable, signal: AbortSignal) {
    this.#requests = requests;
    this.#signal = signal;
    const lines: string[] = [];
    createInterface({ input: answers }).on("line", (line) => {
      if (line.startsWith(" ")) lines.push(line.slice(1));
      else
        this.#waiting.shift()?.({
          lines: lines.splice(0),
          ...(line !== "ok" && { error: line.replace(/^error /, "") }),
        });
    });
  }

  async listProcesses(): Promise<NodeProcess[]> {
    return (await this.#ask("processes")).map((line) => {
      const [pid, oomScoreAdj, residentBytes, cgroup = "", ...name] = line.split("\t");
      return {
        pid: Number(pid),
        name: name.join("\t"),
        cgroup,
        residentBytes: Number(residentBytes),
        oomScoreAdj: Number(oomScoreAdj),
      };
    });
  }

  async setAdj(pid: number, oomScoreAdj: number): Promise<void> {
    await this.#ask(`write /proc/${pid}/oom_score_adj ${oomScoreAdj}`, { excused: PROCESS_IS_GONE });
  }

  async order(pid: number, order: "grow" | "burst"): Promise<void> {
    await this.#ask(`${order} ${pid}`, { excused: PROCESS_IS_GONE });
  }

  /** What the kernel has logged since the last call. */
  async readKernelLog(): Promise<string> {
    return kmsgToText(await this.#ask("log"));
  }

  async readFile(path: string): Promise<string> {
    return (await this.#ask(`read ${path}`)).join("\n");
  }

  async writeFile(path: string, word: string | number): Promise<void> {
    await this.#ask(`write ${path} ${word}`);
  }

  async pinProgram(pid: number): Promise<void> {
    await this.#ask(`pin ${pid}`, { excused: PROCESS_IS_GONE });
  }

  async squeeze({ cgroup = "", capBytes, seconds }: SqueezeOrder): Promise<SqueezeEnd> {
    const [end] = await this.#ask(`squeeze ${capBytes} ${Math.ceil(seconds * 1000)} ${cgroup}`, {
      extraSeconds: seconds,
    });
    return SQUEEZE_ENDS.find((known) => known === end) ?? "failure";
  }

  async startPressure(availableBytes: number, capBytes: number, seconds: number): Promise<void> {
    await this.#ask(`press ${availableBytes} ${capBytes} ${seconds * 1000}`);
  }

  async stopPressure(): Promise<void> {
    await this.#ask("release");
  }

  /** Moves it to the node's root cgroup, where no pod's settings apply. */
  moveOutOfPod(pid: number): Promise<void> {
    return this.writeFile("/sys/fs/cgroup/cgroup.procs", pid);
  }

  async endWorkload(): Promise<void> {
    await this.#ask("end-workload");
  }

  async #ask(
    request: string,
    { excused, extraSeconds = 0 }: { excused?: RegExp; extraSeconds?: number } = {},
  ): Promise<string[]> {
    this.#signal.throwIfAborted();
    if (this.#missedDeadline) throw this.#missedDeadline;
    const answer = new Promise<Answer>((resolve) => this.#waiting.push(resolve));
    this.#requests.write(`${request}\n`);
    const deadline = { seconds: ANSWER_SECONDS + extraSeconds, signal: this.#signal };
    const { lines, error } = await within(`the helper to answer "${request}"`, deadline, answer).catch(
      (cause: unknown) => {
        if (cause instanceof DeadlineError) this.#missedDeadline = cause;
        throw cause;
      },
    );
    if (error && !excused?.test(error)) throw new MachineError(`the helper could not "${request}": ${error}`);
    return lines;
  }
}
