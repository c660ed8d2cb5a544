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
    await this.#ask(`reserve ${Math.floor(bytes)} ${cgroup}`);
  }

  /** Lets the containers of a live trial reserve up to `bytes` by themselves, until `release`. */
  follow(bytes: number): Promise<void> {
    return this.#ask(`follow ${Math.floor(bytes)}`);
  }

  /** Announces that the containers are about to reserve this much at once. It fails if their reservations were released. */
  expect(bytes: number): Promise<void> {
    return this.#ask(`expect ${Math.floor(bytes)}`);
  }

  async #ask(request: string): Promise<void> {
    this.#channel ??= this.#start().then((streams) => new RequestChannel(streams));
    await (await this.#channel).ask(request);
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
