import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cleanup } from "../../src/host/cleanup.ts";
import { packagePath } from "../../src/host/paths.ts";
import { makeScratch } from "../../src/host/scratch.ts";
import { tarOf } from "../../src/host/tar.ts";
import { waitFor } from "../../src/host/wait.ts";
import { chooseAccelerators } from "../../src/provider/vm/accelerator.ts";
import { bootGuest } from "../../src/provider/vm/guest.ts";
import { layOutMemory } from "../../src/provider/vm/guest-memory.ts";
import { buildVmParts } from "../../src/provider/vm/vm-provider.ts";
import type { Context } from "../../src/util/progress.ts";
import { MiB } from "../../src/util/quantity.ts";

/** The workload's 1736Mi, and as much for the filler as a node leaves it. */
const WORKING_BYTES = 2112 * MiB;

/** Seconds from the start of a bare guest, with a node's kernel and tuning, to its first kill. */
export async function timeBareGuest(nodeBytes: number, context: Context): Promise<number> {
  const { image, cPrograms } = await buildVmParts(context);
  await using cleanup = new Cleanup();
  const folders = { directory: await makeScratch(tmpdir(), cleanup), cPrograms };
  const layer = join(folders.directory, "floor.tar");
  const files = {
    init: await readFile(packagePath("scripts/bench/floor.sh")),
    stress: await readFile(join(cPrograms, "stress")),
    "usr/bin/busybox": await readFile(join(image, "busybox")),
  };
  await writeFile(layer, await tarOf(files));

  const started = performance.now();
  const memory = layOutMemory(nodeBytes, WORKING_BYTES);
  const spec = { cpus: 1, memory, image, layers: [layer], guestPorts: [], hostPorts: [] };
  await using guest = await bootGuest(spec, chooseAccelerators("auto", memory.machineBytes), folders, context.signal);
  const signal = AbortSignal.any([context.signal, guest.signal]);
  await waitFor("the orchestrator's death", { seconds: 300, signal }, () =>
    /Killed process \d+ \(orchestrator\)/.test(guest.consoleTail()),
  );
  return (performance.now() - started) / 1000;
}
