import { kmsgToText } from "../kernel/log/kmsg.ts";
import type { ProgramStreams } from "../provider/provider.ts";
import { SQUEEZE_ENDS, type SqueezeEnd } from "../record/evidence.ts";
import { RequestChannel } from "./request-channel.ts";

export interface NodeProcess {
  /** In the node's PID namespace, which need not be the kernel's. */
  pid: number;
  name: string;
  cgroup: string;
  residentBytes: number;
  oomScoreAdj: number;
}

export interface SqueezeOrder {
  /** The cgroup to fill, which must have no more room than the cap. Without one, the whole machine is filled. */
  cgroup?: string;
  capBytes: number;
  /** What the kernel must keep available. */
  sparedBytes: number;
  seconds: number;
}

/** A process may end between being listed and being written to. */
const PROCESS_IS_GONE = /^No such (process|file)/;

/** The host's end of `stress serve`. */
export class Helper {
  readonly #channel: RequestChannel;

  constructor(streams: ProgramStreams) {
    this.#channel = new RequestChannel(streams);
  }

  async listProcesses(): Promise<NodeProcess[]> {
    return (await this.#channel.ask("processes")).map((line) => {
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
    await this.#channel.ask(`write /proc/${pid}/oom_score_adj ${oomScoreAdj}`, { excused: PROCESS_IS_GONE });
  }

  async order(pid: number, order: "grow" | "burst"): Promise<void> {
    await this.#channel.ask(`${order} ${pid}`, { excused: PROCESS_IS_GONE });
  }

  /** What the kernel has logged since the last call. */
  async readKernelLog(): Promise<string> {
    return kmsgToText(await this.#channel.ask("log"));
  }

  async readFile(path: string): Promise<string> {
    return (await this.#channel.ask(`read ${path}`)).join("\n");
  }

  async writeFile(path: string, word: string | number): Promise<void> {
    await this.#channel.ask(`write ${path} ${word}`);
  }

  async pinProgram(pid: number): Promise<void> {
    await this.#channel.ask(`pin ${pid}`, { excused: PROCESS_IS_GONE });
  }

  async squeeze({ cgroup = "", capBytes, sparedBytes, seconds }: SqueezeOrder): Promise<SqueezeEnd> {
    const [end] = await this.#channel.ask(`squeeze ${capBytes} ${sparedBytes} ${Math.ceil(seconds * 1000)} ${cgroup}`, {
      extraSeconds: seconds,
    });
    return SQUEEZE_ENDS.find((known) => known === end) ?? "failure";
  }

  /** Moves it to the node's root cgroup, where no pod's settings apply. */
  moveOutOfPod(pid: number): Promise<void> {
    return this.writeFile("/sys/fs/cgroup/cgroup.procs", pid);
  }

  async endWorkload(): Promise<void> {
    await this.#channel.ask("end-workload");
  }
}
