import type { ProgramStreams } from "../provider/provider.ts";
import { RequestChannel } from "./request-channel.ts";

/** The host's end of `stress reserve`, which is started only once a trial needs it. */
export class Reserver {
  readonly #start: () => Promise<ProgramStreams>;
  #channel: Promise<RequestChannel> | undefined;

  constructor(start: () => Promise<ProgramStreams>) {
    this.#start = start;
  }

  /** Charges a cgroup that has processes for memory that is not allocated, until `release`. */
  async reserve(cgroup: string, bytes: number): Promise<void> {
    this.#channel ??= this.#start().then((streams) => new RequestChannel(streams));
    await (await this.#channel).ask(`reserve ${Math.floor(bytes)} ${cgroup}`);
  }

  /** Why the reserver had to release this trial's memory early, if it did. */
  async findLoss(): Promise<string | undefined> {
    return (await (await this.#channel)?.ask("check"))?.[0];
  }

  /** Ends the workload's processes first, if anything is reserved. */
  async release(): Promise<void> {
    await (await this.#channel)?.ask("release");
  }
}
