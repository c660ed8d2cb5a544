import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../../host/cleanup.ts";
import { packagePath } from "../../host/paths.ts";
import { makeScratch } from "../../host/scratch.ts";
import { tarOf } from "../../host/tar.ts";
import { within } from "../../host/wait.ts";
import { MachineError, messageOf } from "../../util/errors.ts";
import type { Context } from "../../util/progress.ts";
import { bootNodeGuest, describePlatform, type GuestBase } from "../guest/guest.ts";
import type { KernelNode } from "../provider.ts";

const READY_SECONDS = 120;

export async function startKernelNode(base: GuestBase, context: Context): Promise<KernelNode> {
  await using cleanup = new Cleanup();
  const directory = await makeScratch(tmpdir(), cleanup);
  const layer = join(directory, "node.tar");
  const files = {
    init: await readFile(packagePath("src/provider/kernel/kernel.sh")),
    busybox: await readFile(join(base.image, "busybox")),
    stress: await readFile(join(base.cPrograms, "stress")),
  };
  await writeFile(layer, await tarOf(files));
  const contents = { layers: [layer], guestPorts: [], hostPorts: [], channelCount: 2 };
  const guest = cleanup.use(await bootNodeGuest(base, contents, directory, context));

  const signal = AbortSignal.any([context.signal, guest.signal]);
  const greetings = Promise.all(guest.channels.map((channel) => once(channel, "data")));
  await within("the helper", { seconds: READY_SECONDS, signal }, greetings).catch((error: unknown) => {
    context.signal.throwIfAborted();
    throw new MachineError(`the node did not start: ${messageOf(error)}\n${guest.consoleTail()}`.trimEnd());
  });
  const [helper, reserver] = guest.channels.map((channel) => ({ input: channel, output: channel, signal }));
  if (!helper || !reserver) throw new Error("the guest lacks a serial port");

  const owner = cleanup.move();
  return {
    helper,
    reserver,
    platform: describePlatform(guest),
    realMemoryBytes: base.memory.workingBytes,
    signal,
    logTail: async () => guest.consoleTail(),
    [Symbol.asyncDispose]: () => owner.disposeAsync(),
  };
}
