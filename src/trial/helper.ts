import { kmsgToText } from "../kernel/log/kmsg.ts";
import type { ProgramStreams } from "../provider/provider.ts";
import { SQUEEZE_ENDS, type SqueezeEnd } from "../record/evidence.ts";
import { MachineError, messageOf } from "../util/errors.ts";
import { KiB, MiB } from "../util/quantity.ts";
import { RequestChannel } from "./request-channel.ts";

export interface NodeProcess {
  /** In the node's PID namespace, which need not be the kernel's. */
  pid: number;
  name: string;
  cgroup: string;
  residentBytes: number;
  oomScoreAdj: number;
}

/** A cgroup's memory at one moment of the node's clocks. */
export interface Room {
  monotonicSeconds: number;
  wallSeconds: number;
  /** Its limit less its working set. Infinity with no limit. */
  roomBytes: number;
  usedBytes: number;
  reservedBytes: number;
}

export interface SqueezeOrder {
  /** The cgroup to fill, which must have no more room than the cap. Without one, the whole machine is filled. */
  cgroup?: string;
  capBytes: number;
  /** What the kernel must keep available. */
  sparedBytes: number;
  seconds: number;
}

const FILLED_BYTES_PER_SECOND = 32 * MiB;
const CGROUP_ROOT = "/sys/fs/cgroup";
/** Every guest has it, for what runs outside pods. */
export const SYSTEM_CGROUP = "/system";
/** A process may end between being listed and being written to. */
const PROCESS_IS_GONE = /^No such (process|file)/;
const NO_HUGE_PAGES =
  "the kernel gave no huge pages for the block that aliased processes share, and small pages would cost 2Gi of page tables for each TiB. " +
  "Its memory may be fragmented: write 1 to /proc/sys/vm/compact_memory on the engine, or use --cluster vm";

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

  async grow(pid: number, bytes: number): Promise<void> {
    await this.#channel.ask(`grow ${pid} ${bytes}`, { excused: PROCESS_IS_GONE });
  }

  async burst(pid: number): Promise<void> {
    await this.#channel.ask(`burst ${pid}`, { excused: PROCESS_IS_GONE });
  }

  /** What the kernel has logged since the last call. */
  async readKernelLog(): Promise<string> {
    return kmsgToText(await this.#channel.ask("log"));
  }

  async readFile(path: string): Promise<string> {
    return (await this.#channel.ask(`read ${path}`)).join("\n");
  }

  async readRoom(cgroup: string): Promise<Room> {
    const [line = ""] = await this.#channel.ask(`room ${cgroup}`);
    const [monotonicSeconds = 0, wallSeconds = 0, limit = 0, usedBytes = 0, inactive = 0, reservedBytes = 0] = line
      .split(" ")
      .map(Number);
    return {
      monotonicSeconds,
      wallSeconds,
      roomBytes: limit > 0 ? limit - usedBytes + inactive : Infinity,
      usedBytes,
      reservedBytes,
    };
  }

  /** Returns a function that gives each size of /proc/meminfo, in bytes. */
  async readMemoryFigures(): Promise<(name: string) => number> {
    const lines = (await this.readFile("/proc/meminfo")).split("\n").map((line) => line.split(/:? +/));
    return (name) => Number(lines.find(([key]) => key === name)?.[1] ?? 0) * KiB;
  }

  async readMemoryFigure(name: string): Promise<number> {
    return (await this.readMemoryFigures())(name);
  }

  async fillFile(path: string, bytes: number): Promise<void> {
    await this.#channel.ask(`fill ${path} ${bytes}`, { extraSeconds: bytes / FILLED_BYTES_PER_SECOND });
  }

  async makeCgroup(cgroup: string): Promise<void> {
    await this.#channel.ask(`mkdir ${CGROUP_ROOT}${cgroup}`);
  }

  /** False while a process is still in it. */
  async removeCgroup(cgroup: string): Promise<boolean> {
    return (await this.#channel.ask(`rmdir ${CGROUP_ROOT}${cgroup}`)).length === 0;
  }

  readCgroupFile(cgroup: string, name: string): Promise<string> {
    return this.readFile(`${CGROUP_ROOT}${cgroup}/${name}`);
  }

  writeCgroupFile(cgroup: string, name: string, word: string | number): Promise<void> {
    return this.writeFile(`${CGROUP_ROOT}${cgroup}/${name}`, word);
  }

  /** Starts `stress hold`. A container's processes get a PID namespace of their own. */
  async launch(
    cgroup: string,
    oomScoreAdj: number,
    kind: "container" | "host",
    specs: readonly string[],
  ): Promise<void> {
    await this.#channel.ask(`launch ${CGROUP_ROOT}${cgroup} ${oomScoreAdj} ${kind} ${specs.join(" ")}`);
  }

  /** The one block that aliased processes map. With 0 there is none. */
  async resizeBlock(bytes: number): Promise<void> {
    await this.#channel.ask(`block ${bytes}`).catch((error: unknown) => {
      throw /Cannot allocate memory$/.test(messageOf(error)) ? new MachineError(NO_HUGE_PAGES) : error;
    });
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

  /** Moves it to where no pod's settings apply. */
  moveOutOfPod(pid: number): Promise<void> {
    return this.writeCgroupFile(SYSTEM_CGROUP, "cgroup.procs", pid);
  }

  async endWorkload(): Promise<void> {
    await this.#channel.ask("end-workload");
  }
}
